from math import log, pi

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import multivariate_normal

from nmoe_planner import problems
from nmoe_planner.control.feedback import read_mechanics
from nmoe_planner.control.linear import PD
from nmoe_planner.evaluation.regulation import mean_excess
from nmoe_planner.networks.energy import Objective
from nmoe_planner.simulation import regulate


@pytest.fixture(scope="module")
def critical():
    """From q = 1 at rest, it gives q = (1 + t) exp(-t) and p = -2 t exp(-t)."""
    return PD(read_mechanics(problems.mirror(), None), [2, 2], [4, 4])


def test_the_measures_of_a_critically_damped_run_are_their_closed_forms(critical):
    runs, end = regulate(critical, [[1, 0, 0, 0], [0] * 4], 8, period=0.002), np.array([9, 0, -16, 0]) * np.exp(-8)
    assert runs.final_errors == pytest.approx([np.abs(end).mean(), 0], rel=0.03)
    assert runs.efforts == pytest.approx([4 / np.e + end[2], 0], rel=0.005)
    settled = brentq(lambda t: np.hypot(1 + t, 2 * t) * np.exp(-t) - 0.02, 2, 10)
    assert runs.settling_times == pytest.approx([settled, 0], abs=0.02)
    assert regulate(critical, [[1, 0, 0, 0]], 3).settling_times == [np.inf]

    likelihood = multivariate_normal(np.zeros(4), 1e-3).logpdf(runs.errors[-1])
    assert mean_excess(runs, Objective(8)) + Objective(8).floor(4) == pytest.approx(
        np.mean(1e-4 * runs.efforts - likelihood), abs=1e-12
    )
    assert Objective(8).floor(2) == pytest.approx(log(2e-3 * pi))


@pytest.mark.parametrize(
    ("starts", "seconds", "cause"),
    [([0, 0, 0, 0], 1, "starts has shape"), ([[np.nan] * 4], 1, "starts holds NaN"), ([[0] * 4] * 999, 999, "less at")],
)
def test_bad_or_endless_runs_are_refused(critical, starts, seconds, cause):
    with pytest.raises(ValueError, match=cause):
        regulate(critical, starts, seconds)
