# A differential drive under ros2_control, with a lidar. Copy it, give your robot's size and limits, and run:
#   ros2 launch nmoe_planner robot.launch.py params_file:=my_robot.yaml
/**:
  ros__parameters:
    problem: rover
    radius: 0.267  # or footprint: [0.25, 0.2, -0.25, 0.2, -0.25, -0.2, 0.25, -0.2]
    parameters:    # none above diff_drive_controller's own limits
      max_speed: 2.0
      max_reverse_speed: 0.0  # until a sensor looks behind
      max_accel: 2.0
      max_turn_rate: 2.0
      max_turn_accel: 4.0
    rate: 20.0
    odom_topic: diff_drive_controller/odom
    scan_topics: [scan]
    command: twist_stamped
    command_topic: diff_drive_controller/cmd_vel
