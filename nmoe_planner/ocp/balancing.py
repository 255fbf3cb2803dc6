"""Estimating a problem's scales before any solution is known.

A variable that moves by its scale should, over the duration, move each state that it drives by about that state's
scale, change the cost by about the cost's, and use up about the room that each constraint leaves it. Those are
equations in the logarithms of the scales, and their robust least-squares solution changes with the units as the
problem does.
"""

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp.formulation import Formulation
from nmoe_planner.ocp.scales import PROBES, Scales, declared_scales, probe_points, typical, typical_parameters

CONSTRAINT_WEIGHT = 0.4  # a limit may be far wider than any motion
VALUE_WEIGHT, UNIT_WEIGHT = 0.3, 1e-3  # of leaning on a variable's one declared value, or else on 1
GAP_WEIGHT = 0.5  # of leaning on the gap between a state's ends
ACCIDENT = 10.0  # an end, or a gap between ends, that the balance exceeds by this factor says nothing of the scale
LEISURE = 2.0  # the balance is of half-ranges crossed at full speed; a whole motion takes about this much longer
WIDEST = 40.0  # e to this power bounds every scale and its inverse


def estimate_scales(formulation: Formulation, request: Array | None = None) -> Scales:
    center, known = declared_scales(formulation, request)
    duration = formulation.fixed_duration or formulation.guessed_duration or np.nan
    given = np.log(np.append(known, [duration, np.nan]))  # the variables, the duration and the cost
    # An end may lie a hair from zero, or from the other end, by accident, as a speed does that has almost settled.
    # So a first balance takes the ends only for the least that a state moves, and those far below it are set aside.
    gaps = np.zeros(len(given), bool)
    gaps[: len(formulation.states)] = [not (state.scale or state.wraps) for state in formulation.states]
    least = _Balance(formulation, center, request, doubting=True).solve(given, gaps & ~np.isnan(given))
    least -= np.log(ACCIDENT)
    given[given < least] = np.nan
    center = np.where((gaps & np.isnan(given))[:-2] & (np.abs(center) < np.exp(least[:-2])), 0, center)
    logs = _Balance(formulation, center, request, doubting=False).solve(given, np.zeros_like(gaps))
    stretch = LEISURE if np.isnan(duration) else 1
    lower, upper = formulation.limits(typical_parameters(formulation, request))
    room = np.where(upper > lower, (upper - lower) / 2, np.inf)
    spread = np.where(np.isnan(given[:-2]), np.minimum(np.exp(logs[:-2]), room), known)
    return Scales(
        center, spread, float(np.clip(np.exp(logs[-2]) * stretch, *(formulation.duration_range or (0, np.inf))))
    )


class _Balance:
    """One row for each state's rate, the running cost, the end cost and each path constraint."""

    def __init__(self, formulation: Formulation, center: Array, request: Array | None, doubting: bool) -> None:
        self._formulation, self._center, self._request, self._doubting = formulation, center, request, doubting
        t, x, u, c = formulation.running_cost.sx_in()
        end = formulation.end_cost(x, c)
        rates = formulation.dynamics(t, x, u, formulation.constants.split(c)["parameters"])
        running = formulation.running_cost(t, x, u, c) + ca.gradient(end, c)[0]
        rows = ca.vertcat(rates, running, end, formulation.path.function(t, x, u, c))
        self._values = ca.Function("values", [t, x, u, c], [rows]).map(PROBES)
        self._slopes = ca.Function("slopes", [t, x, u, c], [ca.jacobian(rows, ca.vertcat(x, u))]).map(PROBES)

    def solve(self, given: Array, doubted: Array) -> Array:
        """The logarithms that balance best: those not `given`, and those `doubted`, which lean on their given value."""
        from scipy.optimize import least_squares  # slow to import, and a planner with a model never needs it

        free, logs = np.isnan(given) | doubted, given.copy()
        values = np.append(np.abs(self._center), [0, 0])
        prior = np.where(doubted, given, np.log(np.where(values > 0, values, 1)))[free]
        trust = np.select([doubted, values > 0], [GAP_WEIGHT, VALUE_WEIGHT], UNIT_WEIGHT)[free]

        def residuals(unknown: Array) -> Array:
            logs[free] = unknown
            return np.append(self.errors(logs), trust * (unknown - prior))

        first = np.clip(prior, 1 - WIDEST, WIDEST - 1)
        options = {"loss": "soft_l1", "diff_step": 1e-3, "ftol": 1e-4, "max_nfev": 30}
        # The unknowns are moved away from zero, since the solver's steps are relative to them.
        found = least_squares(
            lambda moved: residuals(moved - 2 * WIDEST), first + 2 * WIDEST, bounds=(WIDEST, 3 * WIDEST), **options
        )
        logs[free] = found.x - 2 * WIDEST
        return logs

    def errors(self, logs: Array) -> Array:
        n, spread, (duration, cost) = len(self._formulation.states), np.exp(logs[:-2]), logs[-2:]
        around, still = (
            probe_points(self._formulation, Scales(self._center, width, np.exp(duration)), self._request)
            for width in (spread, 0 * spread)
        )
        effects, at_center = typical(self._slopes(*around), PROBES) * spread, typical(self._values(*still), PROBES)
        effects[range(n), range(n)] = 0  # a state's own decay says nothing of its size
        terms = np.hstack([effects, at_center])
        terms[n + 1 :, -1] = 0
        wanted = np.concatenate([logs[:n] - duration, [cost - duration, cost], _log(at_center[n + 2 :, 0])])
        weights = np.where(np.arange(len(terms)) < n + 2, 1, CONSTRAINT_WEIGHT)[:, None]
        errors = weights * (_log(terms) - wanted[:, None])
        if self._doubting:  # a term that is small at the centre may be so by accident
            errors[:, -1] = np.where(errors[:, -1] < 0, GAP_WEIGHT, 1) ** 2 * errors[:, -1]
        return np.nan_to_num(errors, nan=0, posinf=WIDEST).ravel()


def _log(sizes: Array) -> Array:
    """NaN for a term that is absent."""
    return np.log(np.where(sizes > 1e-14 * np.max(sizes, axis=-1, keepdims=True, initial=0), sizes, np.nan))
