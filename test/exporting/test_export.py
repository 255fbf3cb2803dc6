import ctypes
import subprocess
from math import inf, nan, pi

import casadi as ca
import numpy as np
import pytest

import nmoe_planner as nmoe
from nmoe_planner.cli import main
from nmoe_planner.exporting import text
from nmoe_planner.networks.coding import Domain, encode
from nmoe_planner.networks.mixture import MixtureOfExperts
from nmoe_planner.ocp.fingerprint import take_fingerprint
from nmoe_planner.ocp.requests import RequestReader, draw_requests
from nmoe_planner.ocp.scales import Scales
from nmoe_planner.solvers.grid import Grid

AWKWARD = 'int */ "??/\n@mark@ ü\\'
CROSSING = {
    "start": [-2, 0.3, 0, 0],
    "goal": [2, 0, 0, 0],
    "obstacles": nmoe.Obstacles([[0, -0.2]], [0.5], [[0, 0.02]]),
}


def puck():
    """In the wind, so that its trim depends on a parameter; and too stiff for its grid when `drag` is large."""
    ocp = nmoe.Problem(AWKWARD, knots=9)
    wind, drag = ocp.parameter("double", range=(0, 0.3)), ocp.parameter("NULL", range=(0, 0.2), default=0.1)
    x = ocp.state("x", start=(-3, -1), goal=(1, 3), limits=(-5, 5))
    y = ocp.state("X", start=(-1, 1), goal=0)
    vx, vy = ocp.state("θ", start=0, goal=0), ocp.state("theta", start=0, goal=0)
    push = ocp.control("_", 2, limits=(-1, 1))
    ocp.dynamics(x=vx, X=vy, θ=push[0] - wind - drag * vx, theta=push[1] - drag * vy)
    ocp.subject_to(y <= 3, name=AWKWARD)
    ocp.minimize(ocp.duration + ocp.integral(ca.sumsqr(push)))
    ocp.pose(position=[x, y])
    ocp.avoid(obstacles=1)
    ocp.sampler(lambda rng: {"obstacles": CROSSING["obstacles"]})
    return ocp


@pytest.fixture(scope="module")
def own(tmp_path_factory, compiled):
    """The puck's planner, whose one expert always guesses the same arc; its tracker; and their C."""
    ocp, folder = puck(), tmp_path_factory.mktemp("puck")
    grid, scales = (
        Grid(ocp.formulation, 9),
        Scales(center=np.zeros(6), spread=np.array([2, 1, 1, 1, 1, 1.0]), duration=5.0),
    )
    s = grid.fractions
    arc = np.column_stack([4 * s - 2, 0.6 * np.sin(pi * s), np.sin(pi * s), 0 * s])
    guess = encode(np.concatenate([[5], arc.ravel(), np.zeros(16)])[None], grid, scales)
    middle = RequestReader(ocp.formulation).middle()
    domain = Domain(middle - 4, middle + 4, 1.0)
    blind = np.zeros((len(middle), 1)), np.zeros(1)
    network = MixtureOfExperts([blind], [(blind[0][None], blind[1][None])], (0 * guess[None], guess))
    planner = nmoe.Planner(ocp, nmoe.Model(network, take_fingerprint(ocp.formulation, scales), 9, scales, domain))
    tracker = nmoe.Tracker(ocp, state_weights={"x": 50}, period=0.02)
    nmoe.export(planner, folder, tracker)
    return planner, tracker, compiled(folder, "int_mark_u")


@pytest.fixture(scope="module")
def vehicle(planners, tmp_path_factory, compiled):
    planner, folder = planners("vehicle"), tmp_path_factory.mktemp("vehicle")
    with pytest.raises(SystemExit, match="0"):
        main(["export", "vehicle", "--out", str(folder)])
    return planner, nmoe.Tracker(planner.problem), compiled(folder, "vehicle")


def assert_same_plan(c, plan):
    assert c.result["certified"]
    assert (c.result["cost"], c.result["duration"]) == pytest.approx((plan.cost, plan.duration), rel=1e-4)
    for time in np.linspace(-0.1, 1.1, 8) * plan.duration:
        assert c.call("sample", c.result, float(time), c.state, c.control) == "OK"
        assert c.state == pytest.approx(plan.trajectory.state(time), abs=1e-3)
        assert c.control == pytest.approx(plan.trajectory.control(time), abs=1e-3)


