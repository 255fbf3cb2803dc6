# A multirotor under PX4, through MAVROS, with a lidar that sees all round. Copy it, and run:
#   ros2 launch nmoe_planner robot.launch.py params_file:=my_drone.yaml
/**:
  ros__parameters:
    problem: drone
    frame_id: map  # MAVROS's name for PX4's local frame
    radius: 0.45   # to the rotors' tips
    margin: 0.2    # over the flight controller's tracking error
    tolerance: 0.25
    parameters:
      max_speed: 2.0
      max_accel: 3.0
      max_jerk: 8.0
      floor: 0.8   # metres in that frame; take off before giving a goal
      ceiling: 30.0
    odom_topic: mavros/local_position/odom
    cloud_topics: [points]
    resolution: 0.2
    command: position_target
    command_topic: mavros/setpoint_raw/local
/**/controller:
  ros__parameters:
    rate: 50.0
