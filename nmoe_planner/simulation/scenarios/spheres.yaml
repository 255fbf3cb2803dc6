# A drone flies through fifty spheres.
robot: drone
radius: 0.27
limits:
  floor: 0.5
  ceiling: 3.5
start: [-8.0, 0.0, 2.0]
goal: [8.0, 0.0, 2.0]
random: {kind: spheres, count: 50, seed: 1}
