"""The planner, the controller and the simulator: ros2 launch nmoe_planner sim.launch.py problem:=vehicle"""

from nmoe_planner.ros.launching import describe


def generate_launch_description():
    return describe("simulator")
