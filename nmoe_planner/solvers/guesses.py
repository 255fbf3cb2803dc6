"""First guesses for a solver that has no model to ask."""

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp.scales import Scales
from nmoe_planner.solvers.grid import Grid

WAVES = 3  # sine waves in a random detour
DETOUR = 0.4  # of a variable's scale, at most
DURATION_FACTORS = (0.5, 4.0)  # of its scale; a guess that is too slow converges more often than one too fast


def straight_guess(grid: Grid, request: Array, scales: Scales) -> Array:
    """The problem's own guess; elsewhere a straight line to the goal's nearest winding, with controls at their centres."""
    n, duration = len(grid.formulation.states), grid.formulation.guessed_duration or scales.duration
    return _guess(grid, request, scales, duration, np.zeros(n), np.zeros((grid.knots, len(scales.spread))))


def random_guess(grid: Grid, request: Array, scales: Scales, rng: np.random.Generator) -> Array:
    """The straight guess with a smooth random detour, random controls, a random winding and a log-uniform duration."""
    n, orders = len(grid.formulation.states), np.arange(1, WAVES + 1)
    duration = scales.duration * np.exp(rng.uniform(*np.log(DURATION_FACTORS)))
    turns = rng.choice([-1, 0, 0, 1], n)
    amplitudes = rng.normal(size=(WAVES, len(scales.spread))) / orders[:, None] * rng.uniform(0, DETOUR) * scales.spread
    phases = np.pi * np.outer(grid.fractions, orders)
    detour = np.hstack([np.sin(phases) @ amplitudes[:, :n], np.cos(phases - phases[:, :1]) @ amplitudes[:, n:]])
    return _guess(grid, request, scales, duration, turns, detour)


def _guess(grid: Grid, request: Array, scales: Scales, duration: float, turns: Array, detour: Array) -> Array:
    formulation = grid.formulation
    start, started, goal, wanted, parameters, _ = (request[part] for part in formulation.request.slices.values())
    n, wraps = len(start), np.array([state.wraps for state in formulation.states])
    duration = np.clip(duration, *(formulation.duration_range or (0, np.inf)))
    first = np.where(started, start, np.where(wanted, goal, scales.center[:n]))
    change = np.where(wanted, goal - first, 0)
    change += 2 * np.pi * wraps * wanted * (turns - np.round(change / (2 * np.pi)))
    table = np.hstack([first + np.outer(grid.fractions, change), np.tile(scales.center[n:], (grid.knots, 1))])
    if formulation.guess is not None:
        own = formulation.guess(duration * grid.fractions[None], np.concatenate([[duration], first, goal, parameters]))
        table = np.where(np.isnan(own.full().T), table, own.full().T)
    table = np.clip(table + detour, *formulation.limits(parameters))
    return np.concatenate([[duration], table[:, :n].ravel(), table[:-1, n:].ravel()])
