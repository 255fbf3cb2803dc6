from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

from nmoe_planner import MPC, catalog, problems
from nmoe_planner.control import LQR
from nmoe_planner.simulation import regulate

STEP, START = 10 / 99, np.array([0.39, -0.3, 0.19, 0.1])
A, B = np.kron([[1, STEP / 2], [0, 1]], np.eye(2)), np.kron([[STEP**2 / 4], [STEP]], np.eye(2))
SOLVERS = pytest.mark.parametrize("solver", ["osqp", "daqp"])


@SOLVERS
def test_without_limits_it_is_the_finite_horizon_riccati_gain(solver):
    cost = 3 * np.eye(4)
    for _ in range(20):
        gain = np.linalg.solve(np.eye(2) + B.T @ cost @ B, B.T @ cost @ A)
        cost = np.eye(4) + A.T @ cost @ (A - B @ gain)
    mpc = MPC(problems.mirror(), final_weights=[3] * 4, solver=solver)
    assert mpc(START) == pytest.approx(-gain @ START, abs=1e-5)
    assert mpc(START, goal=[1, 2]) == pytest.approx(-gain @ (START - [1, 2, 0, 0]), abs=1e-4)


@SOLVERS
def test_with_limits_it_agrees_with_scipy(solver):
    def states(controls):
        path = [np.array([0.39, -0.3, -0.04, 0])]
        for control in controls.reshape(-1, 2):
            path.append(A @ path[-1] + B @ control)
        return np.array(path[1:])

    coasting = states(np.zeros(40))[:, 2:].ravel()
    sums = LinearConstraint(np.kron(np.tri(20), STEP * np.eye(2)), -0.045 - coasting, 0.045 - coasting)
    options = {"bounds": [(-0.1, 0.1)] * 40, "constraints": sums, "method": "SLSQP", "tol": 1e-12}
    best = minimize(lambda u: (states(u) ** 2).sum() + u @ u, np.zeros(40), **options).x
    limits = np.array([np.inf, np.inf, 0.045, 0.045])
    mpc = MPC(problems.mirror(), state_limits=(-limits, limits), control_limits=(-0.1, 0.1), solver=solver)
    assert mpc([0.39, -0.3, -0.04, 0]) == pytest.approx(best[:2], abs=1e-4)
    run = regulate(mpc, [[0.39, -0.3, -0.04, 0]], 40, period=STEP)
    assert 0.0449 < np.abs(run.states[..., 2:]).max() < 0.0451 and np.abs(run.controls).max() <= 0.1
    assert run.final_norms < 1e-3


@SOLVERS
def test_a_state_with_no_way_to_keep_the_limits_is_an_error_and_the_next_is_solved(solver):
    mpc = MPC(problems.mirror(), state_limits=(-0.4, 0.4), control_limits=(-0.05, 0.05), solver=solver)
    first = mpc([0.1, 0, 0, 0])
    for state in (START, 1e7 * START, 1e300 * START):
        with pytest.raises(ValueError, match="no way to keep within the limits"):
            mpc(state)
    with pytest.raises(ValueError, match="state holds NaN"):
        mpc([np.nan] * 4)
    assert mpc([0.1, 0, 0, 0]) == pytest.approx(first, abs=1e-6)
    failed, fine = regulate(mpc, [START, [0.1, 0, 0, 0]], 0.1).final_norms
    assert np.isnan(failed) and fine < 0.11


@pytest.mark.parametrize(
    "mistake",
    [{"horizon": 10**6}, {"step": 0}, {"solver": "x"}, {"state_limits": (0, [1, 2])}, {"control_limits": (1, np.nan)}],
)
def test_a_mistaken_option_is_named(mistake):
    with pytest.raises(ValueError, match=next(iter(mistake))):
        MPC(problems.mirror(), **mistake)


def test_the_mirrors_lqr_is_the_double_integrators_closed_form():
    gain = np.kron([1, np.sqrt(2)], np.eye(2))  # p's is the root of 1 + 2 / I
    assert LQR(problems.mirror(), period=1e-4)(START) == pytest.approx(-gain @ START, abs=1e-4)


@pytest.mark.parametrize("kind", [MPC, LQR])
def test_an_arm_is_held_against_gravity(kind):
    arm = catalog.load_problem(f"{Path(__file__).parents[2]}/examples/arm.py:arm")
    run = regulate(kind(arm, {"q": 400}), [[1, -1, 0, 0]], 12, [[0, 0]], period=0.02)
    assert run.final_norms < 1e-3
    assert run.controls[-1, 0] == pytest.approx([9.81 * (0.5 + 1), 9.81 * 0.5], abs=0.01)
