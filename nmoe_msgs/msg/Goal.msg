# Where to go. It replaces the goal before it. An empty message asks for the goal that the problem declares.

# The stamp is not read. An empty frame means the nodes' own.
std_msgs/Header header

# With no names, the values are a whole state in declared order.
# With names, one a value, the states that are omitted are free. An entry of a vector is named like "position[1]".
string[] names
float64[] values

# The problem's run-time parameters, one name a value. Those that are omitted keep the values they had.
string[] parameter_names
float64[] parameter_values
