"""The clearance of many obstacles at once from a Planner's trajectory, or from the line between a request's ends."""

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.body import Body, disc_centers
from nmoe_planner.planning.clearance import DEGREE, Clearance, Keep, sweeper
from nmoe_planner.solvers.grid import STATE_DEGREE
from nmoe_planner.trajectory import Trajectory

POINT = Keep(radius=0, margin=0, hedge=0)


class Bulk:
    """Not thread-safe."""

    def __init__(self, formulation: Formulation) -> None:
        centers, self._formulation = disc_centers(formulation, Body.round(0)), formulation
        self._position, self._segment = Binding(centers), Binding(sweeper(centers, STATE_DEGREE))
        self._clearance = Clearance(formulation.dimension)

    def from_line(self, request: Array, table: Array) -> Array:
        """A lower bound on each one's distance from the line, as it is at the start."""
        start, goal, parameters = (request[self._formulation.request[part]] for part in ("start", "goal", "parameters"))
        first, last = (self._position(end, parameters)[0] for end in (start, goal))
        line = np.concatenate([[0, 0], np.linspace(first, last, DEGREE + 1).ravel(), [0]])
        return self._clearance(line[None, None], table, POINT)[0]

    def along(self, trajectory: Trajectory, parameters: Array, table: Array) -> tuple[Array, Array]:
        """A lower bound on each one's clearance, and about when it is reached."""
        bounds, sectors = self._clearance(self._sweep(trajectory, parameters), table, POINT)
        segments = np.minimum(sectors.astype(int) >> self._formulation.dimension, len(trajectory.breaks) - 2)
        return bounds, (trajectory.breaks[segments] + trajectory.breaks[segments + 1]) / 2

    def clears(self, trajectory: Trajectory, parameters: Array, table: Array, since: float) -> bool:
        return self._clearance.keeps(self._sweep(trajectory, parameters), since, table, POINT)

    def _sweep(self, trajectory: Trajectory, parameters: Array) -> Array:
        segments = enumerate(trajectory.state_points)
        return np.array([[self._segment(trajectory.breaks[k : k + 2], x.ravel(), parameters)[0] for k, x in segments]])
