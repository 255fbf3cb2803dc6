"""The package's metadata, for pip and colcon alike."""

from pathlib import Path

from setuptools import find_packages, setup

NAME = "nmoe_planner"


def shared(folder: str, *patterns: str) -> tuple[str, list[str]]:
    return f"share/{NAME}/{folder}", sorted(str(path) for pattern in patterns for path in Path(folder).glob(pattern))


setup(
    name=NAME,
    version="0.1.0",
    description="Learned, certified optimal trajectory planning for ROS 2",
    maintainer="Nmoeplanner maintainers",
    maintainer_email="maintainers@users.noreply.nmoeplanner.example",
    license="Apache-2.0",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        f"{NAME}.codegen": ["*.h"],
        f"{NAME}.catalog": ["models/*.safetensors"],
        f"{NAME}.exporting": ["templates/*"],
        f"{NAME}.simulation": ["scenarios/*.yaml"],
        f"{NAME}.report": ["*.css"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        shared("launch", "*.launch.py"),
        shared("config", "*.yaml", "*.rviz"),
        shared("config/irsim", "*.yaml"),
    ],
    install_requires=[
        "casadi>=3.7",
        "numpy>=1.26",
        "scipy",
        "control",
        "safetensors",
        "pydantic>=2",
        "PyYAML",
        "platformdirs",
        "typer",
        "rich",
        "plotly",
        "loky",
    ],
    extras_require={"train": ["torch", "scikit-learn"], "cluster": ["distributed"]},
    entry_points={
        "console_scripts": [
            "nmoe = nmoe_planner.cli:main",
            "nmoe_planner = nmoe_planner.ros.planner_node:main",
            "nmoe_controller = nmoe_planner.ros.controller_node:main",
            "nmoe_simulator = nmoe_planner.ros.simulator_node:main",
            "nmoe_irsim = nmoe_planner.ros.irsim_node:main",
            "nmoe_rotorpy = nmoe_planner.ros.rotorpy_node:main",
        ]
    },
    zip_safe=False,
)
