# The certified plan in force, as composite Bernstein polynomials of states and of controls.
# The planner repeats it as a heartbeat. With no breaks there is no plan: the robot must stop.

# The stamp is when this copy was sent.
std_msgs/Header header

# Counts the planner's plans from 1, and is 0 with no plan. Repeats of one plan have the same id and start.
uint32 id

# Why there is no plan; otherwise empty.
string reason

# The moment that is the plan's time zero.
builtin_interfaces/Time start

# The problem's variables, in the order that the arrays use.
string[] state_names
string[] control_names

# The ends of the segments in seconds, from 0 to the plan's duration.
float64[] breaks

# Row-major control points, of shape (segments, degree + 1, variables). Controls may jump at a break.
uint16 state_degree
float64[] state_points
uint16 control_degree
float64[] control_points

# The goal as a whole state, with NaN where it is free.
float64[] goal

# All of the problem's run-time parameters in declared order, as the plan was certified for them.
string[] parameter_names
float64[] parameter_values

# The value of the problem's cost.
float64 cost
