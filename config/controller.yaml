# The defaults. To change some, copy those lines into a file of your own and pass it as params_file:=...
/**/controller:
  ros__parameters:
    frame_id: odom
    controller: tracker  # or energy or mpc; the launch argument of this name sets it
    rate: 100.0         # Hz at which controls are published
    state_timeout: 0.5  # seconds without a state before the robot is stopped
    plan_timeout: 1.0   # seconds without the planner before the robot is stopped
    mpc_horizon: 20     # steps that MPC looks ahead
    mpc_step: 0.1       # seconds of each
    # state_weights: [10.0, 1.0]  # LQR weights in declared order; by default from the problem's scales
    # control_weights: [1.0]
    autostart: true     # configure and activate without a lifecycle manager

    # For rover, car and drone; docs/robots.md explains these.
    odom_topic: ""
    odom_twist_in_world: false
    base_frame: ""
    tf_topic: /tf
    command: none
    command_topic: ""
    steering: steer
    yaw_rate: 1.0
