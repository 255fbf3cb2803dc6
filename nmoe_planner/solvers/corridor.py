"""Shooting between walls: a problem as a local planner solves it, whatever the number of obstacles.

Each stage has its own few half-planes for each of the body's discs, which may move. They take the place of the
obstacle slots. The goal's position becomes a pull on the end, so that a plan may stop short of it. Two more
controls a stage make the walls elastic, so that every request has a solution, which the certificate then judges:
`room` is clearance beyond the walls, of which more is wanted at speed, and `breach` is a dear shortfall.
"""

from dataclasses import replace
from typing import Any

import casadi as ca

from nmoe_planner.codegen import Layout, kernel
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.body import Body, disc_centers
from nmoe_planner.ocp.variables import Variable
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.shooting import Shooting

WALLS = 4  # for each disc in each stage
ROOM_WEIGHT = 4.0  # what a second at top speed with no room costs, in seconds
ROOM_AT_REST = 0.35  # of the room that is wanted at top speed
SOFTNESS = 0.2  # metres from the target, within which its pull fades


def wall_layout(dimension: int) -> Layout:
    """A centre c is on the right side at time t if normal . c >= offset + rate t."""
    return Layout(normal=dimension, offset=1, rate=1)


class Corridor(Shooting):
    """Its solutions lie on `grid`. Its requests are the problem's, then an `aim`, then every stage's walls."""

    def __init__(self, formulation: Formulation, body: Body) -> None:
        self._centers, self._discs = disc_centers(formulation, body), body.discs
        self.aim = Layout(
            target=formulation.dimension,
            pull=1,  # cost of each metre between the end and the target
            breach=1,  # cost of each metre of breach, in each stage
            room=1,  # metres wanted at top speed
            haste=1,  # the share of the cost of time that is kept: less makes the motion gentler
            briefest=1,  # seconds, below which a duration costs more than it saves
            offsets=self._centers.numel_in(2),
        )
        self._walls = self._discs * WALLS * wall_layout(formulation.dimension).size
        super().__init__(formulation)
        self.controls += 2
        elastic = replace(formulation, controls=(*formulation.controls, Variable("room"), Variable("breach")))
        self.grid = Grid(elastic, formulation.knots)

    def unpack(self, grid: Grid, data: Any) -> tuple[Any, Any]:
        shared, aim, walls = ca.vertsplit(data, [0, self.data.size, self.data.size + self.aim.size, data.numel()])
        return shared, ca.vertcat(self.spans(grid), ca.repmat(aim, 1, grid.stages), ca.reshape(walls, -1, grid.stages))

    def weights(self, data: Any) -> tuple[Any, Any]:
        states, controls = super().weights(data)
        metre = self.sizes.split(self.data.split(data)["inverse"])["position"]
        return states, ca.vertcat(controls, metre, metre)

    def pose(self, grid: Grid) -> ca.Function:
        """As for any shooting. The guess's room and breach are replaced by those that its walls leave."""
        size = self.formulation.request.size
        guess, _, sizes, margin = (plain := super().pose(grid)).mx_in()
        request = ca.MX.sym("request", size + self.aim.size + grid.stages * self._walls)
        posed, shared = plain(guess, request[:size], sizes, margin)
        data, (duration, states, controls) = ca.vertcat(shared, request[size:]), grid.split(posed)
        p = request[self.formulation.request["parameters"]]
        elastic = self._fit().map(grid.stages)(states[:, :-1], states[:, 1:], duration, p, self.unpack(grid, data)[1])
        posed = ca.veccat(duration, states, ca.vertcat(controls[:-2, :], elastic))
        return ca.Function("pose_in_corridor", [guess, request, sizes, margin], [posed, data])

    def _span(self) -> tuple[ca.SX, dict[str, ca.SX]]:
        span = ca.SX.sym("span", 4 + self.aim.size + self._walls)
        return span, self.aim.split(span[4 : 4 + self.aim.size])

    def _gaps(self, ends: list[ca.SX], duration: ca.SX, p: ca.SX, span: ca.SX) -> ca.SX:
        """How far each disc is from each of its walls, at both ends of a stage."""
        layout, offsets = wall_layout(self.formulation.dimension), span[4:][self.aim["offsets"]]
        walls, gaps = ca.vertsplit(span[-self._walls :], layout.size), []
        for x, share in zip(ends, (span[0], span[0] + span[1]), strict=True):
            centers = self._centers(x, p, offsets)
            for index, wall in enumerate(walls):
                normal, offset, rate = layout.split(wall).values()
                gaps.append(ca.dot(normal, centers[:, index // WALLS]) - offset - rate * (share * duration))
        return ca.vertcat(*gaps)

    def _fit(self) -> ca.Function:
        x, after, duration = ca.SX.sym("x", self.states), ca.SX.sym("after", self.states), ca.SX.sym("duration")
        p, (span, aim) = ca.SX.sym("p", len(self.formulation.parameters)), self._span()
        least = ca.mmin(self._gaps([x, after], duration, p, span))
        elastic = ca.vertcat(ca.fmin(ca.fmax(least, 0), aim["room"] * ROOM_AT_REST), ca.fmax(-least, 0))
        return kernel("fit_elastic", [x, after, duration, p, span], [elastic])

    def _stage(self) -> ca.Function:
        formulation, n, plain = self.formulation, self.states, super()._stage()
        (z, u, _, data), (span, aim) = plain.sx_in(), self._span()
        room, breach = ca.SX.sym("room"), ca.SX.sym("breach")
        after, cost, rows = plain(z, u, span[:4], data)
        request, inverse, _ = self._read(z, data)
        p, duration = request["parameters"], self.duration(z)
        assert formulation.position and formulation.pace

        x = ca.SX.sym("x", n)
        velocity = ca.jtimes(formulation.position(x, p), x, formulation.dynamics(span[0] * duration, x, u, p))
        fast = ca.substitute(ca.sumsqr(velocity / formulation.pace(p)[0]), x, z[:n])
        cramped = ROOM_WEIGHT * (ROOM_AT_REST + (1 - ROOM_AT_REST) * fast - room / aim["room"]) ** 2
        timing = aim["haste"] * aim["briefest"] ** 2 / duration - (1 - aim["haste"]) * duration
        miss = ca.sqrt(ca.sumsqr(formulation.position(after[:n], p) - aim["target"]) + SOFTNESS**2) - SOFTNESS
        added = span[1] * (duration * cramped + timing) + aim["breach"] * breach + span[3] * aim["pull"] * miss
        walls = ca.vertcat(self._gaps([z[:n], after[:n]], duration, p, span) - room + breach, room, breach)
        outputs = [after, cost + added * inverse["cost"], ca.vertcat(rows, walls * inverse["position"])]
        return kernel("stage_in_corridor", [z, ca.vertcat(u, room, breach), span, data], outputs)
