import csv
import json
from pathlib import Path

import pytest

from nmoe_planner import Dataset, Trajectory


def planned(nmoe, line):
    result = nmoe(f"plan {line} --out plans.json")
    assert result.status == 0, result.err
    return json.loads(Path("plans.json").read_text())["plans"]


@pytest.mark.parametrize(
    "start",
    ["--start -4,7,-2.4,0", "--start -4 7 -2.4 -0", "--start=-4, 7, -2.4, 0", "--start v=0 y=7,x=-4 theta=-2.4"],
)
def test_a_start_may_be_typed_in_several_ways(nmoe, start):
    (plan,) = planned(nmoe, f"{start} vehicle")
    assert plan["states"][0] == pytest.approx([-4, 7, -2.4, 0])


def test_goal_and_moving_obstacle_reach_the_plan(nmoe):
    (plan,) = planned(nmoe, "vehicle --start 0 -5 0 0 --goal -1 2 0 0 --obstacle -9 -9 .5 -1 0 --obstacle 9,9,1")
    assert Trajectory(**plan["trajectory"]).state(plan["duration"]) == pytest.approx([-1, 2, 0, 0], abs=1e-3)
    assert [plan["request"][name] for name in ("o0_x", "o0_r", "o0_vx", "o1_y")] == [-9, 0.5, -1, 9]


def test_a_plan_that_runs_over_a_distance_is_not_headed_as_time(nmoe):
    result = nmoe("plan brachistochrone --goal 6,2")
    assert "(s)" not in result.out and ["x", "y", "slope"] in [line.split() for line in result.out.splitlines()]


def test_a_problem_file_is_solved_by_restarts(nmoe):
    (plan,) = planned(nmoe, "cart.py:cart --start -1 0 --parameter mass=2")
    assert plan["cost"] == pytest.approx(12 * 2**2, rel=0.01)  # 12 m² d² / T³


def test_a_refused_row_exits_with_1_and_keeps_the_other_plans(nmoe):
    Path("in.csv").write_text("x;y;theta;v;o0_x;o0_y;o0_r\n0;-4,5;0;0;;;\n0;-5;0;0;0;0;1\n")
    result = nmoe("plan vehicle --cases in.csv --out new/plans.csv --points 3")
    assert result.status == 1 and "No plan for request 2" in result.err
    rows = list(csv.DictReader(Path("new/plans.csv").read_text().splitlines()))
    assert [row["status"] for row in rows] == ["certified"] * 3 + ["goal inside an obstacle"]
    assert [float(row["y"]) for row in rows[:3]] == pytest.approx([-4.5, -2.25, 0], abs=1e-2)


def test_demo_writes_a_page_and_says_where(nmoe):
    result = nmoe("demo --noise 0.01 --delay 0.02 --gain 0.95")
    assert result.status == 0 and "arrived" in result.out and str(Path("demo.html").resolve()) in result.out
    assert "cold IPOPT" in Path("demo.html").read_text(encoding="utf-8")
    assert "missed" in nmoe("demo --gain 0").out


def test_demo_of_a_refused_request_explains_it_and_exits_with_1(nmoe):
    assert nmoe("demo --start 0,-5,0,0 --obstacle 0,0,1").status == 1
    assert "goal inside an obstacle" in Path("demo.html").read_text(encoding="utf-8")


def test_a_users_problem_goes_from_data_to_an_aimed_round(nmoe):
    assert nmoe("generate cart.py:cart --samples 60 --workers 1 --out data").status == 0
    assert "give its problem" in nmoe("train data --out cart.safetensors").err
    assert nmoe("train data --problem cart.py:cart --experts 1 --steps 200 --out cart.safetensors").status == 0
    cart = "cart.py:cart --model cart.safetensors"
    assert "[bold]cart[/] is ready" in nmoe(f"compile {cart}").out
    assert "pendulum" in nmoe("plan pendulum --model cart.safetensors --start 0,0").err

    Path("cases.csv").write_text("x,v,mass,best_cost\n1,0,1.5,27\n-1,0,1.5,20\n")  # the second is too good to be true
    evaluate = f"evaluate {cart} --cases cases.csv --ipopt 1 --no-rollouts"
    assert "[bold]cart[/]" in nmoe(evaluate).out
    figures = json.loads(nmoe(f"{evaluate} --json --misses misses.csv").out)
    assert (figures["certified"], figures["near_best"], figures["ipopt_near_best"]) == (1, 0.5, 1)
    assert Path("misses.csv").read_text() == "x,v,mass,best_cost\n-1.0,0.0,1.5,20.0\n"

    assert nmoe("generate cart.py:cart --samples 8 --workers 1 --base data --near misses.csv --out more").status == 0
    added = Dataset.load("more", "cart.py:cart").requests[60:]
    assert added[:, 0] == pytest.approx([-1] * 8, abs=0.5)
