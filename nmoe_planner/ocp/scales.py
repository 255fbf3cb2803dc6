"""The typical size of each quantity in a problem, so that no tolerance or step depends on the choice of units."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp.formulation import Formulation

PROBES = 48  # points at which slopes are sampled
BALANCING_PASSES = 40
OUTLYING = 0.005  # the share of measured values, at each end, that sets no scale
LEAST_SHARE = 0.02  # of its estimate: the scale of a variable that the measured solutions hardly move


@dataclass(frozen=True, eq=False)
class Scales:
    """States, then controls, lie within about `spread` of `center`."""

    center: Array
    spread: Array
    duration: float

    def stored(self) -> dict[str, Any]:
        return {"center": self.center.tolist(), "spread": self.spread.tolist(), "duration": self.duration}

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> Scales:
        return cls(np.array(stored["center"]), np.array(stored["spread"]), stored["duration"])


def estimate_scales(formulation: Formulation, request: Array | None = None) -> Scales:
    """Scales from the declared ranges, with the rest chosen to balance the terms of the dynamics and the cost."""
    center, known = _declared(formulation, request)
    known = np.append(
        known, [formulation.fixed_duration or formulation.guessed_duration or np.nan, np.nan]
    )  # then the duration and the cost
    given = ~np.isnan(known)
    # Where nothing ties a variable down, it leans on its one declared value, or else on 1.
    hint = np.append(np.abs(center), [0, 0])
    prior = np.log(np.where(given, known, np.where(hint > 0, hint, 1)))
    trust = np.where(given, 100, np.where(hint > 0, 0.1, 1e-4))
    logs, slopes = prior, _slopes(formulation).map(PROBES)
    for _ in range(BALANCING_PASSES if not given[:-1].all() else 0):
        points = probe_points(formulation, Scales(center, np.exp(logs[:-2]), np.exp(logs[-2])), request)
        terms, sizes = _balance(formulation, *(typical(values, PROBES) for values in slopes(*points)))
        system, target = np.vstack([terms, np.diag(trust)]), np.concatenate([sizes, trust * prior])
        logs = (logs + np.linalg.lstsq(system, target, rcond=None)[0]) / 2  # slopes grow with the scales, so damp
    sizes = np.where(given, known, np.exp(logs))
    return Scales(center, sizes[:-2], float(np.clip(sizes[-2], *(formulation.duration_range or (0, np.inf)))))


def measure_scales(
    formulation: Formulation, estimate: Scales, states: Array, controls: Array, durations: Array
) -> Scales:
    """Scales from solutions, whose states and controls are rows. A declared `scale` stands."""
    low, high = np.hstack([np.quantile(rows, [OUTLYING, 1 - OUTLYING], axis=0) for rows in (states, controls)])
    spread = np.maximum((high - low) / 2, LEAST_SHARE * estimate.spread)
    chosen = [variable.scale for variable in formulation.states + formulation.controls]
    spread = np.array([scale or measured for scale, measured in zip(chosen, spread, strict=True)])
    return Scales((low + high) / 2, spread, float(np.median(durations)) or estimate.duration)


def declared_spread(formulation: Formulation) -> Array:
    """The spread of each state and control where the declaration gives one, else NaN."""
    return _declared(formulation, None)[1]


def probe_points(formulation: Formulation, scales: Scales, request: Array | None = None) -> list[Array]:
    """Fixed columns of t, x, u and constants, spread over the scales."""
    rng, n = np.random.default_rng(0), len(formulation.states)
    points = (scales.center + scales.spread * rng.uniform(-1, 1, (PROBES, len(scales.center)))).T
    times = scales.duration * rng.uniform(size=(1, PROBES))
    ends = np.concatenate([[scales.duration], scales.center[:n], scales.center[:n], _parameters(formulation, request)])
    return [times, points[:n], points[n:], np.tile(ends[:, None], PROBES)]


def typical(values: ca.DM, count: int) -> Array:
    """The median size of each entry of a matrix, over `count` of them side by side. Undefined ones count as 0."""
    sizes = np.nan_to_num(np.abs(values.full()), nan=0, posinf=0)
    return np.median(sizes.reshape(len(sizes), count, values.size2() // count), axis=1)


def _parameters(formulation: Formulation, request: Array | None) -> Array:
    if request is not None:
        return request[formulation.request["parameters"]]
    return np.array([np.mean(parameter.start or 0) for parameter in formulation.parameters])


def _declared(formulation: Formulation, request: Array | None) -> tuple[Array, Array]:
    """The centre of each state and control, and its spread or NaN."""
    layout, parameters = formulation.request, _parameters(formulation, request)
    limits = formulation.limits(parameters).T
    centers, spreads = [], []
    for index, variable in enumerate(formulation.states + formulation.controls):
        ends = [*(variable.start or ()), *(variable.goal or ())]
        if request is not None and index < len(formulation.states):
            parts = (("start", "started"), ("goal", "wanted"))
            ends = [request[layout[part]][index] for part, mask in parts if request[layout[mask]][index]]
        declared = [np.ptp(span) / 2 for span in (variable.start, variable.goal) if span]
        bounds = limits[index][np.isfinite(limits[index])]
        # Limits may be far wider than any motion, so they count only where the ends say nothing.
        spread = max([0, *declared, np.ptp(ends or [0]) / 2]) or (np.ptp(bounds) / 2 if len(bounds) == 2 else 0)
        middle = ends or (bounds if len(bounds) == 2 else [np.clip(0, *limits[index])])
        centers.append((min(middle) + max(middle)) / 2)
        spreads.append(variable.scale or (np.pi if variable.wraps else spread) or np.nan)
    return np.array(centers), np.array(spreads)


def _slopes(formulation: Formulation) -> ca.Function:
    t, x, u, c = formulation.running_cost.sx_in()
    variables, constants = ca.vertcat(x, u), formulation.constants.split(c)
    rates, running = formulation.dynamics(t, x, u, constants["parameters"]), formulation.running_cost(t, x, u, c)
    end = formulation.end_cost(x, c)
    per_second = ca.vertcat(rates, running + ca.gradient(end, c)[0])
    outputs = [ca.horzcat(ca.jacobian(per_second, variables), per_second), ca.jacobian(end, variables)]
    return ca.Function("slopes", [t, x, u, c], outputs)


def _balance(formulation: Formulation, rates: Array, end: Array) -> tuple[Array, Array]:
    """Equations in the logarithms of the scales: each term, over the duration, moves its state or the cost by its scale."""
    n, count = len(formulation.states), rates.shape[1] + 1
    unit, (duration, cost) = np.eye(count), (count - 2, count - 1)
    terms, sizes = [np.zeros(count)], [0.0]
    for row, column in zip(*np.nonzero(rates), strict=True):
        if column != row or row == n:
            cause = unit[column] if column < duration else 0  # the last column is the rate itself
            terms.append(unit[row if row < n else cost] - unit[duration] - cause)
            sizes.append(np.log(rates[row, column]))
    for column in np.flatnonzero(end):
        terms.append(unit[cost] - unit[column])
        sizes.append(np.log(end[0, column]))
    return np.array(terms), np.array(sizes)
