"""Checking a trajectory against its request, without trusting the solver that made it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import ceil

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Layout, kernel
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp import tolerances as tol
from nmoe_planner.ocp.integration import rk4
from nmoe_planner.ocp.margins import goal_gaps, margins_at
from nmoe_planner.planning.hull import piece_layout, prover, split_piece
from nmoe_planner.trajectory import bernstein

WINDOWS = 8  # the controls are followed open loop for this share of the plan at a time
SUBSTEPS = 2  # Runge-Kutta steps in a segment: more than the solver's one, so that its error shows


@dataclass(frozen=True)
class Check:
    """One requirement, in its own units. A negative margin is a shortfall, which may be up to `allowance`."""

    name: str
    margin: float
    time: float
    allowance: float
    kind: str  # a key of `check_layout`

    @property
    def passed(self) -> bool:
        return self.margin >= -self.allowance

    @property
    def excess(self) -> float:
        """The shortfall as a multiple of what is allowed."""
        return -self.margin / self.allowance if np.isfinite(self.margin) else -np.nan_to_num(self.margin, nan=-np.inf)

    def __str__(self) -> str:
        if self.passed:
            return f"{self.name}: holds, with margin {self.margin:.3g} at t = {self.time:.4g} s"
        return f"{self.name}: missed by {-self.margin:.3g} at t = {self.time:.4g} s (allowed: {self.allowance:.3g})"


@dataclass(frozen=True)
class Certificate:
    checks: tuple[Check, ...]

    @property
    def failures(self) -> list[Check]:
        """The failed checks, worst first. Drift and cost come last, since a missed constraint often causes them."""
        failed = [check for check in self.checks if not check.passed]
        return sorted(failed, key=lambda check: (check.kind in ("drift", "cost"), -check.excess))

    @property
    def ok(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks)

    @property
    def margins(self) -> dict[str, float]:
        return {check.name: check.margin for check in self.checks}

    def __str__(self) -> str:
        return "\n".join(map(str, self.checks))


def check_layout(formulation: Formulation) -> Layout:
    n, ends = len(formulation.states), len(formulation.end_inequalities) + len(formulation.end_equalities)
    return Layout(
        path=len(formulation.path), obstacles=formulation.slots, start=n, goal=n, ends=ends, drift=n, cost=1, duration=1
    )


def read_certificate(formulation: Formulation, checks: Array, obstacle_numbers: Array | None = None) -> Certificate:
    """The certifier's output as objects. What the request leaves free has an infinite margin, and is left out."""
    numbers = range(formulation.slots) if obstacle_numbers is None else np.resize(obstacle_numbers, formulation.slots)
    names = {
        "path": formulation.path.names,
        "obstacles": [f"clearance of obstacle {number}" for number in numbers],
        "start": [f"start of {name}" for name in formulation.state_names],
        "goal": [f"goal of {name}" for name in formulation.state_names],
        "ends": formulation.end_inequalities.names + formulation.end_equalities.names,
        "drift": [f"dynamics of {name}" for name in formulation.state_names],
        "cost": ["stated cost"],
        "duration": ["fixed duration"],
    }
    labels = [(name, kind) for kind, group in names.items() for name in group]
    rows = zip(labels, checks.reshape(3, -1).T.tolist(), strict=True)
    return Certificate(tuple(Check(name, *row, kind) for (name, kind), row in rows if row[0] != np.inf))  # type: ignore[arg-type,call-arg]


def certificate_kernels(formulation: Formulation, degrees: tuple[int, int]) -> list[ca.Function]:
    """The functions from which `certifier` builds the check of any number of segments of these degrees."""
    return [_survey(formulation), prover(formulation, degrees), _follow(formulation, degrees), _verdict(formulation)]


