"""The exported tracker: Python's control law and Riccati step, reading a plan as it lies in C."""

import casadi as ca
import numpy as np

from nmoe_planner.codegen import Layout, kernel
from nmoe_planner.control import Tracker
from nmoe_planner.control.kernels import SAMPLES, tracking_functions
from nmoe_planner.control.regulator import LEAST_WEIGHT
from nmoe_planner.control.rest import DESIGN_TICKS
from nmoe_planner.control.tracker import LAST_CHANCE, LEAST_STEPS, STEPS_PER_SEGMENT
from nmoe_planner.exporting.planning import FREE, course_layout
from nmoe_planner.exporting.resting import controllable, equilibrium, linearizer, regulator
from nmoe_planner.ocp.angles import difference
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.solvers.grid import STATE_DEGREE, Grid
from nmoe_planner.trajectory.bernstein import symbolic_basis


def sampler(grid: Grid) -> ca.Function:
    """(course, time) -> state, control. Before the plan and after it, both hold their end values."""
    course, time = ca.SX.sym("course", course_layout(grid).size), ca.SX.sym("time")
    breaks, states, controls = grid.curve_layout.split(course[course_layout(grid)["curve"]]).values()
    now = ca.fmin(ca.fmax(time, 0), breaks[-1])
    begun = ca.vertcat(1, breaks[1:-1, :] <= now, 0)
    chosen = begun[:-1] - begun[1:]  # 1 for the segment in force
    begin, length = ca.dot(chosen, breaks[:-1]), ca.dot(chosen, breaks[1:] - breaks[:-1])
    points = ca.reshape(ca.reshape(states, -1, grid.stages) @ chosen, -1, STATE_DEGREE + 1)
    state = points @ symbolic_basis(STATE_DEGREE, (now - begin) / (length + (length == 0)))
    return kernel("run_sampler", [course, time], [state, ca.reshape(controls, -1, grid.stages) @ chosen])


class ExportedTracker:
    """The C runs `finish` once for a plan, `step_back` for each of its gains, and `command` at each tick."""

    def __init__(self, tracker: Tracker, grid: Grid) -> None:
        self._formulation, self._grid, self._period = tracker.formulation, grid, tracker.period
        self._kernels = {function.name(): function for function in tracking_functions(tracker.formulation)}
        self._scales, self._n = estimate_scales(tracker.formulation), len(tracker.formulation.states)
        errors, efforts = np.split(self._scales.spread, [self._n])
        self._q = tracker.state_weights * np.outer(errors, errors)
        self._r = tracker.control_weights * np.outer(efforts, efforts)
        self._course, self._shortest = course_layout(grid), DESIGN_TICKS * tracker.period
        self.most_steps = max(LEAST_STEPS, STEPS_PER_SEGMENT * grid.stages)
        self.ending = Layout(steps=1, point=len(self._scales.spread), limits=2 * len(efforts))

    def functions(self) -> list[ca.Function]:
        return [self._finish(), self._step_back(), self._command()]

    def _constants(self, seconds: ca.MX, parameters: ca.MX, q: np.ndarray) -> ca.MX:
        return ca.vertcat(seconds, parameters, self._scales.spread, q.ravel(), self._r.ravel())

    def _finish(self) -> ca.Function:
        """course -> its ending, the gain that keeps that, and the cost to go there."""
        n, scales, kernels = self._n, self._scales, self._kernels
        course = ca.MX.sym("course", self._course.size)
        duration, curve, goal, parameters = (
            course[self._course[part]] for part in ("duration", "curve", "goal", "parameters")
        )
        end = curve[self._grid.curve_layout["states"]][-n:]
        target = end + difference(self._formulation, ca.if_else(goal == FREE, end, goal), end)
        point = equilibrium(self._formulation, kernels, scales)(target, duration, parameters)

        slopes = linearizer(kernels, scales)(duration, point, parameters)[1]
        reached = controllable(n, point.numel() - n)(ca.densify(slopes))
        seen = self._q + LEAST_WEIGHT * max(self._q.max(), self._r.max()) * np.eye(n)
        constants = self._constants(self._shortest, parameters, seen)
        cost, gain = regulator(kernels["riccati_step"], n)(reached, constants, ca.vertcat(duration, point))
        spread, unreached = ca.DM(scales.spread[:n]), ca.DM.eye(n) - reached
        gain = (reached @ (ca.reshape(gain, n, -1) * spread)) / spread
        cost += ca.vec(scales.duration * LAST_CHANCE * unreached @ self._q @ unreached)

        steps = ca.fmax(1, ca.fmin(ca.floor(duration / self._shortest), self.most_steps))
        ending = self.ending.join(steps=steps, point=point, limits=ca.vertcat(*kernels["limits"](parameters)))
        return ca.Function("run_finish", [course], [ending, ca.vec(gain), cost])

    def _step_back(self) -> ca.Function:
        """(course, steps, index, the cost to go after that step) -> the cost to go before it, and its gain."""
        course, later = ca.MX.sym("course", self._course.size), ca.MX.sym("later", self._n**2)
        steps, index = ca.MX.sym("steps"), ca.MX.sym("index")
        seconds = course[self._course["duration"]] / steps
        middle = index * seconds + seconds / 2
        constants = self._constants(ca.fmax(seconds, self._shortest), course[self._course["parameters"]], self._q)
        outputs = self._kernels["riccati_step"](
            later, constants, ca.vertcat(middle, *sampler(self._grid)(course, middle))
        )
        return ca.Function("run_step_back", [course, steps, index, later], outputs)

    def _command(self) -> ca.Function:
        """(course, ending, gain, time, state) -> control, reference.

        The feed-forward is the mean of the held controls over the period ahead, with the trim after the end.
        """
        grid, n, period = self._grid, self._n, self._period
        time, state, _, gain, _ = self._kernels["law"].sx_in()
        course, ending = ca.SX.sym("course", self._course.size), ca.SX.sym("ending", self.ending.size)
        _, point, limits = self.ending.split(ending).values()
        breaks, _, controls = grid.curve_layout.split(course[self._course["curve"]]).values()
        edges = ca.vertcat(ca.fmin(ca.fmax((breaks - time) / period, 0), 1), 1)
        feedforward = ca.horzcat(ca.reshape(controls, -1, grid.stages), point[n:]) @ ca.diff(edges)
        reference = ca.if_else(time < breaks[-1], sampler(grid)(course, time)[0], point[:n])
        piece = ca.vertcat(0, 1, *[reference, feedforward] * SAMPLES)
        outputs = self._kernels["law"](0, state, piece, gain, limits)
        return kernel("run_law", [course, ending, gain, time, state], outputs)
