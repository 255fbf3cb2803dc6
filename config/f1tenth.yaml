# An F1TENTH car under f1tenth_system. Copy it, measure your car, and run:
#   ros2 launch nmoe_planner robot.launch.py params_file:=my_car.yaml
/**:
  ros__parameters:
    problem: car
    footprint: [0.455, 0.155, -0.125, 0.155, -0.125, -0.155, 0.455, -0.155]  # from the middle of the rear axle
    parameters:
      wheelbase: 0.33  # the same as vesc_to_odom_node's
      max_speed: 2.0
      max_reverse_speed: 0.0  # the lidar does not look behind
      max_accel: 2.0
      max_steer: 0.26  # the stock servo limits allow 0.26 rad to the right, and 0.31 to the left
      max_steer_rate: 2.0
    rate: 20.0  # the multiplexer gives up after 0.2 s
    odom_topic: odom
    scan_topics: [scan]
    command: ackermann
    command_topic: drive
    tolerance: 0.25
    yaw_tolerance: 0.5
