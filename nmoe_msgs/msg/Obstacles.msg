# Every disc or sphere to stay out of. It replaces the set before it, so an empty message clears them.

# The stamp is when the obstacles were at these centres; zero means on arrival. An empty frame means the nodes' own.
std_msgs/Header header

# Two or three coordinates for each obstacle, one obstacle after another, as many as the problem's position has.
float64[] centers

# One for each obstacle. Unless the robot is a rover, car or drone, which know their size, add its radius and a margin.
float64[] radii

# Constant velocities, laid out like the centres, or empty if nothing moves.
float64[] velocities
