# The defaults. To change some, copy those lines into a file of your own and pass it as params_file:=...
/**/planner:
  ros__parameters:
    frame_id: odom
    deadline: 0.5       # seconds that one search may take; keep it under the controller's plan_timeout
    state_timeout: 0.5  # seconds without a state before the plan is withdrawn
    rate: 20.0          # Hz at which the plan and the markers are repeated
    optimal: true       # if false, a prediction that is certified is used with no solver
    # horizon: 4.0      # metres to a local goal; without it, plans go all the way
    horizon_period: 1.0   # seconds between plans to local goals
    horizon_margin: 0.05  # metres added to each obstacle's radius on a horizon
    # parameters: {mass: 1.5}  # the problem's own, until a goal sets them