def certifier(
    formulation: Formulation, kernels: Mapping[str, ca.Function], degrees: tuple[int, int], segments: int
) -> ca.Function:
    """(curve, stated cost, request, sizes) -> 1 if certified, and every check's margin, then time, then allowance.

    The curve is a Trajectory's breakpoints, state points and control points, flat and end to end.
    """
    n, piece = len(formulation.states), piece_layout(formulation, degrees)
    counts = {part: segments * (piece[part].stop - piece[part].start) for part in ("states", "controls")}
    layout = Layout(breaks=segments + 1, **counts)
    curve, cost = ca.MX.sym("curve", layout.size), ca.MX.sym("cost")
    request, sizes = kernels["survey"].mx_in()[2:]
    breaks, states, controls = layout.split(curve).values()
    first, last = states[:n], states[-n:]
    points = (ca.reshape(part, -1, segments) for part in (states, controls))
    pieces = ca.horzsplit(ca.vertcat(breaks[:-1].T, breaks[1:].T, *points))

    constants, allowances = kernels["survey"](breaks[-1], first, request, sizes)
    obstacles, rows = request[formulation.request["obstacles"]], allowances.numel()
    worst, followed = ca.MX(ca.DM([ca.inf] * rows + [0] * rows)), ca.vertcat(first, ca.MX.zeros(3 * n + 1))
    window = ceil(segments / WINDOWS)
    for index, segment in enumerate(pieces):
        worst = kernels["prove"](worst, segment, constants, obstacles, allowances) if rows else worst
        followed = kernels["follow"](followed, segment, constants, (index + 1) % window == 0)
    outputs = kernels["verdict"](worst, allowances, followed, last, cost, constants, request, sizes)
    return ca.Function("certify", [curve, cost, request, sizes], outputs)


def _request_and_sizes(formulation: Formulation) -> tuple[ca.SX, ca.SX]:
    return ca.SX.sym("request", formulation.request.size), ca.SX.sym("sizes", tol.size_layout(formulation).size)


def _survey(formulation: Formulation) -> ca.Function:
    """(duration, first state, request, sizes) -> the plan's constants, and the allowance of each margin on its path."""
    duration, first = ca.SX.sym("duration"), ca.SX.sym("first", len(formulation.states))
    request, sizes = _request_and_sizes(formulation)
    parts, size = formulation.request.split(request), tol.size_layout(formulation).split(sizes)
    excess = ca.fmin(ca.fmax(-margins_at(formulation, request, "start"), 0), tol.START_EXCESS * size["path"])
    clearance = ca.repmat(tol.in_units(tol.LIMIT_TOLERANCE, size["position"]), formulation.slots, 1)
    allowances = ca.vertcat(tol.in_units(tol.LIMIT_TOLERANCE, size["path"]) + excess, clearance)
    constants = ca.vertcat(duration, first, parts["goal"], parts["parameters"])
    return kernel("survey", [duration, first, request, sizes], [constants, allowances])


def _follow(formulation: Formulation, degrees: tuple[int, int]) -> ca.Function:
    """Simulate one segment's controls open loop.

    Carries the simulated state; each entry's worst drift, the time of that, and its excursion; and the cost.
    """
    n = len(formulation.states)
    x, drift, moment, excursion = (ca.SX.sym(name, n) for name in ("x", "drift", "moment", "excursion"))
    cost, rejoin, constants = ca.SX.sym("cost"), ca.SX.sym("rejoin"), ca.SX.sym("c", formulation.constants.size)
    _, start, _, p = formulation.constants.split(constants).values()
    piece = ca.SX.sym("piece", piece_layout(formulation, degrees).size)
    curves = split_piece(formulation, degrees, piece)

    def at(fraction: float) -> list[ca.SX]:
        return [curve @ bernstein.sampling(curve.size2() - 1, np.array([fraction])) for curve in curves]

    def rate(step: int, fraction: float, value: ca.SX) -> ca.SX:
        t, _, u = at((step + fraction) / SUBSTEPS)
        return ca.vertcat(
            formulation.dynamics(t, value[:n], u, p), formulation.running_cost(t, value[:n], u, constants)
        )

    value, gap, seconds = ca.vertcat(x, cost), ca.fabs(x - at(0)[1]), curves[0][1] - curves[0][0]
    for step in range(SUBSTEPS):
        value = rk4(partial(rate, step), value, seconds / SUBSTEPS)
        gap = ca.fmax(gap, ca.fabs(value[:n] - at((step + 1) / SUBSTEPS)[1]))
    # A NaN anywhere, or time that runs backwards, reaches the cost as NaN, where no comparison can hide it.
    sound = ca.logic_and(ca.fabs(ca.sum1(value) + ca.sum1(piece)) < ca.inf, seconds >= 0)
    end, planned, _ = at(1)
    carried = ca.vertcat(
        ca.if_else(rejoin, planned, value[:n]),
        ca.fmax(drift, gap),
        ca.if_else(gap > drift, end, moment),
        ca.fmax(excursion, ca.fabs(planned - start)),
        ca.if_else(sound, value[n], np.nan),
    )
    return kernel("follow", [ca.vertcat(x, drift, moment, excursion, cost), piece, constants, rejoin], [carried])


