# A base of 0.9 by 0.5 m passes a door of 0.8 m, and parks.
robot: rover
footprint: [[0.45, 0.25], [-0.45, 0.25], [-0.45, -0.25], [0.45, -0.25]]
start: [-2.5, 1.5, 1.57]
goal: [2.5, -1.5, 0.0]
walls:
  - [[0.0, 0.44], [0.0, 5.0]]
  - [[0.0, -0.44], [0.0, -5.0]]
