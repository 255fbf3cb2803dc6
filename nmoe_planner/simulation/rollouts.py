"""Tracking a trajectory in closed loop, and judging the result by Tang and Hauser's test."""

from dataclasses import dataclass
from functools import lru_cache
from math import hypot, inf, isfinite
from threading import get_ident
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.control import Tracker
from nmoe_planner.control.arguments import read_number
from nmoe_planner.control.kernels import plant_kernels, tracking_kernels
from nmoe_planner.control.scan import Scan
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.ocp.angles import difference
from nmoe_planner.planning import Plan
from nmoe_planner.simulation.chords import least_clearance
from nmoe_planner.simulation.plant import LONGEST_STEP, UNDISTURBED, Disturbances, count_steps, read_disturbances
from nmoe_planner.trajectory import Trajectory

STABILIZED_TOLERANCE = 0.1  # norm of the final error, in the problem's units, after stabilising
UNSTABILIZED_TOLERANCE = 0.5  # the same at the trajectory's end, for a goal that cannot be stabilised
MAX_DELAY_TICKS = 1000
MAX_PERIOD = 10.0  # seconds


@dataclass(frozen=True, eq=False)
class Rollout:
    times: Array  # (ticks + 1,) seconds
    states: Array  # (ticks + 1, states): the truth
    controls: Array  # (ticks + 1, controls): the command sent at each time
    error: Array  # the final state less the goal: the short way round for angles, and zero where the goal is free
    penetration: float  # the greatest depth inside any obstacle; zero if it touched none
    stabilized: bool  # the goal is a stabilisable equilibrium, so the rollout went on past the trajectory's end

    @property
    def final_error(self) -> float:
        """The norm of `error`; infinite if the simulation diverged."""
        norm = hypot(*self.error)
        return norm if isfinite(norm) else inf

    @property
    def succeeded(self) -> bool:
        return self.final_error <= (STABILIZED_TOLERANCE if self.stabilized else UNSTABILIZED_TOLERANCE)


def rollout(
    tracker: Tracker,
    trajectory: Trajectory | Plan,
    *,
    start: Any = None,
    goal: Any = None,
    obstacles: Obstacles | None = None,
    parameters: Any = None,
    disturbances: Disturbances = UNDISTURBED,
    plant_parameters: Any = None,
    settle: float = 5.0,
    seed: int = 0,
) -> Rollout:
    """Have `tracker` follow a Plan or a Trajectory, then stabilise for `settle` seconds if the goal allows it.

    `start`, `goal`, `obstacles` and `parameters` are as for `plan`. A Plan brings its own, and the start is otherwise
    the trajectory's. `plant_parameters` are those in which the plant differs from what the tracker believes.
    """
    if not isinstance(tracker, Tracker):
        raise ValueError(f"tracker must be a Tracker, and comes before the plan, not {tracker!r:.80}")
    disturbances = read_disturbances(disturbances)
    formulation, arguments, period = tracker.formulation, tracker.arguments, tracker.period
    path, believed, target = arguments.course(trajectory, parameters, goal)
    first, bare = path.state_points[0, 0], isinstance(trajectory, Trajectory)
    if obstacles is None and isinstance(trajectory, Plan):
        obstacles = trajectory.obstacles
    given, asked = arguments.ends(first if start is None else start, goal if bare else {}, believed, obstacles)
    first, target = np.where(np.isnan(given), first, given), asked if bare else target
    true, settle = arguments.parameters(plant_parameters, believed), read_number("settle", settle, least=0)
    if disturbances.delay > MAX_DELAY_TICKS * period or period > MAX_PERIOD:
        raise ValueError(
            f"a rollout takes a period of up to {MAX_PERIOD:g} s, and a delay of {MAX_DELAY_TICKS} periods"
        )

    tracker.follow_course(path, believed, target)
    schedule = tracker.schedule
    stabilized = schedule.stabilizes and settle > 0
    end = path.duration + settle * stabilized
    times = np.append(np.arange(count_steps(end, period)) * period, end)
    noise = np.zeros((len(times), len(first)))
    if disturbances.noise:
        noise = disturbances.noise * np.random.default_rng(seed).standard_normal(noise.shape)
    late = count_steps(disturbances.delay, period)
    waiting = disturbances.delay - (late - 1) * period if late else 0.0
    loop = _closed_loop(formulation, late, max(1, count_steps(period, LONGEST_STEP)), get_ident())
    _, states, controls, positions = loop(
        np.concatenate([first, np.zeros(late * len(formulation.controls))]),
        np.concatenate([schedule.limits, [disturbances.gain, waiting], true]),
        np.column_stack([times, np.append(times[1:] - times[:-1], 0)]),
        noise,
        *schedule.at(times),
    )
    with np.errstate(all="ignore"):  # a rollout may diverge
        error = difference(formulation, states[-1], np.where(np.isnan(target), states[-1], target))
    depth = max(0.0, -least_clearance(times, positions, obstacles)) if obstacles else 0.0
    return Rollout(times, states, controls, error, depth, stabilized)


@lru_cache(maxsize=32)
def _closed_loop(formulation: Formulation, late: int, substeps: int, thread: int) -> Scan:
    """Ticks of the tracker's own law and the plant's own step, with the `late` last commands still on their way.

    A Scan owns its buffers, so each `thread` has its own.
    """
    law, plant = tracking_kernels(formulation)["law"], plant_kernels(formulation)
    n, m = len(formulation.states), len(formulation.controls)
    carried, clock, noise = ca.MX.sym("carried", n + late * m), ca.MX.sym("clock", 2), ca.MX.sym("noise", n)
    constants = ca.MX.sym("constants", 2 * m + 2 + len(formulation.parameters))
    piece, gain = ca.MX.sym("piece", law.numel_in(2)), ca.MX.sym("gain", law.numel_in(3))
    limits, strength, waiting, parameters = ca.vertsplit(constants, [0, 2 * m, 2 * m + 1, 2 * m + 2, constants.numel()])
    (state, sent), (time, seconds) = ca.vertsplit(carried, [0, n, carried.numel()]), ca.vertsplit(clock)

    def advance(x: ca.MX, command: ca.MX, begin: ca.MX, length: ca.MX) -> ca.MX:
        for index in range(substeps):
            x = plant["advance"](x, command, begin + index * length / substeps, length / substeps, strength, parameters)
        return x

    command = law(time, state + noise, piece, gain, limits)[0]
    if late:
        queue = ca.vertcat(ca.if_else(time == 0, ca.repmat(command, late, 1), sent), command)
        switch = ca.fmin(waiting, seconds)
        after = advance(advance(state, queue[:m], time, switch), queue[m : 2 * m], time + switch, seconds - switch)
        after = ca.vertcat(after, queue[m:])
    else:
        after = advance(state, command, time, seconds)
    outputs = [after, state, command, plant["locate"](state, parameters)]
    return Scan(ca.Function("tick", [carried, constants, clock, noise, piece, gain], outputs), chunk=100)
