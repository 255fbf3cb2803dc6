"""The margins that a request's obstacles and its two ends leave."""

import casadi as ca

from nmoe_planner.ocp.angles import difference
from nmoe_planner.ocp.formulation import Formulation, Margins


def squared_distances(formulation: Formulation) -> ca.Function:
    """(t, x, p, obstacles) -> the squared distance from the position to each slot's moving centre."""
    t, x = ca.SX.sym("t"), ca.SX.sym("x", len(formulation.states))
    p = ca.SX.sym("p", len(formulation.parameters))
    obstacles = ca.SX.sym("obstacles", formulation.slots * formulation.slot_size)
    squares = [
        ca.sumsqr(formulation.position(x, p) - (center + velocity * t))  # type: ignore[misc]
        for center, velocity, _, _ in slots(formulation, obstacles)
    ]
    return ca.Function("squared_distances", [t, x, p, obstacles], [ca.vertcat(ca.SX(0, 1), *squares)])


def slots(formulation: Formulation, obstacles: ca.SX) -> list[list[ca.SX]]:
    """Each slot's centre, velocity, radius, and 1 if it is in use."""
    size, dimension = formulation.slot_size, formulation.dimension
    offsets = [0, dimension, size - 2, size - 1, size]
    return [ca.vertsplit(obstacles[slot * size : (slot + 1) * size], offsets) for slot in range(formulation.slots)]


def settled_by(margins: Margins, row: int, given: ca.SX, *, timeless: bool) -> ca.SX:
    """1 if a path constraint depends only on the states that `given` marks, and on the request's constants."""
    t, x, u, c = margins.function.sx_in()
    margin = margins.function(t, x, u, c)[row]
    open_ends = ca.vertcat(u, c[: 1 + x.numel()], *([t] if timeless else []))  # controls, duration and start
    if ca.depends_on(margin, open_ends):
        return ca.SX(0)
    return ca.mmin(ca.vertcat(1, *(given[index] for index in range(x.numel()) if ca.depends_on(margin, x[index]))))


def margins_at(formulation: Formulation, request: ca.SX, end: str) -> ca.SX:
    """Each path constraint's margin at the "start" or the "goal"; infinite where the request does not settle it."""
    parts = formulation.request.split(request)
    given = parts["started"]
    if end == "goal":  # how often an angle winds is the solver's choice
        given = parts["wanted"] * ca.DM([not state.wraps for state in formulation.states])
    constants = ca.vertcat(0, parts["start"], parts["goal"], parts["parameters"])
    margins = formulation.path.function(0, parts[end], 0, constants)
    settled = [settled_by(formulation.path, row, given, timeless=end == "goal") for row in range(len(formulation.path))]
    return ca.vertcat(ca.SX(0, 1), *(ca.if_else(flag, margins[row], ca.inf) for row, flag in enumerate(settled)))


def goal_gaps(formulation: Formulation, state: ca.SX, request: ca.SX) -> ca.SX:
    """How far each entry of a state is past its goal: 0 where that is free, and within ±pi where it wraps."""
    parts = formulation.request.split(request)
    return parts["wanted"] * difference(formulation, state, parts["goal"])
