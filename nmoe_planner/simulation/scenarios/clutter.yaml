# A rover crosses a yard of walls and moving discs.
robot: rover
radius: 0.27
sight: 4.0
limits:
  max_speed: 2.0
start: [-8.0, 0.0, 0.0]  # x, y and yaw
goal: [8.0, 0.0]
obstacles:
  - {center: [-3.5, 0.2], radius: 0.6}
  - {center: [-6.0, -3.0], radius: 0.35, velocity: [0.5, 0.8]}
walls:
  - [[4.0, 1.6], [5.6, 1.6], [5.6, -1.2], [4.6, -1.2]]
random: {kind: crossing, count: 24, seed: 3}