def _verdict(formulation: Formulation) -> ca.Function:
    n, rows = len(formulation.states), len(formulation.path) + formulation.slots
    worst, allowances = ca.SX.sym("worst", rows, 2), ca.SX.sym("allowances", rows)
    followed, last, stated = ca.SX.sym("followed", 4 * n + 1), ca.SX.sym("last", n), ca.SX.sym("stated")
    constants, (request, sizes) = ca.SX.sym("constants", formulation.constants.size), _request_and_sizes(formulation)
    parts, size = formulation.request.split(request), tol.size_layout(formulation).split(sizes)
    duration, first, _, _ = formulation.constants.split(constants).values()
    _, drift, moment, excursion, running = ca.vertsplit(followed, n)

    def checks(margins: ca.SX, time: ca.SX, allowance: ca.SX) -> ca.SX:
        return ca.horzcat(*(column + ca.SX.zeros(margins.shape) for column in (margins, time, allowance)))

    near = tol.in_units(tol.END_TOLERANCE, size["states"])
    cost, fixed = running + formulation.end_cost(last, constants), formulation.fixed_duration
    # The curve's own motion bounds its drift too, so that no error in the scales can loosen the check.
    own = ca.fmax(tol.DRIFT_OF_EXCURSION * excursion, tol.END_TOLERANCE)
    table = ca.vertcat(
        ca.horzcat(worst, allowances),
        checks(ca.if_else(parts["started"], -ca.fabs(first - parts["start"]), ca.inf), 0, near),
        checks(ca.if_else(parts["wanted"], -ca.fabs(goal_gaps(formulation, last, request)), ca.inf), duration, near),
        *(
            checks(margins, duration, allowance)
            for margins, allowance in end_checks(formulation, last, constants, sizes)
        ),
        checks(-drift, moment, formulation.drift or ca.fmin(size["drift"], own)),
        checks(
            -ca.fabs(cost - stated),
            duration,
            tol.COST_TOLERANCE * ca.fabs(cost) + tol.in_units(tol.LIMIT_TOLERANCE, size["cost"]),
        ),
        checks(-ca.fabs(duration - fixed) if fixed else ca.SX(ca.inf), duration, 1e-9 * duration),
    )
    inputs = [ca.vec(worst), allowances, followed, last, stated, constants, request, sizes]
    return kernel("verdict", inputs, [ca.logic_all(table[:, 0] >= -table[:, 2]), ca.vec(table)])


def end_checks(formulation: Formulation, last: ca.SX, constants: ca.SX, sizes: ca.SX) -> list[tuple[ca.SX, ca.SX]]:
    """The margins and allowances of the inequalities at the ends, then of the equalities."""
    size = tol.size_layout(formulation).split(sizes)
    over, apart = (
        each.function(last, constants) for each in (formulation.end_inequalities, formulation.end_equalities)
    )
    return [
        (over, tol.in_units(tol.LIMIT_TOLERANCE, size["end_inequalities"])),
        (-ca.fabs(apart), tol.in_units(tol.END_TOLERANCE, size["end_equalities"])),
    ]
