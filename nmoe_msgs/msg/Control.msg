# The control to apply until the next arrives. A driver must stop the robot by itself when these cease.

# The stamp is when the control begins to apply; zero means on arrival.
std_msgs/Header header

# Either empty, for values in the problem's declared order, or the name of each value, in any order.
string[] names
float64[] values

# The id of the newest plan that the controller has received, or 0.
uint32 plan_id

# True when the controller is stopping or holding the robot, and will not follow that plan.
bool stopping
