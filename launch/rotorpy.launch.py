"""A 2 kg quadrotor crosses a field of spheres in rotorpy: ros2 launch nmoe_planner rotorpy.launch.py seed:=3"""

from nmoe_planner.ros.launching import describe


def generate_launch_description():
    return describe("rotorpy")
