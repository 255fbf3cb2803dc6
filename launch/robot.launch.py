"""The planner and the controller, for a real robot: ros2 launch nmoe_planner robot.launch.py params_file:=my.yaml"""

from nmoe_planner.ros.launching import describe


def generate_launch_description():
    return describe()
