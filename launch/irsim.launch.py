"""A rover or a car drives by its lidar in ir-sim: ros2 launch nmoe_planner irsim.launch.py problem:=car"""

from nmoe_planner.ros.launching import describe


def generate_launch_description():
    return describe("irsim")
