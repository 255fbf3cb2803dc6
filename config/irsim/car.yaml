# A hall for ir-sim, and a car with the size of an F1TENTH.
world: {width: 14, height: 8, step_time: 0.05, collision_mode: stop}
robot:
  - kinematics: {name: acker}
    shape: {name: rectangle, length: 0.58, width: 0.31, wheelbase: 0.33}
    state: [1.5, 4, 0, 0]
    goal: [12, 4, 0]
    goal_threshold: 0.3
    vel_min: [-0.5, -0.26]
    vel_max: [2, 0.31]
    acce: [2.5, 3.2]
    sensors:
      - {name: lidar2d, number: 1080, angle_range: 4.712, range_min: 0.06, range_max: 10, offset: [0.27, 0, 0], noise: true, std: 0.01}
obstacle:
  - shape: {name: linestring, vertices: [[0, 0], [14, 0], [14, 8], [0, 8], [0, 0]]}
    state: [0, 0, 0]
  - number: 3
    distribution: {name: manual}
    shape: {name: rectangle, length: 0.5, width: 1}
    state: [[5, 4.2, 0], [7.5, 1.8, 0], [8, 4.6, 0.4]]
