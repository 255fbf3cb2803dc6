"""Direct multiple shooting, one stage at a time. Every solver works from these functions.

    minimise sum_k cost(z_k, u_k) + end cost(z_N)
    with     z_{k+1} = rk4(z_k, u_k),  rows(z_k, u_k) >= 0,  end rows(z_N) >= 0,  end gaps(z_N) = 0

z is the state followed by the carried unknowns, which are constant over the plan: the duration if it is free,
and the entries of the start that are. Carrying them keeps the Newton system block tridiagonal. The rows are the
Bernstein control points of each constraint over the stage, so that it holds between the knots too. Costs, rows
and gaps are divided by their sizes; variables keep their units.
"""

from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.codegen import Layout, kernel
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.margins import goal_gaps, margins_at, slots, squared_distances
from nmoe_planner.ocp.tolerances import LIMIT_TOLERANCE, in_units, size_layout
from nmoe_planner.solvers.grid import Grid, held_stage, segment_points
from nmoe_planner.trajectory import bernstein, enclosure

MARGIN = 1e-4  # of a constraint's size: how far inside it the inner stages stay, to absorb the solver's error
LEAST_RADIUS = 0.01  # of the position's size: smaller obstacles are scaled as if they were this large


class Shooting:
    def __init__(self, formulation: Formulation) -> None:
        self.formulation = formulation
        self.timed = formulation.fixed_duration is None
        self.free_starts = [index for index, state in enumerate(formulation.states) if state.start is None]
        self.states, self.controls = len(formulation.states), len(formulation.controls)
        self.carried = self.timed + len(self.free_starts)
        self.sizes = size_layout(formulation)
        bounds = len(formulation.path)
        self.data = Layout(
            request=formulation.request.size,
            target=self.states,  # the goal, wound as often as the guess winds
            inverse=self.sizes.size,
            floors=2 * (bounds + 1),  # of each constraint and of obstacles, in the outer stages and in the inner
        )
        self.stage = self._stage()  # (z, u, span, data) -> z after, cost, rows
        self.end = self._end()  # (z, data) -> cost, rows, gaps
        self.first = self._first()  # (carried, data) -> z at time zero

    def spans(self, grid: Grid) -> ca.DM:
        """For each stage: its beginning and length as shares of the duration, 1 if it is inner, and 1 if it is last."""
        inner = np.ones(grid.stages)
        inner[[0, -1]] = 0  # a start or a goal may lie on a limit
        return ca.DM(np.vstack([grid.fractions[:-1], np.diff(grid.fractions), inner, grid.fractions[1:] == 1]))

    def unpack(self, grid: Grid, data: Any) -> tuple[Any, Any]:
        """From what `pose` gives: the data that all stages share, and each stage's own span."""
        return data, self.spans(grid)

    def weights(self, data: Any) -> tuple[Any, Any]:
        """The inverse sizes of z and of u."""
        inverse = self.sizes.split(self.data.split(data)["inverse"])
        return ca.vertcat(inverse["states"], self.carry(inverse["duration"], inverse["states"])), inverse["controls"]

    def margin(self, span: ca.SX, data: ca.SX) -> ca.SX:
        """How far inside its constraints a stage is asked to stay."""
        outer, inner = ca.vertsplit(self.data.split(data)["floors"], len(self.formulation.path) + 1)
        return span[2] * (inner[-1] - outer[-1])

    def carry(self, duration: Any, start: Any) -> Any:
        return ca.vertcat(duration[: self.timed, :], *(start[index] for index in self.free_starts))

    def duration(self, z: Any) -> Any:
        return z[self.states] if self.timed else self.formulation.fixed_duration

    def pose(self, grid: Grid) -> ca.Function:
        """(guess, request, sizes, margin) -> the guess bent to meet the request's ends, and the stages' data."""
        guess, request = ca.MX.sym("guess", grid.layout.size), ca.MX.sym("request", self.formulation.request.size)
        sizes, margin = ca.MX.sym("sizes", self.sizes.size), ca.MX.sym("margin")
        duration, states, controls = grid.split(guess)
        bends, data = self._ends()(states[:, 0], states[:, -1], request, sizes, margin)
        bent = states + bends @ ca.DM(np.vstack([1 - grid.fractions, grid.fractions]))
        posed = ca.veccat(duration if self.timed else self.formulation.fixed_duration, bent, controls)
        return ca.Function("pose", [guess, request, sizes, margin], [posed, data])

    def _ends(self) -> ca.Function:
        formulation = self.formulation
        first, last = ca.SX.sym("first", self.states), ca.SX.sym("last", self.states)
        request, sizes = ca.SX.sym("request", formulation.request.size), ca.SX.sym("sizes", self.sizes.size)
        margin, parts, size = ca.SX.sym("margin"), formulation.request.split(request), self.sizes.split(sizes)
        lead = parts["started"] * (parts["start"] - first)
        turns = ca.DM([state.wraps for state in formulation.states]) * 2 * ca.pi * ca.floor(lead / (2 * ca.pi) + 0.5)
        gaps = goal_gaps(formulation, last + turns, request)
        # Where the start is at or just over a limit, the plan need only get no worse.
        scale = ca.vertcat(size["path"], size["position"])
        at_start = ca.vertcat(margins_at(formulation, request, "start"), ca.inf) / scale
        # Neither end can pin a constraint that has no state in it, so that keeps its margin in the outer stages too.
        stateless = np.append(
            ~np.isin(range(len(formulation.path)), formulation.path.function.jac_sparsity(0, 1).row()), 0
        )
        insides = margin * ca.DM(stateless), margin
        floors = [ca.fmin(inside, at_start) - in_units(LIMIT_TOLERANCE, scale) / (2 * scale) for inside in insides]
        data = self.data.join(
            request=request, target=last + turns - gaps, inverse=1 / sizes, floors=ca.vertcat(*floors)
        )
        return kernel("ends", [first, last, request, sizes, margin], [ca.horzcat(lead, turns - gaps), data])

    def _read(self, z: ca.SX, data: ca.SX) -> tuple[dict[str, ca.SX], dict[str, ca.SX], ca.SX]:
        """The request's parts, the inverse sizes, and the formulation's constants."""
        parts = self.data.split(data)
        request = self.formulation.request.split(parts["request"])
        start = ca.SX(request["start"])
        for place, index in enumerate(self.free_starts):
            start[index] = z[self.states + self.timed + place]
        constants = ca.vertcat(self.duration(z), start, request["goal"], request["parameters"])
        return request, self.sizes.split(parts["inverse"]), constants

    def _symbols(self) -> tuple[ca.SX, ca.SX]:
        return ca.SX.sym("z", self.states + self.carried), ca.SX.sym("data", self.data.size)

    def _stage(self) -> ca.Function:
        formulation, n = self.formulation, self.states
        (z, data), u, span = self._symbols(), ca.SX.sym("u", self.controls), ca.SX.sym("span", 4)
        request, inverse, constants = self._read(z, data)
        p, begin, seconds = request["parameters"], span[0] * self.duration(z), span[1] * self.duration(z)
        after, cost = held_stage(formulation)(z[:n], u, begin, seconds, constants)
        # The last stage's curve ends on the goal itself. A limit through the goal would else fight the end's gaps.
        pinned = span[3] * request["wanted"]
        arrival = pinned * self.data.split(data)["target"] + (1 - pinned) * after
        curve = [ca.horzcat(begin, begin + seconds), segment_points(formulation)(begin, seconds, z[:n], arrival, u, p)]
        outer, inner = ca.vertsplit(self.data.split(data)["floors"], len(formulation.path) + 1)
        floors = outer + span[2] * (inner - outer)
        rows = [
            points * inverse["path"][index] - floors[index]
            for index, points in enumerate(control_points(formulation.path.function, [*curve, u, constants], u))
        ]
        distances = control_points(squared_distances(formulation), [*curve, p, request["obstacles"]], u)
        for squares, (_, _, radius, used) in zip(distances, slots(formulation, request["obstacles"]), strict=True):
            # Near the surface this is the clearance, over the position's size.
            gain = used * inverse["position"] / (2 * ca.fmax(radius, LEAST_RADIUS / inverse["position"]))
            reach = ca.fmax(radius + floors[-1] / inverse["position"], 0)
            rows.append(gain * (squares - reach**2) + (1 - used))
        outputs = [ca.vertcat(after, z[n:, :]), cost * inverse["cost"], ca.vertcat(ca.SX(0, 1), *rows)]
        return kernel("stage", [z, u, span, data], outputs)

    def _end(self) -> ca.Function:
        formulation, (z, data) = self.formulation, self._symbols()
        (request, inverse, constants), x = self._read(z, data), z[: self.states]
        scale = inverse["end_inequalities"]
        rows = (formulation.end_inequalities.function(x, constants) + in_units(LIMIT_TOLERANCE, 1 / scale) / 2) * scale
        if self.free_starts:  # the stages constrain every knot but the first
            t, states, u, c = formulation.path.function.sx_in()
            margins = formulation.path.function(t, states, u, c)
            at_start = formulation.path.function(0, formulation.constants.split(constants)["start"], 0, constants)
            floors = self.data.split(data)["floors"]
            for row in range(len(formulation.path)):
                if not ca.depends_on(margins[row], u):
                    rows = ca.vertcat(rows, at_start[row] * inverse["path"][row] - floors[row])
        gaps = ca.vertcat(
            request["wanted"] * (x - self.data.split(data)["target"]) * inverse["states"],
            formulation.end_equalities.function(x, constants) * inverse["end_equalities"],
        )
        return kernel("end", [z, data], [formulation.end_cost(x, constants) * inverse["cost"], rows, gaps])

    def _first(self) -> ca.Function:
        carried, data = ca.SX.sym("carried", self.carried), ca.SX.sym("data", self.data.size)
        request = self.formulation.request.split(self.data.split(data)["request"])
        start = ca.SX(request["start"])
        for place, index in enumerate(self.free_starts):
            start[index] = ca.if_else(request["started"][index], start[index], carried[self.timed + place])
        return kernel("first", [carried, data], [ca.vertcat(start, self.carry(carried, start))])


