"""Time-varying LQR along a trajectory, then a regulator at its end."""

from __future__ import annotations

from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding
from nmoe_planner.control.arguments import Arguments, read_number
from nmoe_planner.control.kernels import tracking_kernels
from nmoe_planner.control.receding import receding_law
from nmoe_planner.control.reference import moving_pieces, resting_piece
from nmoe_planner.control.rest import DESIGN_TICKS, Rest, RestFinder, Setting
from nmoe_planner.control.scan import Scan
from nmoe_planner.control.weights import TOLERATED_ERROR, read_weights
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.angles import difference
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.planning import Plan
from nmoe_planner.trajectory import Trajectory

SHORTEST_PERIOD = 1e-9  # seconds
STEPS_PER_SEGMENT = 4  # of the Riccati recursion, where the period allows
LEAST_STEPS = 64
RECEDING_STEP = 0.2  # seconds for which a driven robot's gains expect a command to be held, so that they bear delay
LAST_CHANCE = 1.0  # typical durations for which an error that the final regulator cannot remove is charged
SAME_STATE = 0.01  # of a state's scale: an equilibrium this near the goal is the goal's own


@dataclass(frozen=True, eq=False)
class Schedule:
    """What the control law reads. Each piece and each gain applies from its own start to the next one's."""

    piece_starts: list[float]
    pieces: Array
    gain_starts: list[float]
    gains: Array  # (count, controls * states)
    limits: Array  # the lower, then the upper
    stabilizes: bool  # the last gain returns every state to the goal

    def at(self, times: Array) -> tuple[Array, Array]:
        """The piece and the gain in force at each time, from zero on."""
        pieces, gains = (np.searchsorted(each, times, "right") - 1 for each in (self.piece_starts, self.gain_starts))
        return self.pieces[pieces], self.gains[gains]


