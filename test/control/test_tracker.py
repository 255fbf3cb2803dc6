import subprocess
import sys
from math import pi, tau
from pathlib import Path

import casadi as ca
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad, solve_ivp
from scipy.linalg import solve_discrete_are

from nmoe_planner import Problem, Trajectory, problems
from nmoe_planner.catalog import load_problem
from nmoe_planner.control import Tracker
from nmoe_planner.control.kernels import tracking_kernels
from nmoe_planner.control.rest import DESIGN_TICKS
from nmoe_planner.exporting.resting import equilibrium
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.planning import Plan, Status
from nmoe_planner.simulation import Plant

REFUSAL = Plan(None, None, None, None, status=Status.REFUSED, message="Blocked.")
HOVER = 0.5 * 9.81 / 4


def cart(unit=1.0, limit=50.0):
    ocp = Problem("cart")
    ocp.state("x", start=(-unit, unit), goal=0)
    v = ocp.state("v", start=0, goal=0)
    mass = ocp.parameter("mass", range=(0.5, 1.5), default=1)
    force = ocp.control("force", limits=(-limit * unit, limit * unit))
    ocp.dynamics(x=v, v=force / mass)
    ocp.minimize(ocp.duration + ocp.integral((force / unit) ** 2))
    return ocp


def glide(unit=1.0):
    """x = 1 - 3 s² + 2 s³ with s = t / 2, which a unit mass follows exactly."""
    return Trajectory([0, 2], unit * np.array([[[1, 0], [1, -1], [0, -1], [0, 0]]]), unit * np.array([[[-1.5], [1.5]]]))


def staying(state, control, seconds):
    return Trajectory([0, seconds], [[state]], [[control]])


def drive(tracker, state, seconds):
    plant, states = Plant(tracker.problem, state), []
    for _ in range(round(seconds / tracker.period)):
        plant.step(tracker.control(plant.time, plant.state), tracker.period)
        states.append(plant.state)
    return np.array(states)


def gain_at(tracker, time):
    aim, size = tracker.reference(time), 1e-4
    changes = [tracker.control(time, aim) - tracker.control(time, aim + size * step) for step in np.eye(len(aim))]
    return np.transpose(changes) / size


@pytest.fixture(scope="module")
def trackers():
    return {"cart": Tracker(cart())} | {n: Tracker(getattr(problems, n)()) for n in ("pendulum", "vehicle", "drone1")}


@pytest.mark.parametrize("mass", [1.0, 1.4])
def test_gains_of_a_linear_system_solve_the_riccati_equation_during_and_after_the_plan(mass):
    q, r, h = np.array([[9, 1], [1, 2]]), np.array([[0.3]]), DESIGN_TICKS * 0.01
    a, b = np.array([[1, h], [0, 1]]), np.array([[h * h / 2], [h]]) / mass
    cost = solve_discrete_are(a, b, q, r)
    tracker = Tracker(cart(), q, r)
    tracker.follow(staying([0, 0], [0], 10 * h + 1e-9), {"mass": mass})
    for time in (0, 5 * h, 100):
        assert gain_at(tracker, time) == pytest.approx(np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a), rel=1e-4)


def test_gains_of_a_time_varying_system_follow_the_riccati_differential_equation():
    ocp = Problem("fading", duration=2.0)
    x, u = ocp.state("x", start=(-1, 1), goal=0), ocp.control("u", limits=(-9, 9))
    ocp.dynamics(x=ca.sin(ocp.time) * x + (1 + ocp.time) * u)
    ocp.minimize(ocp.integral(u**2))
    tracker = Tracker(ocp, [1], [1], period=1e-4)
    tracker.follow(Trajectory(np.linspace(0, 2, 201), np.zeros((200, 1, 1)), np.zeros((200, 1, 1))))
    final = (np.sin(2) + np.sqrt(np.sin(2) ** 2 + 9)) / 9
    exact = solve_ivp(
        lambda t, p: ((1 + t) * p) ** 2 - 2 * np.sin(t) * p - 1, (2, 0), [final], t_eval=[1, 0], rtol=1e-8
    )
    for time, cost in zip(exact.t, exact.y[0], strict=True):
        assert gain_at(tracker, time)[0, 0] == pytest.approx((1 + time) * cost, rel=0.01)


