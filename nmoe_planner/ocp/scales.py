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


def measure_scales(
    formulation: Formulation, estimate: Scales, durations: Array, states: Array, controls: Array
) -> Scales:
    """Scales from solutions, whose states and controls lie along the last axis. A declared `scale` stands."""
    tables = (table.reshape(-1, table.shape[-1]) for table in (states, controls))
    low, high = np.hstack([np.quantile(table, [OUTLYING, 1 - OUTLYING], axis=0) for table in tables])
    moved = (high - low) / 2
    # Where most variables move far less than was estimated, the estimate was too large for the still ones too.
    credit = np.minimum(1, 10 * np.median((moved / estimate.spread)[moved > 0])) if moved.any() else 1
    spread = np.maximum(moved, LEAST_SHARE * credit * estimate.spread)
    chosen = [variable.scale for variable in formulation.states + formulation.controls]
    spread = np.array([scale or measured for scale, measured in zip(chosen, spread, strict=True)])
    return Scales((low + high) / 2, spread, float(np.median(durations)) or estimate.duration)


def probe_points(formulation: Formulation, scales: Scales, request: Array | None = None) -> list[Array]:
    """Fixed columns of t, x, u and constants, spread over the scales."""
    rng, n = np.random.default_rng(0), len(formulation.states)
    points = (scales.center + scales.spread * rng.uniform(-1, 1, (PROBES, len(scales.center)))).T
    times = scales.duration * rng.uniform(size=(1, PROBES))
    ends = np.concatenate(
        [[scales.duration], scales.center[:n], scales.center[:n], typical_parameters(formulation, request)]
    )
    return [times, points[:n], points[n:], np.tile(ends[:, None], PROBES)]


def typical(values: ca.DM, count: int) -> Array:
    """The median size of each entry of a matrix, over `count` of them side by side. Undefined ones count as 0."""
    sizes = np.nan_to_num(np.abs(values.full()), nan=0, posinf=0)
    return np.median(sizes.reshape(len(sizes), count, values.size2() // count), axis=1)


def typical_parameters(formulation: Formulation, request: Array | None) -> Array:
    if request is not None:
        return request[formulation.request["parameters"]]
    return np.array([np.mean(parameter.start or 0) for parameter in formulation.parameters])


def declared_scales(formulation: Formulation, request: Array | None = None) -> tuple[Array, Array]:
    """The centre of each state and control, and its spread where its ends or its `scale` give one, else NaN."""
    layout, limits = formulation.request, formulation.limits(typical_parameters(formulation, request)).T
    centers, spreads = [], []
    for index, variable in enumerate(formulation.states + formulation.controls):
        ends = [*(variable.start or ()), *(variable.goal or ())]
        spread = np.ptp(ends or [0]) / 2
        if request is not None and index < len(formulation.states):
            parts = (("start", "started"), ("goal", "wanted"))
            ends = [request[layout[part]][index] for part, mask in parts if request[layout[mask]][index]]
            spread = max(spread, np.ptp(ends or [0]) / 2)
        middle = ends or (limits[index] if np.isfinite(limits[index]).all() else [np.clip(0, *limits[index])])
        centers.append((min(middle) + max(middle)) / 2)
        spreads.append(variable.scale or (np.pi if variable.wraps else spread) or np.nan)
    return np.array(centers), np.array(spreads)
