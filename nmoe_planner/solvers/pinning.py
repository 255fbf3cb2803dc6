"""Making a prediction meet its request's ends in a fixed number of operations, with no solver."""

import casadi as ca
import numpy as np

from nmoe_planner.codegen import kernel
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.margins import goal_gaps
from nmoe_planner.solvers.grid import Grid, held_stage

MOST_STRETCH = 4.0  # of the duration, either way
DAMPING = 1e-12  # relative: keeps the least squares defined where the controls lose their effect


def is_steerable(formulation: Formulation) -> bool:
    """Whether the controls can set every state's rate, so that any path of knots can be followed."""
    return ca.sprank(formulation.dynamics.jac_sparsity(0, 2)) == len(formulation.states)


def pinner(grid: Grid) -> ca.Function:
    """(prediction, request) -> the solution that begins at the start and ends at the goal, and its cost.

    What is missed at the ends is spread over the knots. For a steerable problem, the knots are first replaced by
    a simulation of the predicted controls, a free duration is stretched so that this goes far enough, and last
    each control is corrected to reach its next knot. That is exact where the rates are linear in the controls alone.
    """
    formulation, stage, steerable = grid.formulation, held_stage(grid.formulation), is_steerable(grid.formulation)
    prediction, request = ca.MX.sym("prediction", grid.layout.size), ca.MX.sym("request", formulation.request.size)
    (duration, states, controls), parts = grid.split(prediction), formulation.request.split(request)
    if formulation.horizon is not None:
        duration = ca.fmax(parts["parameters"][formulation.horizon], 0)
    start = states[:, 0] + parts["started"] * (parts["start"] - states[:, 0])

    def timing() -> list[ca.MX]:
        spans = (duration * ca.DM(each).T for each in (grid.fractions[:-1], np.diff(grid.fractions)))
        return [*spans, ca.vertcat(duration, start, parts["goal"], parts["parameters"])]

    if steerable:
        states = ca.horzcat(start, stage.mapaccum(grid.stages)(start, controls, *timing())[0])
        if formulation.fixed_duration is None and formulation.horizon is None:
            stretch = _stretch(formulation)(start, states[:, -1], request)
            duration, states = stretch * duration, start + stretch * (states - start)
    bends = ca.horzcat(start - states[:, 0], -_gaps(formulation)(states[:, -1], request))
    states += bends @ ca.DM(np.vstack([1 - grid.fractions, grid.fractions]))
    if steerable:
        controls = _steer(stage).map(grid.stages)(states[:, 1:], states[:, :-1], controls, *timing())
    running = stage.map(grid.stages)(states[:, :-1], controls, *timing())[1]
    cost = ca.sum2(running) + formulation.end_cost(states[:, -1], timing()[-1])
    return ca.Function("pin", [prediction, request], [ca.veccat(duration, states, controls), cost])


def _gaps(formulation: Formulation) -> ca.Function:
    last, request = ca.SX.sym("last", len(formulation.states)), ca.SX.sym("request", formulation.request.size)
    return kernel("gaps", [last, request], [goal_gaps(formulation, last, request)])


def _stretch(formulation: Formulation) -> ca.Function:
    """(first state, last state, request) -> the multiple of that motion which ends nearest to the goal."""
    (last, request), first = _gaps(formulation).sx_in(), ca.SX.sym("first", len(formulation.states))
    motion = formulation.request.split(request)["wanted"] * (last - first)
    best = 1 - ca.dot(motion, goal_gaps(formulation, last, request)) / (ca.sumsqr(motion) + 1e-300)
    return kernel("stretch", [first, last, request], [ca.fmin(ca.fmax(best, 1 / MOST_STRETCH), MOST_STRETCH)])


def _steer(stage: ca.Function) -> ca.Function:
    """(the next knot, then what `stage` takes) -> the control after one least-squares step towards that knot."""
    x, u, *rest = stage.sx_in()
    after, target = stage(x, u, *rest)[0], ca.SX.sym("target", x.numel())
    effect = ca.jacobian(after, u)
    square = effect @ effect.T
    square += (DAMPING * ca.trace(square) + 1e-100) * ca.SX.eye(x.numel())
    return kernel("steer", [target, x, u, *rest], [u + effect.T @ ca.solve(square, target - after)])
