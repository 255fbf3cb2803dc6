# The defaults. To change some, copy those lines into a file of your own and pass it as params_file:=...
/**/simulator:
  ros__parameters:
    frame_id: odom
    rate: 50.0            # Hz at which states are published
    seed: 0               # of the drawn start, goal and obstacles, and of the noise
    # start: [0.0, 0.0]   # a start of your own, without obstacles
    scenario: ""          # a file, or a shipped name such as clutter: its start, goal, limits and obstacles
    discs: 0              # draw a field of this many to cross, as the request
    sight: 5.0            # metres within which that field's discs are published
    send_goal: true       # send the drawn goal once, so that the robot moves unasked
    await_planner: true   # send it once a planner is ready; the launch files clear this where there is none
    goal_delay: 0.0       # seconds to wait before that
    noise: 0.0            # standard deviation on each measured state
    delay: 0.0            # seconds by which controls act late
    latency: 0.0          # seconds by which states are published after their stamps
    gain: 1.0             # model error: the factor on every control
    control_timeout: 0.5  # seconds without a control before the robot stops by itself
