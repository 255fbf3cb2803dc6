"""Scoring a feedback law by Troy's loss, and the PD controller that scores best."""

from math import ulp

import numpy as np
from scipy.optimize import minimize

from nmoe_planner.arrays import Array
from nmoe_planner.control.linear import PD
from nmoe_planner.networks.energy import Objective
from nmoe_planner.ocp.mechanics import Mechanics
from nmoe_planner.simulation.regulation import Runs, regulate

FREQUENCIES = (5, 8, 12, 20, 40)  # radians in the objective's duration, of the PD controllers tried first
DAMPING_RATIOS = (0.6, 0.8, 1.0, 1.5, 3.0)
SEARCHES = 50  # trials for each gain, after those


def mean_excess(runs: Runs, objective: Objective) -> float:
    """The paper's loss less its constant floor; infinite if a run failed."""
    return float(np.nan_to_num(objective.excess(runs.final_norms**2, runs.efforts).mean(), nan=np.inf, posinf=np.inf))


def score(runs: Runs, objective: Objective) -> dict[str, float | None]:
    """None stands for what is not finite, such as the median settling time of runs that mostly never settle."""
    values = {
        "worst_norm": runs.final_norms.max(),
        "final_error": runs.final_errors.mean(),
        "settling_seconds": np.quantile(runs.settling_times, 0.5, method="higher"),
        "effort": runs.efforts.mean(),
        "excess_loss": mean_excess(runs, objective),
    }
    return {name: float(value) if np.isfinite(value) else None for name, value in values.items()}


def best_pd(mechanics: Mechanics, objective: Objective, starts: Array, goals: Array | None = None) -> PD:
    """With each coordinate's two gains tuned on the very runs that it is to be scored on."""
    pd, n = PD(mechanics, mechanics.inertia, mechanics.inertia), mechanics.size

    def trial(logs: Array) -> float:
        """Of the natural frequencies and then the damping ratios: one of each for all coordinates, or one for each."""
        rates, ratios = np.broadcast_to(np.exp(logs).reshape(2, -1), (2, n))
        pd.constants[:] = [*mechanics.inertia * rates**2, *mechanics.inertia * 2 * ratios * rates]
        with np.errstate(all="ignore"):  # a trial may diverge
            return np.log(mean_excess(regulate(pd, starts, objective.seconds, goals), objective) + ulp(0))

    def search(first: Array, size: float) -> Array:
        simplex = first + size * np.eye(len(first) + 1, len(first), -1)
        options = {"initial_simplex": simplex, "maxfev": SEARCHES * len(first), "xatol": 0.01, "fatol": 1e-3}
        return minimize(trial, first, method="Nelder-Mead", options=options).x

    grid = (np.log([rate / objective.seconds, ratio]) for rate in FREQUENCIES for ratio in DAMPING_RATIOS)
    trial(search(np.repeat(search(min(grid, key=trial), 0.3), n), 0.15))
    return pd
