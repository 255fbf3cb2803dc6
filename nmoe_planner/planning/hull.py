"""Proving the path constraints and the clearance of obstacles over every instant of a segment."""

import casadi as ca
import numpy as np

from nmoe_planner.codegen import Layout, kernel, when
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.margins import slots, squared_distances
from nmoe_planner.trajectory import bernstein, enclosure

MAX_DEPTH = 12  # halvings of a segment
SHARPNESS = 1.05  # a violation is located once its bound is within this factor of a value that really occurs


def piece_layout(formulation: Formulation, degrees: tuple[int, int]) -> Layout:
    """A segment or a part of one: the control points of time, of the states and of the controls."""
    n, m = len(formulation.states), len(formulation.controls)
    return Layout(time=2, states=n * (degrees[0] + 1), controls=m * (degrees[1] + 1))


def split_piece(formulation: Formulation, degrees: tuple[int, int], piece: ca.SX) -> list[ca.SX]:
    parts = piece_layout(formulation, degrees).split(piece).values()
    return [ca.reshape(part, -1, degree + 1) for part, degree in zip(parts, (1, *degrees), strict=True)]


def prover(formulation: Formulation, degrees: tuple[int, int]) -> ca.Function:
    """(worst, piece, constants, obstacles, allowances) -> worst, lowered by this piece.

    `worst` holds a lower bound on each margin, then the times at which those are reached. A piece whose
    convex hull settles nothing is halved, and so on down.
    """
    bound = _bound(formulation, degrees)
    piece = ca.SX.sym("piece", bound.numel_in(1))
    parts = split_piece(formulation, degrees, piece)
    halves = [ca.veccat(*(part @ bernstein.halves(part.size2() - 1)[side] for part in parts)) for side in (0, 1)]
    halve = kernel("halve", [piece], halves)

    worst, piece, *context = inputs = bound.mx_in()
    lowered, unsettled = bound(*inputs)
    prove = ca.Function("prove_leaf", inputs, [lowered])
    for depth in reversed(range(MAX_DEPTH)):
        first, second = halve(piece)
        both = prove(prove(worst, first, *context), second, *context)
        deeper = ca.Function(f"prove_halves_{depth}", [ca.MX.sym("coarse", worst.shape), *inputs], [both])
        prove = ca.Function(f"prove_{depth}" if depth else "prove", inputs, when(unsettled, deeper, [lowered, *inputs]))
    return prove


def _bound(formulation: Formulation, degrees: tuple[int, int]) -> ca.Function:
    rows = len(formulation.path) + formulation.slots
    worst, allowances = ca.SX.sym("worst", rows, 2), ca.SX.sym("allowances", rows)
    piece = ca.SX.sym("piece", piece_layout(formulation, degrees).size)
    constants = ca.SX.sym("constants", formulation.constants.size)
    obstacles = ca.SX.sym("obstacles", formulation.slots * formulation.slot_size)
    time, states, controls = split_piece(formulation, degrees, piece)

    def lowest(function: ca.Function, *arguments: ca.SX) -> list[tuple[ca.SX, ca.SX, ca.SX]]:
        return [_lowest(each, time) for each in enclosure.enclose(function, [enclosure.rows(a) for a in arguments])]

    margins = lowest(formulation.path.function, time, states, controls, constants)
    parameters = formulation.constants.split(constants)["parameters"]
    squares = lowest(squared_distances(formulation), time, states, parameters, obstacles)
    for (*values, moment), (_, _, radius, used) in zip(squares, slots(formulation, obstacles), strict=True):
        low, seen = (ca.if_else(used, ca.sqrt(ca.fmax(value, 0)) - radius, ca.inf) for value in values)
        margins.append((low, seen, moment))

    lowered, unsettled = ca.SX(worst), ca.SX(0)
    for row, (low, seen, moment) in enumerate(margins):
        lower, floor = low < worst[row, 0], -allowances[row]
        lowered[row, :] = ca.if_else(lower, ca.horzcat(low, moment), worst[row, :])
        located = ca.logic_and(seen < floor, low - floor >= SHARPNESS * (seen - floor))
        unsettled = ca.logic_or(unsettled, ca.logic_all(ca.vertcat(lower, low < floor, ca.logic_not(located))))
    return kernel("bound", [ca.vec(worst), piece, constants, obstacles, allowances], [ca.vec(lowered), unsettled])


def _lowest(enclosed: enclosure.Enclosure, time: ca.SX) -> tuple[ca.SX, ca.SX, ca.SX]:
    """A lower bound (minus infinity where undefined), a value that is reached or undercut, and the bound's time."""
    points = enclosed.points
    least, share = points[0], ca.SX(0)
    for index, fraction in list(enumerate(np.linspace(0, 1, points.numel())))[1:]:
        share, least = ca.if_else(points[index] < least, fraction, share), ca.fmin(points[index], least)
    defined = ca.fabs(ca.sum2(points)) + enclosed.radius < ca.inf
    low = ca.if_else(defined, least - enclosed.radius, -ca.inf)
    return low, ca.fmin(points[0], points[-1]) + enclosed.radius, time[0] + share * (time[1] - time[0])