def control_points(function: ca.Function, arguments: list[ca.SX], controls: ca.SX) -> list[ca.SX]:
    """For each output, a column of control points over a stage, given those of the arguments."""
    fitted = _quartic(function, arguments)
    columns = []
    for row, enclosed in enumerate(enclosure.enclose(function, [enclosure.rows(a) for a in arguments])):
        points = enclosed.points if enclosed.exact else fitted[row, :]
        # Without a control in it, the first point is the last of the stage before, or else the start.
        repeats = points.numel() > 1 and not ca.depends_on(points[0], controls)
        columns.append(points[:, repeats:].T)
    return columns


def _quartic(function: ca.Function, arguments: list[ca.SX]) -> ca.SX:
    """Stands in for an output that is no polynomial: the quartic with its middle value, end values and slopes."""
    share = ca.SX.sym("share")
    along = function(*(points @ bernstein.symbolic_basis(points.size2() - 1, share) for points in arguments))
    both = ca.horzcat(along, ca.jacobian(along, share))
    start, middle, end = (ca.substitute(both, share, ca.SX(at)) for at in (0, 0.5, 1))
    first, second, fourth, last = start[:, 0], start[:, 0] + start[:, 1] / 4, end[:, 0] - end[:, 1] / 4, end[:, 0]
    return ca.horzcat(first, second, (16 * middle[:, 0] - first - last - 4 * (second + fourth)) / 6, fourth, last)
