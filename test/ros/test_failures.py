"""The nodes when messages are bad, processes die and clocks jump."""

from math import nan, pi

import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, Pose, PoseStamped
from std_msgs.msg import Header

from nmoe_msgs import msg
from nmoe_msgs.action import GoTo

FAR = {"start": [0, -10, 0, 0]}  # a straight drive of several seconds
BAD_MESSAGES = [
    ("planner", "goal", msg.Goal(values=[1.0, 2.0]), "goal has 2 values, but vehicle needs 4"),
    ("planner", "goal", msg.Goal(values=[nan, 0.0, 0.0, 0.0]), "goal holds NaN"),
    ("planner", "goal", msg.Goal(names=["z"], values=[1.0]), "'z' is unknown in goal"),
    ("planner", "goal", msg.Goal(parameter_names=["mass"], parameter_values=[1.0]), "'mass' is unknown"),
    ("planner", "goal", msg.Goal(header=Header(frame_id="map")), "its frame is 'map'"),
    ("planner", "goal_pose", PoseStamped(pose=Pose(position=Point(x=nan))), "position holds NaN"),
    ("planner", "state", msg.State(values=[1.0]), "state has 1 values, but needs 4"),
    ("controller", "state", msg.State(values=[0.0, nan, 0.0, 0.0]), "state holds NaN"),
    ("controller", "state", msg.State(header=Header(stamp=Time(sec=9999)), values=[0.0] * 4), "in the future"),
    ("controller", "trajectory", msg.Trajectory(breaks=[0.0, 1.0], state_names=["a"]), "state_names are ['a']"),
    ("simulator", "control", msg.Control(values=[nan, 0.0]), "control holds NaN"),
]


def speed(graph):
    return abs(graph.state[3])


def test_bad_messages_are_logged_and_dropped_and_the_vehicle_still_parks(graph):
    graph.start("vehicle", simulator=FAR)
    graph.until(lambda: graph.says("controller", "following plan 1"))
    for node, topic, message, complaint in BAD_MESSAGES:
        graph.insist(topic, message, lambda: complaint in graph.log(node))  # noqa: B023
    graph.until(lambda: graph.says("simulator", "control holds NaN") and graph.says("controller", "end of plan 1"))
    graph.run(0.1)
    assert graph.state == pytest.approx([0, 0, 0, 0], abs=0.05)


@pytest.mark.parametrize("rig", [0.01], indirect=True)
def test_obstacles_that_cannot_be_read_stop_the_vehicle_and_its_action_then_goes_on(rig):
    rig.launch("simulator", {"start": [0.0, -3.0, 0.0, 0.0], "send_goal": False}, problem="vehicle", rviz="false")
    states, handle = rig.listen("state", msg.State), rig.order(GoTo, "go_to", GoTo.Goal(pose=rig.pose(0, 0, pi / 2)))
    rig.wait(lambda: states and states[-1].values[3] > 0.5)
    rig.send("obstacles", msg.Obstacles(centers=[1.0, 1.0], radii=[-1.0]))
    rig.wait(lambda: rig.says("controller", "a radius cannot be negative") and abs(states[-1].values[3]) < 0.05, 5)
    assert states[-1].values[1] < -1 and not handle.outcome.done()
    rig.send("obstacles", msg.Obstacles())
    rig.wait(handle.outcome.done, 10)
    assert handle.outcome.result().result.message == "arrived"
    assert states[-1].values == pytest.approx([0, 0, 0, 0], abs=0.1)


def test_the_robot_stops_when_the_planner_dies(graph):
    graph.start("vehicle", simulator=FAR)
    graph.until(lambda: graph.says("controller", "following plan 1"))
    graph.kill("planner")
    graph.until(lambda: graph.says("controller", "the planner has been silent"), seconds=1.5)
    assert graph.diagnostics["controller"].level == DiagnosticStatus.ERROR and speed(graph) > 1
    graph.until(lambda: speed(graph) < 0.01, seconds=10)
    assert graph.state[1] < -3


def test_the_simulated_robot_stops_when_the_controller_dies(graph):
    graph.start("vehicle", simulator=FAR)
    graph.until(lambda: speed(graph) > 1)
    graph.kill("controller")
    graph.until(lambda: graph.says("simulator", "no control has arrived"), seconds=1)
    graph.until(lambda: speed(graph) < 0.01, seconds=10)


def test_the_controller_brakes_when_states_cease(graph):
    graph.start("vehicle", simulator=FAR)
    graph.until(lambda: speed(graph) > 1)
    graph.kill("simulator")
    moving, since = graph.state[3], graph.time
    graph.until(lambda: all(graph.says(node, "no state has arrived") for node in ("controller", "planner")), seconds=1)
    assert not graph.plan.id
    graph.run(6)
    accelerations = [control.values[1] for control in graph.heard["control"][-round((graph.time - since) * 100) :]]
    assert moving + sum(accelerations) / 100 == pytest.approx(0, abs=0.1)


def test_a_clock_that_jumps_back_ends_the_plan_and_a_new_goal_still_works(graph):
    graph.start("vehicle", simulator=FAR)
    graph.until(lambda: speed(graph) > 1)
    graph.rewind(500)
    graph.until(lambda: graph.says("planner", "the clock jumped back") and speed(graph) < 0.01, seconds=10)
    assert not graph.plan.id and graph.state[1] < -3
    graph.send("goal", msg.Goal())
    graph.until(lambda: graph.says("controller", "at the end of plan 2"))
    assert graph.state == pytest.approx([0, 0, 0, 0], abs=0.05)


def test_mistaken_parameters_end_a_node_with_a_line_that_names_them(graph):
    graph.start("vehicel", stepped=False, plant="", controller={"rate": -1})
    assert {name: child.wait(120) for name, child in graph.children.items()} == {"planner": 1, "controller": 1}
    assert "unknown problem 'vehicel'" in graph.log("planner") and "Traceback" not in graph.log("planner")
    assert "parameter rate: Input should be greater than 0" in graph.log("controller")
