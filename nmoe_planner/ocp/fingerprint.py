"""Recognising a problem by its names and by its functions' values at stored points."""

from typing import Any

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp.formulation import Formulation
from nmoe_planner.ocp.scales import Scales, probe_points

POINTS = 6
RELATIVE_TOLERANCE = 1e-7

Fingerprint = dict[str, Any]  # plain data, for JSON


def take_fingerprint(formulation: Formulation, scales: Scales) -> Fingerprint:
    rng = np.random.default_rng(0)
    t, x, u, c = (columns[:, :POINTS] for columns in probe_points(formulation, scales))
    c = np.vstack([c[:1], np.roll(x, 1, axis=1), np.roll(x, 2, axis=1), c[1 + 2 * len(x) :]])
    c[formulation.constants["parameters"]] *= rng.uniform(0.9, 1.1, (len(formulation.parameters), POINTS))
    points = [t, x, u, c, rng.normal(size=(formulation.slots * formulation.slot_size, POINTS))]
    return {
        "name": formulation.name,
        "structure": _structure(formulation),
        "points": [columns.tolist() for columns in points],
        "values": {part: values.tolist() for part, values in _values(formulation, points).items()},
    }


def check_fingerprint(formulation: Formulation, fingerprint: Fingerprint, what: str) -> None:
    """Raise ValueError, naming the difference, unless `what` was made for this problem."""
    if difference := _difference(formulation, fingerprint):
        raise ValueError(
            f"{what} was made for another problem ({fingerprint['name']}) than this {formulation.name}: "
            f"{difference}. Use the problem that it was made for, or generate and train again"
        )


def _difference(formulation: Formulation, fingerprint: Fingerprint) -> str | None:
    for part, own in _structure(formulation).items():
        if (recorded := fingerprint["structure"].get(part)) != own:
            return f"its {part} are {recorded}, not {own}"
    points = [np.reshape(columns, (-1, POINTS)) for columns in fingerprint["points"]]
    for part, values in _values(formulation, points).items():
        stored = np.array(fingerprint["values"][part])
        floor = RELATIVE_TOLERANCE * np.median(np.abs(np.nan_to_num(np.append(stored, 0))))
        if stored.shape != values.shape or not np.allclose(values, stored, RELATIVE_TOLERANCE, floor, equal_nan=True):
            return f"its {part} differ"
    return None


def _structure(formulation: Formulation) -> dict[str, Any]:
    return {
        "states": list(formulation.state_names),
        "controls": list(formulation.control_names),
        "parameters": list(formulation.parameter_names),
        "wrapping states": [state.name for state in formulation.states if state.wraps],
        "obstacle slots": formulation.slots,
        "fixed seconds": formulation.fixed_duration,
        "graded knots": None if formulation.grading == 1 else formulation.grading,
    }


def _values(formulation: Formulation, points: list[Array]) -> dict[str, Array]:
    t, x, u, c, obstacles = points
    _, start, goal, p = (c[part] for part in formulation.constants.slices.values())
    values = {
        "dynamics": [formulation.dynamics(t, x, u, p)],
        "costs": [formulation.running_cost(t, x, u, c), formulation.end_cost(x, c)],
        "limits or constraints": [
            formulation.path.function(t, x, u, c),
            formulation.end_inequalities.function(x, c),
            formulation.end_equalities.function(x, c),
        ],
        "symmetries": [image for each in formulation.symmetries for image in each(x, u, start, goal, p, obstacles)],
    }
    return {part: np.concatenate([[], *(each.full().ravel() for each in group)]) for part, group in values.items()}