@given(seed=st.integers(0, 999), degree=st.integers(0, 5), time=st.floats(0, 0.99))
def test_on_the_reference_the_command_is_the_mean_control_over_the_period_ahead(trackers, seed, degree, time):
    rng, tracker = np.random.default_rng(seed), trackers["cart"]
    line = np.linspace(0, 1, degree + 2)[:, None] + np.arange(3)[:, None, None]
    breaks = [0, *np.sort(rng.uniform(0.1, 0.9, 2)), 1]
    trajectory = Trajectory(breaks, np.sin(line * [1, 2]), rng.normal(size=(3, degree + 1, 1)))
    tracker.follow(trajectory)
    mean = quad(lambda t: trajectory.control(t)[0], time, time + 0.01, points=breaks)[0] / 0.01
    assert tracker.reference(time) == pytest.approx(trajectory.state(time), abs=1e-6)
    assert tracker.control(time, tracker.reference(time)) == pytest.approx([mean], abs=1e-5)


def test_a_repeated_breakpoint_is_harmless(trackers):
    states = [[[0, 0], [1, 0]], [[1, 0], [1, 0]], [[1, 0], [3, 0]]]
    trackers["cart"].follow(Trajectory([0, 1, 1, 2], states, [[[1]], [[40]], [[3]]]))
    assert trackers["cart"].control(0.995, [0.995, 0]) == pytest.approx([2])


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_same_problem_in_other_units_tracks_the_same(unit):
    motions = []
    for size in (1.0, unit):
        tracker = Tracker(cart(size, limit=2))
        tracker.follow(glide(size))
        motions.append(drive(tracker, [1.2 * size, 0], 4) / size)
    assert motions[1] == pytest.approx(motions[0], abs=1e-4)
    assert motions[0][-1] == pytest.approx([0, 0], abs=1e-2)


@given(turns=st.integers(-50, 50), offset=st.floats(-3, 3))
def test_whole_turns_do_not_change_the_command(trackers, turns, offset):
    tracker = trackers["pendulum"]
    tracker.follow(staying([pi, 0], [0], 1))
    for time in (0.5, 2):
        wound = tracker.control(time, [pi + offset + turns * tau, 0])
        assert wound == pytest.approx(tracker.control(time, [pi + offset, 0]), abs=1e-9)


def test_after_a_trajectory_of_no_duration_the_pendulum_is_balanced(trackers):
    trackers["pendulum"].follow(staying([pi, 0], [0], 0))
    assert drive(trackers["pendulum"], [0.3 - pi, 0], 10)[-1] == pytest.approx([-pi, 0], abs=1e-3)


def test_a_prediction_that_misses_ends_at_the_goal_by_the_short_way(trackers):
    trackers["pendulum"].follow(staying([3 * pi - 0.1, 0.05], [0], 1), goal=[pi, 0])
    assert trackers["pendulum"].reference(1) == pytest.approx([3 * pi, 0])


def test_a_goal_of_a_plan_may_have_free_entries(trackers):
    trackers["vehicle"].follow(staying([1, 2, 3, 0], [0, 0], 1), goal=np.array([1.5, np.nan, np.nan, 0]))
    assert trackers["vehicle"].reference(1) == pytest.approx([1.5, 2, 3, 0])


@pytest.mark.parametrize("mass", [1500, 1731, 1746.03, 1900])
def test_a_rocket_that_burns_its_mass_hovers_on_its_weight_and_does_not_aim_to_have_none(mass):
    ocp = load_problem(f"{Path(__file__).parents[2]}/examples/rocket.py:rocket")
    tracker, state = Tracker(ocp), [0, 0, 0, 0, 0, 0, mass]
    tracker.follow(staying(state, [0, 0, 3.71 * mass], 0))
    kernels, scales = tracking_kernels(ocp.formulation), estimate_scales(ocp.formulation)
    exported = equilibrium(ocp.formulation, kernels, scales)(state, 0, []).full().ravel()
    assert not tracker.schedule.stabilizes
    for point in (exported, [*tracker.reference(1), *tracker.control(1, state)]):
        assert point == pytest.approx([*state, 0, 0, 3.71 * mass], rel=0.02, abs=1e-6)


def test_a_drone_hovers_on_a_quarter_of_its_weight_a_rotor(trackers):
    state = [5e6, -2, 3, 0, 0, 0, 0, 0, 1, 0, 0, 0]
    trackers["drone1"].hold(state)
    assert trackers["drone1"].control(0, state) == pytest.approx([HOVER] * 4)