def assert_same_commands(c, tracker, plan):
    """Along C's own curve, so that only the trackers differ."""
    curve = nmoe.Trajectory(c.result["breaks"], c.result["states"], c.result["controls"][:, None])
    tracker.follow(curve, plan.parameters, plan.goal)
    assert c.follow() == "OK"
    rng = np.random.default_rng(0)
    for time in [-1, *rng.uniform(0, 1.2 * plan.duration, 30), plan.duration - tracker.period / 3, plan.duration + 9]:
        state = curve.state(time) + rng.normal(0, 0.02, len(c.state))
        assert c.command(time, state) == "OK"
        assert c.control == pytest.approx(tracker.control(time, state), abs=1e-5)
        assert c.state == pytest.approx(tracker.reference(time), abs=1e-7)


def test_the_vehicle_gives_pythons_plans(vehicle):
    planner, _, c = vehicle
    requests = draw_requests(planner.problem, 60, np.random.default_rng(9))
    requests += [{"start": [4, 7, 40, 1], "goal": [1, 2, 3, 0]}]
    fast = [(request, plan) for request in requests if (plan := planner.plan(**request)).fast]
    assert len(fast) > 50
    for request, plan in fast:
        assert c.plan(**request) == "OK"
        assert c.result["familiar"]
        assert_same_plan(c, plan)


@pytest.mark.parametrize("asked", [{"start": [4, 7, -2.4, 0]}, {"start": [-3, 1, 9, 2], "goal": [1, 2, 0.7, 0]}])
def test_the_vehicles_tracker_gives_pythons_commands_though_it_cannot_move_sideways_at_rest(vehicle, asked):
    planner, tracker, c = vehicle
    assert c.plan(**asked) == "OK"
    assert_same_commands(c, tracker, planner.plan(**asked))


def test_a_start_at_the_goal_gets_a_plan_of_no_duration_that_can_be_followed(vehicle):
    planner, tracker, c = vehicle
    assert c.plan(start=[0, 0, 2 * pi, 0]) == "OK"
    assert c.result["duration"] == c.result["cost"] == 0
    assert_same_commands(c, tracker, planner.plan(start=[0, 0, 2 * pi, 0]))


@pytest.mark.parametrize(("wind", "speed"), [(0.0, 0), (0.25, 0), (0.1, None)])
def test_a_users_problem_takes_parameters_a_moving_obstacle_and_a_partly_free_goal(own, wind, speed):
    planner, tracker, c = own
    goal = {"x": 2, "X": 0, "theta": 0} | ({} if speed is None else {"θ": speed})
    plan = planner.plan(**{**CROSSING, "goal": goal}, double=wind)
    assert plan.fast
    assert c.plan(**{**CROSSING, "goal": np.nan_to_num(plan.goal, nan=c.free)}, parameters=[wind, 0.1]) == "OK"
    assert_same_plan(c, plan)
    assert_same_commands(c, tracker, plan)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        *[({"start": [-2, bad, 0, 0]}, "INVALID") for bad in (nan, inf, 1.23456789e300)],
        ({"goal": [nan, 0, 0, 0]}, "INVALID"),
        ({"parameters": [0.1, -inf]}, "INVALID"),
        ({"obstacles": [[0, 0, 0, 0, -0.5]]}, "INVALID"),
        ({"obstacles": [[0, 0, nan, 0, 0.5]]}, "INVALID"),
        ({"obstacle_count": -1}, "INVALID"),
        ({"obstacle_count": 2}, "TOO_MANY_OBSTACLES"),
        ({"obstacles": [[-2, 0, 0, 0, 0.5]]}, "START_IN_OBSTACLE"),
        ({"obstacles": [[2, 0, 0, 0, 0.5]]}, "GOAL_IN_OBSTACLE"),
        ({"start": [-6, 0, 0, 0]}, "START_OUT_OF_BOUNDS"),
        ({"goal": [2, 4, 0, 0]}, "GOAL_OUT_OF_BOUNDS"),
        ({"max_iterations": 1}, "NOT_CONVERGED"),
        ({"max_iterations": 0}, "NOT_CONVERGED"),
        ({"start": [-2, -1e200, 0, 0]}, "NOT_CONVERGED"),
        ({"parameters": [2, 0.1]}, "NOT_CONVERGED"),
        ({"parameters": [0, 1.8]}, "REFUSED"),
    ],
)
def test_a_bad_request_gets_a_status_and_leaves_no_plan_but_the_one_being_tracked(own, change, status):
    c, good = own[2], {**CROSSING, "parameters": [0.1, 0.1]}
    assert c.plan(**good) == c.follow() == c.command(1, [0, 0, 0, 0]) == "OK"
    before, control = c.result.copy(), c.control.copy()
    assert c.plan(**{**good, **change}) == status
    assert (c.result["certified"], c.result["cost"], c.result["states"].any()) == (0, inf, False)
    assert bool(c.result["missed"]) == (status == "REFUSED")
    if c.result["missed"]:
        assert ctypes.string_at(int(c.result["missed"])).startswith(b"dynamics of")
    assert c.follow() == c.call("sample", c.result, 0.0, c.state, c.control) == "NO_PLAN"
    assert c.command(1, [0, 0, 0, 0]) == c.plan(**good) == "OK"
    assert (c.control.tolist(), c.result.tobytes()) == (control.tolist(), before.tobytes())


