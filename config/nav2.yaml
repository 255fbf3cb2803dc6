# In place of Nav2's controller server; docs/nav2.md lists the changes on Nav2's side. Copy it, and run:
#   ros2 launch nmoe_planner robot.launch.py params_file:=my_robot.yaml
/**:
  ros__parameters:
    problem: rover
    nav2: true
    radius: 0.22
    parameters:  # none above the velocity smoother's, whose defaults these are within
      max_speed: 0.5
      max_reverse_speed: 0.0  # until a sensor looks behind
      max_accel: 2.0
      max_turn_rate: 2.0
      max_turn_accel: 3.2
    rate: 20.0
    odom_topic: odom
    tf_topic: tf  # Nav2 moves tf into the robot's namespace
    scan_topics: [scan]
    sight: 3.0    # no more than the lidar's range
    command: twist  # twist_stamped from Kilted on
    command_topic: cmd_vel_nav
    tolerance: 0.25
    yaw_tolerance: 0.25
    progress_distance: 0.5
    progress_time: 10.0
