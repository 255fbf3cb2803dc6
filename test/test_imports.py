import subprocess
import sys

import pytest

import nmoe_planner

HEAVY = {"torch", "sklearn", "rclpy", "plotly", "matplotlib", "control", "scipy"}


def test_importing_loading_and_planning_pull_in_no_heavy_library(planners):
    planners("pendulum")  # so that it is compiled once
    script = "import sys, nmoe_planner; assert nmoe_planner.Planner.load('pendulum').plan(start=[0, 0]).ok"
    result = subprocess.run([sys.executable, "-c", f"{script}; print(*sys.modules)"], capture_output=True, check=True)
    assert not HEAVY & set(result.stdout.decode().split())


def test_every_public_name_resolves_and_no_other():
    assert [getattr(nmoe_planner, name).__name__ for name in nmoe_planner.__all__] == nmoe_planner.__all__
    with pytest.raises(AttributeError, match="Planer"):
        _ = nmoe_planner.Planer
