"""Composite Bernstein collocation (MacLin and others): a second transcription of any problem, solved by IPOPT.

The unknowns are the control points of the states and the controls on each segment, and the duration. Neighbouring
segments share their end point. Where the controls are just the states' rates, the problem is one of the calculus of
variations (their Problem 4): the controls are the states' derivative, and there are no dynamics to impose. Any other
is their Problem 5. Constraints hold on their own control points, and so at every instant.
"""

from dataclasses import dataclass
from math import inf
from numbers import Real

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp import tolerances as tol
from nmoe_planner.ocp.margins import goal_gaps, margins_at, slots, squared_distances
from nmoe_planner.solvers.ipopt import LEAST_DURATION
from nmoe_planner.solvers.newton import CONVERGED, FAILED
from nmoe_planner.solvers.shooting import control_points
from nmoe_planner.trajectory import Trajectory, bernstein

MAX_SEGMENTS, MAX_DEGREE = 200, 10
RULES = ("gauss", "control points")
KNOT_FREEDOM = 3.0  # a free segment stays within this factor of its share of the duration
OPTIONS = {
    "print_level": 0,
    "sb": "yes",
    "tol": 1e-8,
    "constr_viol_tol": 1e-8,
    "bound_relax_factor": 0,
    "mu_init": 1e-3,
}
MAX_ITERATIONS = 1000
SLACK = 0.01  # of the certificate's tolerance: room for an end that lies on a limit


@dataclass(frozen=True)
class Collocation:
    """The `rule` says where dynamics and cost are evaluated.

    "control points" is the paper's, whose error falls with the square of a segment's length. "gauss" takes the
    curve's values at the Gauss points, and is far more accurate. The dynamics may be missed there by `relaxation`,
    the paper's delta, in scales of the state per typical duration.
    """

    segments: int = 8
    degree: int = 4
    free_knots: bool = False
    rule: str = "gauss"
    relaxation: float = 0.0

    def __post_init__(self) -> None:
        whole_number("segments", self.segments, 1, MAX_SEGMENTS)
        whole_number("degree", self.degree, 1, MAX_DEGREE)
        if self.rule not in RULES:
            raise ValueError(f"rule must be {' or '.join(map(repr, RULES))}, not {self.rule!r}")
        if not isinstance(self.relaxation, Real) or not 0 <= self.relaxation < inf:
            raise ValueError(f"relaxation must be a number, zero or more, not {self.relaxation!r}")


def is_variational(formulation: Formulation) -> bool:
    t, x, u, p = formulation.dynamics.sx_in()
    return x.shape == u.shape and ca.is_equal(formulation.dynamics(t, x, u, p), u)


def collocate(
    formulation: Formulation, scheme: Collocation, guess: Trajectory, request: Array, sizes: Array
) -> tuple[Trajectory, Array]:
    """The local optimum near a guess, and a report as the refiner gives it."""
    degree, count, n = scheme.degree, scheme.segments, len(formulation.states)
    parts, size = formulation.request.split(ca.DM(request)), tol.size_layout(formulation).split(ca.DM(sizes))
    segment, shares = (
        _segment(formulation, scheme, request, size),
        np.diff(np.linspace(0, 1, count + 1) ** formulation.grading),
    )
    breaks, program = guess.duration * np.append(0, np.cumsum(shares)), _Program()

    # A curve lies near its control points, so the guess's values will do for them.
    times = np.interp(np.arange(count * degree + 1) / degree, range(count + 1), breaks)
    states = program.unknown(guess.state(times).T, size["states"])
    free = segment.size2_in(3)
    times = np.interp((np.arange(count * free) + 0.5) / max(free, 1), range(count + 1), breaks)
    controls = program.unknown(guess.control(times).T, size["controls"])
    duration = formulation.fixed_duration or program.unknown(guess.duration, guess.duration, least=LEAST_DURATION)
    lengths = ca.MX(ca.DM(shares).T)
    if scheme.free_knots:
        lengths = program.unknown(shares[None], ca.DM(shares).T, 1 / KNOT_FREEDOM, KNOT_FREEDOM)
        program.require(ca.sum2(lengths) - 1, 0, 0)
    knots = duration * ca.horzcat(0, ca.cumsum(lengths, 1))

    first, last = states[:, 0], states[:, -1]
    constants = ca.vertcat(duration, first, parts["goal"], parts["parameters"])
    points = states[:, (degree * np.arange(count)[:, None] + np.arange(degree + 1)).ravel().tolist()]
    costs, defects, rows, controls = segment.map(count)(knots[:, :-1], duration * lengths, points, controls, constants)
    program.require(defects, -scheme.relaxation, scheme.relaxation)
    program.require(rows, 0, inf)
    guessed_end = ca.SX(guess.state(guess.duration))  # the goal is wound as often as the guess winds
    target = ca.evalf(guessed_end - goal_gaps(formulation, guessed_end, ca.SX(request)))
    for gaps, mask in ((first - parts["start"], "started"), (last - target, "wanted")):
        program.require((gaps / size["states"])[np.flatnonzero(request[formulation.request[mask]]).tolist(), :], 0, 0)
    if not request[formulation.request["started"]].all():  # the segments constrain every point but the first
        program.require(formulation.path.function(0, first, controls[:, 0], constants) / size["path"], 0, inf)
    for name, most in (("end_inequalities", inf), ("end_equalities", 0)):
        program.require(getattr(formulation, name).function(last, constants) / size[name], 0, most)

    cost = ca.sum2(costs) + formulation.end_cost(last, constants)
    (knots, points, controls, cost), stats = program.solve(cost / size["cost"], [knots, points, controls, cost])
    report = np.array([CONVERGED if stats["success"] else FAILED, stats["iter_count"], cost.item(), 0])
    if not all(np.isfinite(each).all() for each in (knots, points, controls)):
        return guess, np.array([FAILED, stats["iter_count"], inf, inf])
    return Trajectory(knots[0], points.T.reshape(count, -1, n), controls.T.reshape(count, -1, len(controls))), report


