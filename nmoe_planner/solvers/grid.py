"""A shooting solution as one vector, and its exchange with Trajectory."""

from functools import cached_property
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Layout, kernel
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.integration import rk4
from nmoe_planner.trajectory import Trajectory
from nmoe_planner.trajectory.bernstein import hermite_points

STATE_DEGREE, CONTROL_DEGREE = 3, 0


def segment_points(formulation: Formulation) -> ca.Function:
    """(time, seconds, x, x after, u, p) -> the state's control points over one interval of held control."""
    t, x, u, p = formulation.dynamics.sx_in()
    seconds, after = ca.SX.sym("seconds"), ca.SX.sym("after", x.numel())
    slopes = formulation.dynamics(t, x, u, p), formulation.dynamics(t + seconds, after, u, p)
    return kernel("segment_points", [t, seconds, x, after, u, p], [hermite_points(x, after, slopes, seconds)])


def held_stage(formulation: Formulation) -> ca.Function:
    """(x, u, time, seconds, constants) -> the state after one interval of held control, and the interval's cost."""
    (begin, x, u, constants), seconds = formulation.running_cost.sx_in(), ca.SX.sym("seconds")
    n, p = x.numel(), formulation.constants.split(constants)["parameters"]

    def rate(fraction: float, value: ca.SX) -> ca.SX:
        t, state = begin + fraction * seconds, value[:n]
        return ca.vertcat(formulation.dynamics(t, state, u, p), formulation.running_cost(t, state, u, constants))

    after = rk4(rate, ca.vertcat(x, 0), seconds)
    return kernel("held_stage", [x, u, begin, seconds, constants], ca.vertsplit(after, [0, n, n + 1]))


class Grid:
    """The problem's knots. A solution is the duration, the state at each knot and the control held after each."""

    def __init__(self, formulation: Formulation, knots: int) -> None:
        self.formulation, self.knots, self.stages = formulation, knots, knots - 1
        self.fractions = np.linspace(0, 1, knots) ** formulation.grading
        n, m = self._widths = len(formulation.states), len(formulation.controls)
        self.layout = Layout(duration=1, states=n * knots, controls=m * self.stages)
        self.curve_layout = Layout(breaks=knots, states=n * (STATE_DEGREE + 1) * self.stages, controls=m * self.stages)

    def split(self, solution: Any) -> tuple[Any, Any, Any]:
        """A symbolic solution's duration, states and controls, one knot a column."""
        duration, states, controls = self.layout.split(solution).values()
        return duration, ca.reshape(states, -1, self.knots), ca.reshape(controls, -1, self.stages)

    def unpack(self, solutions: Array) -> tuple[Array, Array, Array]:
        """The durations, states and controls of one solution or of rows of them, one knot a row."""
        (n, m), lead = self._widths, solutions.shape[:-1]
        states, controls = solutions[..., self.layout["states"]], solutions[..., self.layout["controls"]]
        return solutions[..., 0], states.reshape(*lead, self.knots, n), controls.reshape(*lead, self.stages, m)

    def sample(self, trajectory: Trajectory) -> Array:
        """The solution that passes through a trajectory at the knots."""
        times = self.fractions * trajectory.duration
        controls = trajectory.control((times[:-1] + times[1:]) / 2)
        return np.concatenate([[trajectory.duration], trajectory.state(times).ravel(), controls.ravel()])

    @cached_property
    def curve(self) -> ca.Function:
        """(solution, p) -> its Hermite interpolant's breakpoints and control points, as `curve_layout`."""
        solution, p = ca.MX.sym("solution", self.layout.size), ca.MX.sym("p", len(self.formulation.parameters))
        duration, states, controls = self.split(solution)
        breaks = duration * ca.DM(self.fractions).T
        points = segment_points(self.formulation).map(self.stages)(
            breaks[:, :-1], duration * ca.DM(np.diff(self.fractions)).T, states[:, :-1], states[:, 1:], controls, p
        )
        return ca.Function("curve", [solution, p], [ca.veccat(breaks, points, controls)])

    def from_curve(self, curve: Array) -> Trajectory:
        breaks, states, controls = (curve[part] for part in self.curve_layout.slices.values())
        n, m = self._widths
        return Trajectory(breaks, states.reshape(self.stages, -1, n), controls.reshape(self.stages, -1, m))

    def trajectory(self, solution: Array, parameters: Array) -> Trajectory:
        return self.from_curve(self.curve(solution, parameters).full().ravel())
