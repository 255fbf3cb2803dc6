"""The graph of nodes as a launch description."""

from dataclasses import asdict
from pathlib import Path

from ament_index_python import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription
from nmoe_planner.ros.graph import PLANTS, processes


def describe(plant: str = "", **defaults: str) -> LaunchDescription:
    """`defaults` replace those of the launch arguments."""
    config = Path(get_package_share_directory("nmoe_planner"), "config")

    def start(context: LaunchContext) -> list[Node]:
        graph = processes(config, context.launch_configurations, plant)
        return [Node(**asdict(process), output="screen") for process in graph]

    declarations = [
        DeclareLaunchArgument(name, default_value=defaults.get(name, default), description=description)
        for name, (default, description) in PLANTS[plant].items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])
