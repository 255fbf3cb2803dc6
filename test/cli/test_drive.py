from pathlib import Path
from unittest.mock import Mock

from nmoe_planner import problems

SCENARIO = "robot: rover\nradius: 0.267\nstart: [0, 0]\ngoal: [3, 0]\nobstacles: [{center: [1.5, 0], radius: 0.3}]\n"


def test_the_demo_drives_a_scenario_and_writes_its_page(nmoe):
    Path("own.yaml").write_text(SCENARIO)
    result = nmoe("demo --scenario own.yaml --delay 0.1")
    assert result.status == 0 and "robot arrived" in result.out
    assert "rover through clutter" in Path("demo.html").read_text(encoding="utf-8")


def test_a_scenario_excludes_a_request_of_other_kinds_and_robots_that_cannot_be_driven(nmoe):
    assert "--scenario gives the whole request" in nmoe("demo --scenario clutter --discs 3").err
    assert "pendulum cannot be driven" in nmoe("demo pendulum --scenario clutter").err
    assert "clutter, dead_end" in nmoe("demo --scenario nowhere").err


def test_an_obstacle_that_is_larger_than_the_sight_is_seen_by_its_edge(nmoe):
    Path("own.yaml").write_text(SCENARIO.replace("[1.5, 0], radius: 0.3", "[1.5, 4.8], radius: 5"))
    assert float(nmoe("demo --scenario own.yaml").out.split("least clearance ")[1].split()[0]) > 0.03


def test_compile_builds_a_driven_robots_pilot_too(nmoe, monkeypatch):
    planner = Mock(
        model=None, formulation=problems.rover().formulation
    )  # the real one takes long, and has its own test
    monkeypatch.setattr("nmoe_planner.cli.plan.load_planner", lambda *_: planner)
    monkeypatch.setattr("nmoe_planner.planning.driver.Driver", driver := Mock())
    assert "rover is ready" in nmoe("compile rover --footprint 0.45,0.25 -0.45,0.25 -0.45,-0.25").out
    assert driver.call_args.args[2].body.discs == 3