class Tracker:
    """Feedback that follows a trajectory and then keeps its end, for commands sent every `period` seconds.

    Weights are a vector, a matrix or a mapping by name, in the problem's units. Omitted ones come from the problem's
    scales, and do not depend on its units. One tracker serves one thread.
    """

    def __init__(
        self, problem: Problem, state_weights: Any = None, control_weights: Any = None, period: float = 0.01
    ) -> None:
        if not isinstance(problem, Problem):
            raise ValueError(f"problem must be a Problem, such as planner.problem, not {problem!r:.80}")
        self.problem, self.formulation = problem, problem.formulation
        self.period = read_number("period", period, SHORTEST_PERIOD)
        formulation, n = self.formulation, len(self.formulation.states)
        self._scales = scales = estimate_scales(formulation)
        errors, efforts = scales.spread[:n], scales.spread[n:]
        self.state_weights = read_weights(
            "state_weights", state_weights, formulation.states, (TOLERATED_ERROR * errors) ** -2, definite=False
        )
        self.control_weights = read_weights(
            "control_weights", control_weights, formulation.controls, efforts**-2, definite=True
        )
        self._q, r = self.state_weights * np.outer(errors, errors), self.control_weights * np.outer(efforts, efforts)
        self._constants = np.concatenate([scales.spread, self._q.ravel(), r.ravel()])
        kernels = tracking_kernels(formulation)
        self._law, self.limits = Binding(kernels["law"]), Binding(kernels["limits"])
        self._riccati = Scan(kernels["riccati_step"], chunk=16)
        self._rests = RestFinder(formulation, scales, self._q, r, self.period)
        self._receding = Binding(receding_law(formulation)) if formulation.homing else None
        self.arguments = Arguments(formulation)
        # A first design pays for the imports now, so that no plan waits for them.
        self.hold(scales.center[:n], [np.mean(each.start or 0) for each in formulation.parameters])
        self._schedule: Schedule | None = None

    @property
    def schedule(self) -> Schedule:
        if self._schedule is None:
            raise RuntimeError("the tracker has nothing to track yet: call follow or hold first")
        return self._schedule

    def follow(self, trajectory: Trajectory | Plan, parameters: Any = None, goal: Any = None) -> None:
        """Track a Trajectory or a certified Plan from now on. After an error, the earlier one stays in force.

        Afterwards the tracker keeps the equilibrium nearest to `goal`: a plan's own, or else the trajectory's end.
        """
        self.follow_course(*self.arguments.course(trajectory, parameters, goal))

    def follow_course(self, trajectory: Trajectory, parameters: Array, goal: Array) -> None:
        """`follow`, for what `arguments.course` has already read."""
        n, duration, free = len(goal), trajectory.duration, np.isnan(goal)
        setting, end = self._setting(duration, parameters), trajectory.state_points[-1, -1]
        target = np.where(free, end, end + difference(self.formulation, goal, end))
        rest = self._rests.near(target, setting)
        moved = np.abs(rest.point[:n] - target) > SAME_STATE * self._scales.spread[:n]
        reached = not (moved if free.all() else moved & ~free).any()
        pieces = moving_pieces(trajectory, self.period, rest.point[n:])
        starts, gains = self._gains(trajectory, parameters, rest)
        if not np.isfinite(gains).all() or not np.isfinite(pieces).all():
            raise ValueError("trajectory cannot be tracked: the dynamics overflow along it")
        pieces, gains = np.vstack([pieces, resting_piece(duration, rest.point)]), np.vstack([gains, rest.gain])
        self._adopt(pieces, [*starts, duration], gains, setting, rest.stable and reached)

    def keep_up(self, trajectory: Trajectory, parameters: Array) -> bool:
        """`follow` at almost no cost, for a Driver's plan. With any other it does nothing, and returns False."""
        parts = trajectory.breaks, trajectory.state_points.ravel(), trajectory.control_points.ravel()
        if not self._receding or sum(map(len, parts)) != len(self._receding.inputs[2]):
            return False
        limits = self._setting(0, parameters).limits
        _, _, curve, constants, bounds, period = self._receding.inputs
        np.concatenate(parts, out=curve)
        np.concatenate([[RECEDING_STEP], parameters, self._constants], out=constants)
        bounds[:], period[0], self._active, self._schedule = limits.ravel(), self.period, self._receding, None
        return True

    def hold(self, state: ArrayLike, parameters: Any = None, time: float = 0.0) -> None:
        """Drop any trajectory, and from now on brake to an equilibrium near `state` and stay there.

        `time` matters only to dynamics that depend on it.
        """
        values = self.arguments.requests.vector("state", state)
        setting = self._setting(read_number("time", time), self.arguments.parameters(parameters))
        rest = self._rests.ahead(values, setting)
        self._adopt(resting_piece(0, rest.point), [0.0], rest.gain[None], setting, rest.stable)

    def control(self, time: float, state: ArrayLike) -> Array:
        """The command for the period that begins `time` seconds into the trajectory: finite, and within limits."""
        measured = self._active.inputs[1]
        with suppress(TypeError, ValueError, OverflowError):  # the usual call is checked at a glance
            if isinstance(state, list | tuple | np.ndarray) and np.shape(state) == measured.shape:
                measured[:] = state
                if isfinite(sum(measured.tolist())):
                    return self._run(time)[0].copy()
        measured[:] = self.arguments.requests.vector("state", state)
        return self._run(time)[0].copy()

    def reference(self, time: float) -> Array:
        """The state that the tracker aims for at this time."""
        return self._run(time)[1].copy()

    def _run(self, time: float) -> list[Array]:
        if self._active is self._receding:
            self._active.inputs[0][0] = max(read_number("time", time), 0.0)
            self._active.run()
            return self._active.outputs
        schedule, (clock, _, piece, gain, _) = self.schedule, self._law.inputs
        clock[0] = time = max(read_number("time", time), 0.0)
        piece[:] = schedule.pieces[bisect_right(schedule.piece_starts, time) - 1]
        gain[:] = schedule.gains[bisect_right(schedule.gain_starts, time) - 1]
        self._law.run()
        return self._law.outputs

    def _setting(self, time: float, parameters: Array) -> Setting:
        lower, upper = limits = np.array(self.limits(parameters))
        if not (lower <= upper).all():
            name = self.formulation.control_names[(lower <= upper).argmin()]
            raise ValueError(f"these parameters leave no room between the limits of {name}")
        return Setting(time, parameters, limits)

    def _gains(self, trajectory: Trajectory, parameters: Array, rest: Rest) -> tuple[list[float], Array]:
        """Gains over equal steps, by the Riccati recursion back from the final regulator's cost."""
        duration, shortest = trajectory.duration, DESIGN_TICKS * self.period
        most = max(LEAST_STEPS, STEPS_PER_SEGMENT * (len(trajectory.breaks) - 1))
        count = max(1, min(int(duration / shortest), most))
        starts = np.arange(count) * (duration / count)
        middles = starts[::-1] + duration / count / 2
        points = np.concatenate([middles[:, None], trajectory.state(middles), trajectory.control(middles)], axis=1)
        unreached = rest.regulator.unreached
        final = self._scales.duration * (rest.regulator.cost + LAST_CHANCE * unreached @ self._q @ unreached)
        constants = np.concatenate([[max(duration / count, shortest)], parameters, self._constants])
        return starts.tolist(), self._riccati(final.ravel(), constants, points)[1][::-1]

    def _adopt(self, pieces: Array, gain_starts: list[float], gains: Array, setting: Setting, stabilizes: bool) -> None:
        limits = self._law.inputs[4][:] = setting.limits.ravel()
        self._active = self._law
        self._schedule = Schedule(pieces[:, 0].tolist(), pieces, gain_starts, gains, limits, stabilizes)