def test_unset_values_null_pointers_and_a_tracker_without_a_plan_get_a_status(own):
    c = own[2]
    assert c.plan(**CROSSING) == c.call("plan", None, c.result, c.work) == "INVALID"  # the wind has no default
    c.tracker[:] = 0
    assert c.command(0, [0, 0, 0, 0]) == "NO_PLAN"
    assert c.plan(**CROSSING, parameters=[0, 0]) == c.follow() == "OK"
    assert c.command(nan, [0, 0, 0, 0]) == c.command(0, [0, inf, 0, 0]) == "INVALID"
    assert c.command(0, [1e308, -1e308, 1e308, 0]) == "OK"
    assert np.abs(c.control).max() <= 1


def test_names_stay_text(own):
    c = own[2]
    assert c.names("state", 4) == ["x", "X", "θ", "theta", None]
    assert c.names("parameter", 2) == ["double", "NULL", None]
    assert "INT_MARK_U_STATE_X, INT_MARK_U_STATE_X_1, INT_MARK_U_STATE_THETA, INT_MARK_U_STATE_THETA_3" in c.header
    assert AWKWARD.encode() + b"\0" in c.library.read_bytes()
    assert [text.prefix_of(name, None) for name in ("2 arms", "*/", "车")] == ["problem_2_arms", "problem", "u8f66"]


def test_it_calls_only_maths_and_memory_copies_and_shows_only_its_own_names(own):
    c = own[2]
    symbols = [line.split()[-2:] for line in subprocess.check_output(["nm", "-D", c.library], text=True).splitlines()]
    needed = {name.partition("@")[0] for kind, name in symbols if kind == "U"}
    assert needed <= set("memcpy memmove memset exp sqrt floor fabs fmin fmax __stack_chk_fail".split())
    assert {name[: len(c.prefix)] for kind, name in symbols if kind in "TDRB"} == {c.prefix}


def test_the_example_builds_with_cmake_and_as_cpp_and_fast_math_is_refused(own):
    c = own[2]

    def run(*command):
        return subprocess.run(command, cwd=c.folder, capture_output=True, text=True, check=True).stdout

    run("cmake", "-S", ".", "-B", "build", "-DCMAKE_C_FLAGS=-Wall -Werror -ffast-math")  # it turns that off again
    run("cmake", "--build", "build")
    run("c++", "-Wall", "-Werror", "-pedantic", "-xc++", "example.c", "-Lbuild", f"-l{c.prefix}_planner", "-o", "cpp")
    assert run("./cpp").startswith("certified")
    assert run("./cpp") == run(f"build/{c.prefix}_example")
    with pytest.raises(subprocess.CalledProcessError) as error:
        run("cc", "-E", "-ffast-math", f"{c.prefix}_planner.c")
    assert "without -ffast-math" in error.value.stderr


def test_what_cannot_be_exported_is_refused_before_anything_is_written(own, vehicle, planners, tmp_path):
    planner, mine = own[0], tmp_path / "CMakeLists.txt"
    mine.write_text("project(mine)")
    for arguments, cause in [
        ((planner, tmp_path), "not from an earlier export"),
        ((planner, tmp_path, None, "my-robot"), "lower-case ASCII"),
        ((planner, tmp_path, vehicle[1]), "own problem"),
        ((planners("point_mass"), tmp_path), "only a mixture of experts"),
        (("vehicle", tmp_path), "must be a Planner"),
    ]:
        with pytest.raises(ValueError, match=cause):
            nmoe.export(*arguments)
    assert (list(tmp_path.iterdir()), mine.read_text()) == ([mine], "project(mine)")
