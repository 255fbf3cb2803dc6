"""The controller node without a planner."""

import numpy as np
import pytest

from nmoe_msgs import msg


@pytest.mark.parametrize("controller", ["energy", "mpc"])
def test_the_mirror_is_pointed_unasked_then_at_a_goal_and_bad_messages_are_dropped(graph, controller):
    settings = {"controller": {"state_weights": [100, 100, 1, 1]}, "simulator": {"start": [0.05, -0.05, 0.0, 0.0]}}
    graph.start("mirror", launch={"controller": controller}, **settings)
    assert set(graph.children) == {"controller", "simulator"}
    graph.until(lambda: graph.says("controller", f"goal 1 by {controller}") and np.abs(graph.state).max() < 0.01)
    graph.insist("state", msg.State(values=[np.nan, 0, 0, 0]), lambda: graph.says("controller", "state holds NaN"))
    graph.send("goal", msg.Goal(names=["q1"], values=[0.04]))
    graph.until(lambda: np.abs(graph.state - [0.04, 0, 0, 0]).max() < 0.01)
    assert np.isfinite([each.values for each in graph.heard["control"]]).all()
