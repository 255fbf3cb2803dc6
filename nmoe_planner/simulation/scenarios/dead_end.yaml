# A car meets a dead end that is deeper than it can see.
robot: car
radius: 0.3
start: [0.0, 0.0, 0.0]
goal: [10.0, 0.0]
walls:
  - [[2.0, 2.0], [8.0, 2.0], [8.0, -2.0], [2.0, -2.0]]
