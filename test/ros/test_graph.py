from pathlib import Path

import pytest
import yaml

from nmoe_planner.ros import settings
from nmoe_planner.ros.graph import ARGUMENTS, processes

CONFIG = Path(__file__).parents[2] / "config"
DEFAULTS = {name: default for name, (default, _) in ARGUMENTS.items()} | {"problem": "vehicle"}


@pytest.mark.parametrize("node", ["planner", "controller", "simulator"])
def test_the_parameter_files_hold_the_nodes_defaults(node):
    values = yaml.safe_load((CONFIG / f"{node}.yaml").read_text())[f"/**/{node}"]["ros__parameters"]
    fields = getattr(settings, f"{node.title()}Settings").model_fields
    assert values == {
        name: field.default
        for name, field in fields.items()
        if field.default is not None and name not in ("problem", "model")
    }


def test_a_real_robot_gets_no_simulator_and_rviz_gets_its_configuration():
    graph = processes(CONFIG, DEFAULTS | {"rviz": "True"})
    assert [process.name for process in graph] == ["planner", "controller", "rviz"]
    shown = yaml.safe_load(Path(graph[-1].arguments[-1]).read_text())["Visualization Manager"]
    assert shown["Global Options"]["Fixed Frame"] == settings.Settings(problem="any").frame_id


@pytest.mark.parametrize(
    "mistake", [{"rviz": "maybe"}, {"horizon": "far"}, {"controller": "pid"}, {"params_file": "absent.yaml"}]
)
def test_a_mistaken_launch_argument_is_named(mistake):
    with pytest.raises(ValueError, match=next(iter(mistake))):
        processes(CONFIG, DEFAULTS | mistake, "simulator")


@pytest.mark.parametrize(
    ("given", "problem"),
    [({}, "vehicle"), ({"scenario": "door"}, "rover"), ({"scenario": "door", "problem": "car"}, "car")],
)
def test_a_simulation_runs_the_problem_that_is_given_or_else_the_scenarios_or_else_the_vehicle(given, problem):
    planner, *_ = processes(CONFIG, given, "simulator")
    assert planner.parameters[-1]["problem"] == problem


def test_a_problem_that_cannot_drive_the_scenario_is_refused_and_not_replaced():
    with pytest.raises(ValueError, match="vehicle cannot be driven"):
        processes(CONFIG, {"scenario": "door", "problem": "vehicle"}, "simulator")
