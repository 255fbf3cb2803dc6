import sys
from pathlib import Path

import pytest

from nmoe_planner.ros.parameter_files import check_file, unused_keys
from nmoe_planner.ros.settings import PlannerSettings

NODES = ["controller", "planner"]
BODY = ":\n  ros__parameters:\n    rate: 5\n"


@pytest.fixture
def file(tmp_path):
    def write(content):
        (path := tmp_path / "own.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "sets nothing for /left/controller, /left/planner"),
        (f"planner{BODY}", "sets nothing"),
        (f"/**/controller{BODY}/**/Planer{BODY}", "no node 'Planer'; did you mean planner"),
        ("/**:\n  ros_parameters:\n    rate: 5", "line 2 has 'ros_parameters'; did you mean ros__parameters"),
        ("/**/planner:\n  rate: 5", "line 2 has a value that is not under"),
        ("ros__parameters:\n  rate: 5", "line 2 has a value that is not under"),
        ("/**:\n\tros__parameters: {}", "line 2"),
        ("a: &a {b: *a}", "alias"),
        ("#" * 1_000_001, "over the limit"),
    ],
    ids=range(9),
)
def test_a_file_that_would_silently_do_nothing_is_refused(file, content, cause):
    with pytest.raises(ValueError, match=f"own.yaml: .*{cause}"):
        check_file(file(content), NODES, "left")


@pytest.mark.parametrize("section", ["/**", "/*/planner", "/left/planner", "left/planner"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_robots_file_may_hold_other_nodes_and_come_from_windows(file, section, encoding):
    text = f"planner_server{BODY}/right/planner{BODY}{section}{BODY}".replace("\n", "\r\n")
    assert check_file(file(text.encode(encoding)), NODES, "/left") is None


def test_another_nodes_key_is_passed_over_and_a_strangers_is_reported():
    assert unused_keys(["rate", "plan_timeout", "wheels"], PlannerSettings.model_fields) == ["wheels"]


@pytest.mark.parametrize(("line", "cause"), [("Dedline: 1", "did you mean deadline?"), ("deadline:", "line 3")])
def test_a_node_ends_with_a_line_that_names_the_slip(graph, planners, file, line, cause):
    planners("pendulum")
    path = file(f"/**:\n  ros__parameters:\n    {line}\n    problem: pendulum\n")
    graph.spawn("planner", [Path(sys.executable).with_name("nmoe_planner"), "--ros-args", "--params-file", path])
    assert graph.children["planner"].wait(300) == 1
    assert cause in graph.log("planner") and "Traceback" not in graph.log("planner")


def test_a_limit_that_the_problem_lacks_is_refused_and_not_passed_over():
    with pytest.raises(ValueError, match="this problem has: max_speed"):
        unused_keys(["parameters.linear_velocity_limit"], ["parameters.max_speed", "rate"])
