# The robot's whole state, in the problem's units.

# The stamp is when the state was measured; zero means on arrival. An empty frame means the nodes' own.
std_msgs/Header header

# Either empty, for values in the problem's declared order, or the name of each value, in any order.
string[] names
float64[] values
