"""A point mass crosses a field of discs on a receding horizon: ros2 launch nmoe_planner field.launch.py discs:=20"""

from nmoe_planner.ros.launching import describe


def generate_launch_description():
    return describe("simulator", problem="point_mass", discs="12", horizon="4.0", optimal="false")
