# The defaults. To change some, copy those lines into a file of your own and pass it as params_file:=...
/**/planner:
  ros__parameters:
    frame_id: odom
    autostart: true     # configure and activate without a lifecycle manager
    # deadline: 0.5     # seconds that one search may take; keep it under the controller's plan_timeout
    state_timeout: 0.5  # seconds without a state before the plan is withdrawn
    rate: 20.0          # Hz at which it plans, or repeats the plan
    optimal: true       # if false, a prediction that is certified is used with no solver
    # horizon: 4.0      # metres to a local goal; without it, plans go all the way
    horizon_period: 1.0   # seconds between plans to local goals
    horizon_margin: 0.05  # metres added to each obstacle's radius on a horizon
    # parameters: {mass: 1.5}  # the problem's own, until a goal sets them

    # For rover, car and drone; docs/robots.md explains these.
    odom_topic: ""
    odom_twist_in_world: false
    base_frame: ""
    tf_topic: /tf
    sight: 4.0
    margin: 0.04
    network: true
    grid_topic: ""
    sensor_timeout: 0.5
    resolution: 0.05
    min_height: 0.05
    max_height: 2.0
    no_return_is_free: false
    occupied: 100
    unknown_is_free: false
    tolerance: 0.1
    yaw_tolerance: 0.25
    progress_distance: 0.5
    progress_time: 10.0
    nav2: false
