"""Troy's comparison on the mirror: the energy network against MPC, and against LQR and the best PD controller."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import thread_time
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.control import LQR, MPC, EnergyPolicy
from nmoe_planner.control.feedback import Feedback
from nmoe_planner.evaluation.regulation import best_pd, score
from nmoe_planner.evaluation.timing import time_calls
from nmoe_planner.simulation.regulation import Runs, draw_runs, regulate

NETWORK, BEST_PD, COLD_MPC = "energy network", "best PD", "MPC on DAQP"
RUNS, MAX_RUNS = 256, 1024  # in each scenario
SCENARIOS = ("1: no initial momenta", "2: no initial deflection", "3: random")
PAPER_SECONDS = {"MPC": (5.05, 5.62, 5.74), NETWORK: (0.0094, 0.0095, 0.0098)}  # Table 2: the mean of a simulation
TIMED_RUNS, TIMED_TICKS = 3, 50  # replayed one state at a time, and as whole batches
CONVERGED = 1e-3  # norm of the state
PATIENCE = 6  # times the trained duration, for the runs that the policy was not trained for
WIDER, INERTIA_ERROR = 3, 0.3


@dataclass(frozen=True, eq=False)
class Comparison:
    runs: dict[str, Runs]  # by controller: the scenarios' runs, one scenario after another
    numbers: dict[str, Any]  # plain data, for JSON


def scenario(runs: Runs, index: int) -> Runs:
    count = runs.states.shape[1] // len(SCENARIOS)
    chosen = slice(index * count, (index + 1) * count)
    return Runs(runs.times, runs.states[:, chosen], runs.errors[:, chosen], runs.controls[:, chosen])


def compare(
    policy: EnergyPolicy, count: int = RUNS, seed: int = 0, announce: Callable[[str], None] = lambda _: None
) -> Comparison:
    """Every controller runs from the same starts, on the same plant, with its control held for 10 ms."""
    problem, mechanics, objective = policy.problem, policy.mechanics, policy.model.objective
    count = whole_number("runs", count, 1, MAX_RUNS)
    # The key keeps these starts apart from those of training with the same seed.
    starts, _ = draw_runs(problem, len(SCENARIOS) * count, np.random.default_rng([seed, 1]))
    starts[:count, mechanics.p] = starts[count : 2 * count, mechanics.q] = 0
    announce("Tuning the PD controller")
    controllers = {NETWORK: policy, "MPC": MPC(problem), "LQR": LQR(problem)}
    controllers[BEST_PD] = best_pd(mechanics, objective, starts)

    runs, rows = {}, {}
    for name, feedback in controllers.items():
        announce(f"Simulating {name}")
        parts, scenarios = [], []
        for part in np.split(starts, len(SCENARIOS)):
            began = thread_time()
            parts.append(regulate(feedback, part, objective.seconds))
            scenarios.append({"total_seconds": thread_time() - began, **score(parts[-1], objective)})
        joined = (np.hstack([getattr(each, field) for each in parts]) for field in ("states", "errors", "controls"))
        runs[name] = Runs(parts[0].times, *joined)
        rows[name] = {**score(runs[name], objective), "scenarios": dict(zip(SCENARIOS, scenarios, strict=True))}

    announce("Timing, and trying what the policy was not trained for")
    timed = {**controllers, COLD_MPC: MPC(problem, solver="daqp")}
    paths = {name: scenario(runs.get(name, runs["MPC"]), 2).states for name in timed}
    numbers = {"seed": seed, "runs": count, "weights": len(policy.model.weights), "controllers": rows}
    numbers |= {"pd_gains": controllers[BEST_PD].constants.tolist(), "loss_floor": objective.floor(starts.shape[1])}
    return Comparison(runs, {**numbers, "step_seconds": _time(timed, paths), "robustness": _robustness(policy, starts)})


def _time(controllers: Mapping[str, Feedback], paths: Mapping[str, Array]) -> dict[str, dict[str, float]]:
    """Median seconds a state, along each controller's own runs so that MPC is warm. The controllers take turns."""
    goal = next(iter(controllers.values())).goal_state()
    singles: dict[str, list[float]] = {name: [] for name in controllers}
    for run in range(TIMED_RUNS):
        for name, feedback in controllers.items():
            path = paths[name][:, run % paths[name].shape[1]]
            singles[name] += time_calls(feedback, [{"state": state} for state in path]).tolist()
    timings = {}
    for name, feedback in controllers.items():
        count = paths[name].shape[1]
        law, batched = feedback.batch(np.tile(goal, (count, 1))), []
        for states in paths[name][:TIMED_TICKS]:
            began = thread_time()  # a batch of MPC is long enough for other programs to interrupt it
            law(states)
            batched.append((thread_time() - began) / count)
        timings[name] = {"single": float(np.median(singles[name])), "batch": float(np.median(batched))}
    return timings


def _robustness(policy: EnergyPolicy, starts: Array) -> dict[str, dict[str, float | None]]:
    """The mirror's only parameters are its inertias."""
    seconds, believed = policy.model.objective.seconds, policy.mechanics.parameters
    trials = {f"starts at {WIDER} times the range": (WIDER, 1.0)}
    trials |= {f"inertia {share:+.0%}": (1, 1 + share) for share in (-INERTIA_ERROR, INERTIA_ERROR)}
    trials[f"both: {WIDER} times the range, inertia {INERTIA_ERROR:+.0%}"] = WIDER, 1 + INERTIA_ERROR
    rows = {}
    for name, (width, inertia) in trials.items():
        parts = np.array_split(width * starts, -(-len(starts) // RUNS))  # a few at a time, to spare the memory
        worst, times = np.zeros(1), np.zeros(1)
        for part in parts:
            runs = regulate(policy, part, PATIENCE * seconds, plant_parameters=inertia * believed)
            worst, times = np.maximum(worst, np.linalg.norm(runs.errors, axis=2).max(axis=1)), runs.times
        last = np.flatnonzero(~(worst < CONVERGED))[-1]
        rows[name] = {
            "worst_norm": float(np.interp(seconds, times, worst)),
            "converged_seconds": float(times[last + 1]) if last + 1 < len(times) else None,
        }
    return rows
