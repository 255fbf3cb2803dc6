"""First guesses for a solver that has no model to ask."""

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp.scales import Scales
from nmoe_planner.solvers.grid import Grid

WAVES = 3  # sine waves in a random detour
DETOUR = 0.4  # of a variable's scale, at most
DURATION_FACTORS = (0.3, 4.0)  # of its scale


def straight_guess(grid: Grid, request: Array, scales: Scales) -> Array:
    """The problem's own guess; elsewhere a line to the goal's nearest winding, with the controls at their centres."""
    duration = _allowed(grid, request, grid.formulation.guessed_duration or scales.duration)
    return _packed(grid, request, duration, _line(grid, request, scales, duration, turns=0, coasting=False))


def random_guess(grid: Grid, request: Array, scales: Scales, rng: np.random.Generator, stretch: float = 1) -> Array:
    """The straight guess with a smooth random detour, random controls, a random winding and a log-uniform duration."""
    n, orders = len(grid.formulation.states), np.arange(1, WAVES + 1)
    duration = _allowed(
        grid, request, scales.duration * np.exp(rng.uniform(*np.log(DURATION_FACTORS) + np.log([1, stretch])))
    )
    line = _line(grid, request, scales, duration, turns=rng.choice([-1, 0, 0, 1], n), coasting=rng.uniform() < 0.5)
    amplitudes = rng.normal(size=(WAVES, len(scales.spread))) / orders[:, None] * rng.uniform(0, DETOUR) * scales.spread
    phases = np.pi * np.outer(grid.fractions, orders)
    detour = np.hstack([np.sin(phases) @ amplitudes[:, :n], np.cos(phases - phases[:, :1]) @ amplitudes[:, n:]])
    return _packed(grid, request, duration, line + detour)


def _allowed(grid: Grid, request: Array, duration: float) -> float:
    if grid.formulation.horizon is not None:
        return float(request[grid.formulation.request["parameters"]][grid.formulation.horizon])
    return float(np.clip(duration, *(grid.formulation.duration_range or (0, np.inf))))


@np.errstate(all="ignore")  # an absurd request overflows, and its guess then fails in the solver
def _line(grid: Grid, request: Array, scales: Scales, duration: float, turns: Array | int, coasting: bool) -> Array:
    """States and controls, one knot a row. With `coasting`, free states and angles follow their own rates."""
    formulation, times = grid.formulation, duration * grid.fractions[None]
    start, started, goal, wanted, parameters, _ = (request[part] for part in formulation.request.slices.values())
    n, wraps = len(start), np.array([state.wraps for state in formulation.states])
    first = np.where(started, start, np.where(wanted, goal, scales.center[:n]))

    def ending_at_goal(states: Array) -> Array:
        missed = goal - states[-1]
        missed += 2 * np.pi * wraps * (turns - np.round(missed / (2 * np.pi)))
        return states + np.outer(grid.fractions, missed * wanted)

    states = ending_at_goal(np.tile(first, (grid.knots, 1)))
    if coasting:
        rates = formulation.dynamics(times, states.T, scales.center[n:], parameters).full().T
        moves = np.cumsum(np.nan_to_num(rates, posinf=0, neginf=0) * np.gradient(times[0])[:, None], axis=0)
        states = ending_at_goal(first + (moves - moves[0]) * (wraps | (wanted == 0)))
    table = np.hstack([states, np.tile(scales.center[n:], (grid.knots, 1))])
    if formulation.guess is None:
        return table
    own = formulation.guess(times, np.concatenate([[duration], first, goal, parameters])).full().T
    return np.where(np.isnan(own), table, own)


def _packed(grid: Grid, request: Array, duration: float, table: Array) -> Array:
    formulation, n = grid.formulation, len(grid.formulation.states)
    table = np.clip(table, *formulation.limits(request[formulation.request["parameters"]]))
    return np.concatenate([[duration], table[:, :n].ravel(), table[:-1, n:].ravel()])
