"""What "certified" allows, and the vector of sizes that turns those allowances into each problem's units."""

from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Layout
from nmoe_planner.ocp.formulation import Formulation
from nmoe_planner.ocp.scales import LEAST_SHARE, PROBES, Scales, declared_scales, probe_points, typical

LIMIT_TOLERANCE = 1e-6  # in the constraint's units
END_TOLERANCE = 1e-3  # in the state's or the constraint's units
DRIFT_TOLERANCE = 4e-3  # of a state's scale, over an eighth of the plan
DRIFT_OF_EXCURSION = 0.05  # and of how far that state gets from its start
COST_TOLERANCE = 5e-3  # of the stated cost
START_EXCESS = 1e-2  # of a constraint's scale: a start may be this far over it, and the plan gets no worse
NEAR_BEST = 0.01  # relative: a cost this close to the best known counts as the optimum


def near_best(costs: Array, best: Array) -> Array:
    return costs <= best + NEAR_BEST * np.abs(best)


def in_units(tolerance: float, size: Any) -> Any:
    """An absolute tolerance, shrunk for a quantity whose size is under 1."""
    return tolerance * ca.fmin(size, 1)


def size_layout(formulation: Formulation) -> Layout:
    n = len(formulation.states)
    return Layout(
        states=n,
        controls=len(formulation.controls),
        duration=1,
        cost=1,
        path=len(formulation.path),
        end_inequalities=len(formulation.end_inequalities),
        end_equalities=len(formulation.end_equalities),
        position=1,
        drift=n,  # what is allowed, in each state's units
    )


def size_vector(formulation: Formulation, scales: Scales, request: Array | None = None) -> Array:
    """The scale of every variable, and how far the cost and each constraint move when the variables move by theirs."""
    t, x, u, c = formulation.running_cost.sx_in()
    n, parameters = len(formulation.states), formulation.constants.split(c)["parameters"]
    running = formulation.running_cost(t, x, u, c)
    position = formulation.position(x, parameters) if formulation.position else ca.SX(1, 1)
    values = ca.vertcat(
        c[0] * running + formulation.end_cost(x, c),
        formulation.path.function(t, x, u, c),
        formulation.end_inequalities.function(x, c),
        formulation.end_equalities.function(x, c),
        position,
    )
    slopes = ca.Function("slopes", [t, x, u, c], [ca.jacobian(values, ca.vertcat(x, u, t, c))[:, : n + u.numel() + 2]])
    spread = np.append(scales.spread, [scales.duration] * 2)
    moves = typical(slopes.map(PROBES)(*probe_points(formulation, scales, request)), PROBES) @ spread
    moves = np.append(moves[: -position.numel()], moves[-position.numel() :].max())
    # A long journey earns no looser drift than the declared range does.
    states = scales.spread[:n]
    drift = DRIFT_TOLERANCE * np.maximum(np.fmin(states, declared_scales(formulation)[1][:n]), LEAST_SHARE * states)
    return np.concatenate([spread[:-1], np.where(moves > 0, moves, 1), drift])