def _segment(formulation: Formulation, scheme: Collocation, request: Array, size: dict[str, ca.DM]) -> ca.Function:
    """(time, seconds, state points, free control points, constants) -> cost, defects, margins, control points."""
    degree, gauss, variational = scheme.degree, scheme.rule == "gauss", is_variational(formulation)
    begin, seconds, constants = ca.SX.sym("begin"), ca.SX.sym("seconds"), ca.SX.sym("c", formulation.constants.size)
    states = ca.SX.sym("x", len(formulation.states), degree + 1)
    free = ca.SX.sym("u", len(formulation.controls), 0 if variational else degree + (not gauss))
    rates = degree * ca.diff(states, 1, 1) / seconds  # equations 15 and 16
    time, controls = ca.horzcat(begin, begin + seconds), rates if variational else free
    roots, weights = np.polynomial.legendre.leggauss(degree)

    def nodes(points: ca.SX) -> ca.SX:
        if gauss:
            return points @ bernstein.sampling(points.size2() - 1, (roots + 1) / 2)
        return ca.vertcat(*(bernstein.elevate(row, degree) for row in ca.vertsplit(points)))  # equation 20

    along, p = [nodes(each) for each in (time, states, controls)], formulation.constants.split(constants)["parameters"]
    weights = weights / 2 if gauss else np.full(degree + 1, 1 / (degree + 1))  # equation 18
    cost = seconds * formulation.running_cost(*along, constants) @ ca.DM(weights)
    defects = ca.SX(0, 1) if variational else (nodes(rates) - formulation.dynamics(*along, p)) / size["states"]

    # Where the start is at or just over a limit, the plan need only get no worse.
    floors = ca.evalf(ca.fmin(margins_at(formulation, ca.SX(request), "start"), 0))
    floors -= SLACK * tol.in_units(tol.LIMIT_TOLERANCE, size["path"])
    later = ca.veccat(free, states[:, 1:])
    path = control_points(formulation.path.function, [time, states, controls, constants], later)
    rows = [(points - floors[index]) / size["path"][index] for index, points in enumerate(path)]
    obstacles = ca.SX(request[formulation.request["obstacles"]])
    distances = control_points(squared_distances(formulation), [time, states, p, obstacles], later)
    for squares, (_, _, radius, used) in zip(distances, slots(formulation, obstacles), strict=True):
        rows += [(squares - radius**2) / size["position"] ** 2] if used.is_one() else []
    outputs = [cost, ca.vec(defects) * size["duration"], ca.vertcat(ca.SX(0, 1), *rows), controls]
    return ca.Function("segment", [begin, seconds, states, free, constants], outputs, {"cse": True})


class _Program:
    """A nonlinear program, collected piece by piece."""

    def __init__(self) -> None:
        self._parts: dict[str, list] = {name: [] for name in ("x", "x0", "lbx", "ubx", "g", "lbg", "ubg")}

    def _add(self, **columns: ca.MX | ca.DM) -> None:
        for name, column in columns.items():
            self._parts[name].append(ca.vec(column))

    def unknown(self, guess: Array | float, scale: ca.DM | float, least: float = -inf, most: float = inf) -> ca.MX:
        """Unknowns in the shape of their guess. The bounds are in units of the scale."""
        symbol = ca.MX.sym("x", *np.atleast_2d(guess).shape)
        if symbol.is_empty():
            return symbol
        ones = ca.DM.ones(symbol.shape)
        self._add(x=symbol, x0=ca.DM(guess) / scale, lbx=least * ones, ubx=most * ones)
        return symbol * scale

    def require(self, values: ca.MX, least: float, most: float) -> None:
        self._add(g=values, lbg=least * ca.DM.ones(values.shape), ubg=most * ca.DM.ones(values.shape))

    def solve(self, cost: ca.MX, wanted: list[ca.MX]) -> tuple[list[Array], dict]:
        """The wanted expressions at the optimum, and IPOPT's statistics."""
        parts = {name: ca.vertcat(*columns) for name, columns in self._parts.items()}
        options = {"print_time": False, "show_eval_warnings": False, "ipopt": OPTIONS | {"max_iter": MAX_ITERATIONS}}
        unknowns = parts.pop("x")
        solver = ca.nlpsol("collocation", "ipopt", {"x": unknowns, "f": cost, "g": ca.densify(parts.pop("g"))}, options)
        values = ca.Function("read", [unknowns], wanted).call([solver(**parts)["x"]])
        return [value.full() for value in values], solver.stats()
