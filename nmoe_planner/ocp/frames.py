"""Carrying a request into the frame in which it is learned, and a solution back out of it."""

import casadi as ca

from nmoe_planner.codegen import Layout, kernel
from nmoe_planner.ocp.angles import wrap
from nmoe_planner.ocp.formulation import Formulation
from nmoe_planner.ocp.margins import slots


def frame_layout(formulation: Formulation) -> Layout:
    """Two affine maps [A b], one of states and one of controls."""
    n, m = len(formulation.states), len(formulation.controls)
    return Layout(states=n * (n + 1), controls=m * (m + 1))


def line_clearance(formulation: Formulation) -> ca.Function:
    """(request, one obstacle) -> its distance from the straight line between the ends; infinite if not in use."""
    request, slot = ca.SX.sym("request", formulation.request.size), ca.SX.sym("slot", formulation.slot_size)
    parts = formulation.request.split(request)
    start, goal = (formulation.position(parts[end], parts["parameters"]) for end in ("start", "goal"))  # type: ignore[misc]
    line, offset = goal - start, slot[: formulation.dimension] - start
    along = ca.fmin(ca.fmax(ca.dot(offset, line) / (ca.sumsqr(line) + 1e-300), 0), 1)
    clearance = ca.norm_2(offset - along * line) - slot[-2]
    return ca.Function("line_clearance", [request, slot], [ca.if_else(slot[-1], clearance, ca.inf)])


def canonical(formulation: Formulation) -> ca.Function:
    """(request, reach) -> the request in the learned frame, and the maps from that frame back to the caller's.

    Angles are wrapped and the symmetries applied. Obstacles are sorted, the most in the way first, and those
    further than `reach` from the straight line are left out.
    """
    request, reach = ca.SX.sym("request", formulation.request.size), ca.SX.sym("reach")
    parts = formulation.request.split(request)
    if formulation.slots:
        parts["obstacles"] = _sorted(formulation, request, reach)
    x, u = ca.SX.sym("x", len(formulation.states)), ca.SX.sym("u", len(formulation.controls))
    back = [x + _unwind(formulation, parts), u]  # the caller's variables, in terms of the current frame's
    for symmetry in formulation.symmetries:
        images = symmetry(x, u, parts["start"], parts["goal"], parts["parameters"], parts["obstacles"])
        (A, b), (C, d) = _affine(images[0], x), _affine(images[1], u)
        if formulation.slots:
            parts["obstacles"] = _moved_obstacles(formulation, parts, A, b)
        parts["start"], parts["goal"] = A @ parts["start"] + b, A @ parts["goal"] + b
        if len(images) > 2:
            parts["parameters"] = images[2]
        before = ca.vertcat(ca.solve(A, x + _unwind(formulation, parts) - b), ca.solve(C, u - d))
        back = ca.substitute(back, [ca.vertcat(x, u)], [before])
    parts["start"], parts["goal"] = parts["start"] * parts["started"], parts["goal"] * parts["wanted"]
    frame = ca.veccat(*_affine(back[0], x), *_affine(back[1], u))
    return kernel("canonical", [request, reach], [formulation.request.join(**parts), frame])


def _affine(image: ca.SX, variables: ca.SX) -> tuple[ca.SX, ca.SX]:
    return ca.jacobian(image, variables), ca.substitute(image, variables, ca.SX.zeros(variables.shape))


def _unwind(formulation: Formulation, parts: dict[str, ca.SX]) -> ca.SX:
    """Wrap the angles of both ends about their declared ranges. Returns the turns that the start lost."""
    turns = ca.SX.zeros(len(formulation.states))
    for end in ("goal", "start"):
        values = ca.SX(parts[end])
        for index, state in enumerate(formulation.states):
            if state.wraps:
                middle = sum(getattr(state, end) or (0,)) / 2
                values[index] = middle + wrap(values[index] - middle)
        turns, parts[end] = parts[end] - values, values
    return turns


def _sorted(formulation: Formulation, request: ca.SX, reach: ca.SX) -> ca.SX:
    clearance = line_clearance(formulation)
    columns: list[ca.SX] = []
    for slot in ca.vertsplit(formulation.request.split(request)["obstacles"], formulation.slot_size):
        distance = clearance(request, slot)
        column = ca.vertcat(distance, slot * (distance <= reach))
        for index, other in enumerate(columns):  # insertion sort
            ahead = column[0] < other[0]
            columns[index], column = ca.if_else(ahead, column, other), ca.if_else(ahead, other, column)
        columns.append(column)
    return ca.vertcat(*(column[1:] for column in columns))


def _moved_obstacles(formulation: Formulation, parts: dict[str, ca.SX], A: ca.SX, b: ca.SX) -> ca.SX:
    """Each obstacle moves as the robot would if it stood there."""
    x, p = formulation.position.sx_in()  # type: ignore[union-attr]
    position = formulation.position(x, p)  # type: ignore[misc]
    if not position.is_symbolic() or ca.depends_on(position, p):
        raise ValueError("symmetries can move obstacles only if each coordinate of the pose's position is a state")
    pick, start, moved = ca.jacobian(position, x), parts["start"], []
    for center, velocity, radius, used in slots(formulation, parts["obstacles"]):
        standing = start + pick.T @ (center - pick @ start)
        moved += [used * (pick @ (A @ standing + b)), pick @ A @ pick.T @ velocity, radius, used]
    return ca.vertcat(*moved)
