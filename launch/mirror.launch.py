"""The mirror in simulation: ros2 launch nmoe_planner mirror.launch.py controller:=energy, or controller:=mpc"""

from nmoe_planner.ros.launching import describe


def generate_launch_description():
    return describe("simulator", problem="mirror", rviz="false")
