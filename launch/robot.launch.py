"""The planner and the controller, for a real robot: ros2 launch nmoe_planner robot.launch.py problem:=vehicle"""

from nmoe_planner.ros.launching import describe


def generate_launch_description():
    return describe(simulate=False)