@pytest.mark.parametrize("motion", [[4, -3, 1, 0.4, -0.3, 0.5, 1, 1, 0], [-8, 0, -2, 0, -0.8, 2, 0, 3, 0]])
def test_a_drone_that_loses_its_plan_comes_to_hover(trackers, motion):
    trackers["drone1"].hold([0, 0, 0, *motion])
    states = drive(trackers["drone1"], [0, 0, 0, *motion], 15)
    assert np.abs(states[:, :3]).max() < 10
    assert states[-1, 3:8] == pytest.approx(np.zeros(5), abs=0.02)


@pytest.mark.parametrize("heading", [0, 0.7, pi / 2, -2.5])
def test_a_vehicle_brakes_in_a_straight_line_and_stays(trackers, heading):
    trackers["vehicle"].hold([1, 2, heading, 3])
    states = drive(trackers["vehicle"], [1, 2, heading, 3], 10)
    assert not trackers["vehicle"].schedule.stabilizes
    assert states[:, 2] == pytest.approx(heading)
    assert states[:, 3].min() > -0.15
    assert states[-1, 3] == pytest.approx(0, abs=1e-3)
    assert np.hypot(*(states[-1, :2] - [1, 2])) < 3


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.floats(-5, 5), min_size=24, max_size=24))
def test_holding_gives_a_command_within_limits_from_any_state(trackers, values):
    trackers["drone1"].hold(values[:12])
    command = trackers["drone1"].control(0, values[12:])
    assert ((command >= 0) & (command <= 4)).all()


def test_without_any_equilibrium_holding_resists_as_hard_as_the_limits_allow():
    ocp = Problem("falling")
    ocp.state("height", start=(1, 2))
    v, most = ocp.state("v", start=(-1, 1)), ocp.parameter("most", default=0.5)
    thrust = ocp.control("thrust", limits=(0, most))
    ocp.dynamics(height=v, v=thrust - 1)
    ocp.minimize(ocp.duration)
    tracker = Tracker(ocp)
    for most, trim in ((0.5, 0.5), (3, 1)):
        tracker.hold([1, 0], {"most": most})
        assert tracker.control(0, [1, 0]) == pytest.approx([trim])
        assert tracker.schedule.stabilizes == (most > 1)
    with pytest.raises(ValueError, match="no room between the limits of thrust"):
        tracker.hold([1, 0], {"most": -1})


def test_weights_by_name_replace_only_their_own_defaults(trackers):
    weights = Tracker(trackers["cart"].problem, {"v": 7}).state_weights
    assert weights == pytest.approx(np.diag([trackers["cart"].state_weights[0, 0], 7]))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"state_weights": [1, 2, 3]}, r"state_weights has shape \(3,\).*x, v"),
        ({"state_weights": {"speed": 1}}, "'speed' is unknown in state_weights.*x, v"),
        ({"state_weights": [1, -1]}, "state_weights of v is -1"),
        ({"state_weights": [1, np.nan]}, "state_weights holds NaN"),
        ({"state_weights": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"state_weights": [[1, 2], [2, 1]]}, "positive semidefinite"),
        ({"control_weights": [0]}, "control_weights of force is 0, but must be positive"),
        ({"period": 0}, "period is 0"),
    ],
)
def test_bad_settings_are_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        Tracker(cart(), **keywords)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tracker: tracker.control(0, [1]), "state has 1 values"),
        (lambda tracker: tracker.control(0, "12"), "state has 1 values"),
        (lambda tracker: tracker.control(0, [1, np.nan]), "state holds NaN"),
        (lambda tracker: tracker.control(np.nan, [1, 0]), "time holds NaN"),
        (lambda tracker: tracker.hold([np.inf, 0]), "state holds NaN"),
        (lambda tracker: tracker.follow(None), "a Trajectory or a Plan"),
        (lambda tracker: tracker.follow(REFUSAL), "not ok.*Blocked"),
        (lambda tracker: tracker.follow(staying([0, 0, 0], [0], 1)), "has 3 states"),
        (lambda tracker: tracker.follow(glide(), {"weight": 1}), "'weight' is unknown"),
    ],
)
def test_bad_input_is_named_and_leaves_the_trajectory_in_force(trackers, call, message):
    trackers["cart"].follow(glide())
    with pytest.raises(ValueError, match=message):
        call(trackers["cart"])
    assert trackers["cart"].reference(1) == pytest.approx([0.5, -0.75])


def test_a_new_tracker_gives_no_command():
    with pytest.raises(RuntimeError, match="call follow or hold"):
        Tracker(cart()).control(0, [0, 0])


def test_importing_the_tracker_does_not_import_python_control():
    program = "import sys, nmoe_planner.control; sys.exit('control' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
