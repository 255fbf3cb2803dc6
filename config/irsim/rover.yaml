# A room for ir-sim. The lidar is like a Hokuyo UST-10LX.
world: {width: 12, height: 8, step_time: 0.05, collision_mode: stop}
robot:
  - kinematics: {name: diff}
    shape: {name: circle, radius: 0.267}
    state: [1.5, 4, 0]
    goal: [10.5, 4, 0]
    goal_threshold: 0.2
    vel_min: [-0.5, -2]
    vel_max: [2, 2]
    acce: [2, 4]
    sensors:
      - {name: lidar2d, number: 1080, angle_range: 4.712, range_min: 0.06, range_max: 10, offset: [0.1, 0, 0], noise: true, std: 0.01}
obstacle:
  - shape: {name: linestring, vertices: [[0, 0], [12, 0], [12, 8], [0, 8], [0, 0]]}
    state: [0, 0, 0]
  - shape: {name: rectangle, length: 0.4, width: 2}
    state: [4, 4.2, 0]
  - number: 5
    distribution: {name: manual}
    shape: {name: circle, radius: 0.35}
    state: [[6, 2.2, 0], [6.4, 4, 0], [6, 5.9, 0], [8.3, 3.2, 0], [8.4, 5, 0]]
