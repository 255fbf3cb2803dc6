import sys
from pathlib import Path

import numpy as np
import pytest

from nmoe_planner.ros.conversions import read_time

WINDY = """
import casadi as ca
import nmoe_planner as nmoe

ocp = nmoe.Problem("windy", knots=9, duration=1.0)
x, push = ocp.state("x", start=(-1, 1), goal=0), ocp.control("push")
ocp.dynamics(x=push + 3 * ca.fmin(ocp.time, 1))
ocp.minimize(ocp.integral(push**2))
"""


def test_a_time_varying_plant_counts_its_time_from_the_plans_start(graph):
    (graph.folder / "windy.py").write_text(WINDY)
    graph.start(f"{graph.folder}/windy.py:ocp", simulator={"start": [1.0], "goal_delay": 1.0})
    graph.until(lambda: graph.says("controller", "at the end of plan"))
    start = read_time(graph.plan.start)
    pushes = [each.values[0] for each in graph.heard["control"] if 0.4 < read_time(each.header.stamp) - start < 0.9]
    # The best push is constant: it cancels the start, and the wind's mean of 1.5.
    assert pushes and pushes == pytest.approx(np.full(len(pushes), -graph.plan.state_points[0] - 1.5), abs=0.3)


def test_the_simulator_plays_a_scenario_and_reports_what_is_in_sight(graph):
    discs = "[{center: [1, 3], radius: 0.2, velocity: [1, 0]}, {center: [9, 9], radius: 1}]"
    (graph.folder / "own.yaml").write_text(f"robot: rover\nstart: [1, 2, 0.5]\ngoal: [4, 2]\nobstacles: {discs}")
    parameters = ["-p", "problem:=rover", "-p", f"scenario:={graph.folder}/own.yaml", "-r", f"__ns:={graph.namespace}"]
    graph.spawn("simulator", [Path(sys.executable).with_name("nmoe_simulator"), "--ros-args", *parameters])
    graph.until(lambda: graph.heard["state"] and graph.heard["obstacles"])
    seen = graph.heard["obstacles"][-1]
    assert graph.state.tolist() == [1, 2, 0.5, 0, 0]
    assert (list(seen.centers), list(seen.velocities), list(seen.radii)) == (
        pytest.approx([1, 3], abs=0.01),
        [1, 0],
        [0.2],
    )
