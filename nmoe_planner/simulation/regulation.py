"""Many runs at once of a feedback law that brings a mechanical system to rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.codegen import Binding
from nmoe_planner.control.arguments import Arguments, read_number
from nmoe_planner.control.feedback import Feedback
from nmoe_planner.control.kernels import plant_kernels
from nmoe_planner.control.tracker import SHORTEST_PERIOD
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.angles import difference
from nmoe_planner.ocp.requests import RequestReader, draw_requests
from nmoe_planner.simulation.plant import LONGEST_STEP, count_steps

MAX_VALUES = 50_000_000  # of states, over all runs and ticks
SETTLED = 0.02  # of the norm of a run's first error


@dataclass(frozen=True, eq=False)
class Runs:
    """A run in which the law had no control is NaN from then on."""

    times: Array  # (ticks + 1,) seconds
    states: Array  # (ticks + 1, runs, states)
    errors: Array  # like the states: less the goal, the short way round for angles
    controls: Array  # (ticks, runs, controls): each is held until the next time

    @property
    def final_norms(self) -> Array:
        return np.linalg.norm(self.errors[-1], axis=1)

    @property
    def final_errors(self) -> Array:
        """Troy's equation 7: the mean of the final error's absolute entries."""
        return np.abs(self.errors[-1]).mean(axis=1)

    @property
    def efforts(self) -> Array:
        """The integral of |u|, summed over the controls."""
        return np.einsum("t,trc->r", np.diff(self.times), np.abs(self.controls))

    @property
    def settling_times(self) -> Array:
        """Seconds from which the error's norm stays within 2% of its first; infinite if it does not end there."""
        norms = np.linalg.norm(self.errors, axis=2)
        outside = ~(norms <= SETTLED * norms[0])
        return np.append(self.times, np.inf)[(outside * np.arange(1, len(norms) + 1)[:, None]).max(axis=0)]


def draw_runs(problem: Problem, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Starts and goal states from the problem's ranges, one a row. What it leaves free is zero."""
    reader, layout = RequestReader(problem.formulation), problem.formulation.request
    requests = np.array([reader.read(**each) for each in draw_requests(problem, count, rng)])
    return requests[:, layout["start"]], requests[:, layout["goal"]]


def regulate(
    feedback: Feedback,
    starts: Any,
    seconds: float,
    goals: Any = None,
    period: float = 0.01,
    plant_parameters: Any = None,
) -> Runs:
    """Run from each row of `starts`, with each control held for `period` seconds.

    `goals` has one goal a run, and by default all have the declared one. `plant_parameters` are those in which the
    plant differs from what the law believes.
    """
    formulation, starts = feedback.formulation, finite_array("starts", starts)
    names, seconds = formulation.state_names, read_number("seconds", seconds, SHORTEST_PERIOD)
    if starts.ndim != 2 or starts.shape[1] != len(names) or not len(starts):
        raise ValueError(f"starts has shape {starts.shape}, but needs rows of {len(names)} values: {', '.join(names)}")
    if goals is not None and len(goals) != len(starts):
        raise ValueError(f"goals has {len(goals)} rows, but starts has {len(starts)}")
    ticks, count = max(1, count_steps(seconds, read_number("period", period, SHORTEST_PERIOD))), len(starts)
    if max(ticks, count_steps(seconds, LONGEST_STEP)) * starts.size > MAX_VALUES:
        raise ValueError(f"{count:,} runs of {seconds:g} s need over {MAX_VALUES:,} values: simulate less at once")
    targets = np.array([feedback.goal_state()] * count if goals is None else [*map(feedback.goal_state, goals)])
    true = Arguments(formulation).parameters(plant_parameters, feedback.mechanics.parameters)

    law, shared = feedback.batch(targets), [False, False, True, True, True, True]
    plant = Binding(plant_kernels(formulation)["advance"].map(count, shared, [False]))
    state, command, _, length, gain, parameters = plant.inputs
    state[:], gain[:], parameters[:] = starts.ravel(), 1, true
    times = np.append(np.arange(ticks) * period, seconds)
    states, controls = np.empty((ticks + 1, *starts.shape)), np.empty((ticks, count, len(formulation.controls)))
    states[0] = starts
    for tick, held in enumerate(np.diff(times).tolist()):
        controls[tick] = law(states[tick])
        steps = max(1, count_steps(held, LONGEST_STEP))
        command[:], length[:] = controls[tick].ravel(), held / steps
        for _ in range(steps):
            plant.run()
            state[:] = plant.outputs[0]
        states[tick + 1] = state.reshape(starts.shape)
    if np.isnan(controls).any():  # the plant's saturation would pass a NaN off as a limit
        states[1:][np.isnan(controls).any(axis=2).cumsum(axis=0) > 0] = np.nan
    with np.errstate(invalid="ignore"):
        return Runs(times, states, difference(formulation, states, targets), controls)
