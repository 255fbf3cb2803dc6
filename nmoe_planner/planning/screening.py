"""What can be said of a request before any solve: that an end is out of bounds, or that the start is the goal."""

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import kernel
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp import tolerances as tol
from nmoe_planner.ocp.margins import goal_gaps, margins_at, slots, squared_distances
from nmoe_planner.ocp.scales import Scales, probe_points
from nmoe_planner.planning.certificate import end_checks
from nmoe_planner.planning.plan import Status


def screen(formulation: Formulation) -> ca.Function:
    """(request, sizes) -> 1 if the ends are in bounds; 1 if the start meets the goal; and how far out each end is."""
    request, sizes = (
        ca.SX.sym("request", formulation.request.size),
        ca.SX.sym("sizes", tol.size_layout(formulation).size),
    )
    parts, size = formulation.request.split(request), tol.size_layout(formulation).split(sizes)
    excesses = []
    for end, given, allowance in (
        ("start", parts["started"], tol.START_EXCESS * size["path"]),
        ("goal", parts["wanted"], tol.in_units(tol.LIMIT_TOLERANCE, size["path"])),
    ):
        margins = margins_at(formulation, request, end)
        excesses.append(ca.if_else(margins < -allowance, -margins, 0))
        squares = squared_distances(formulation)(0, parts[end], parts["parameters"], parts["obstacles"])
        for slot, (_, velocity, radius, used) in enumerate(slots(formulation, parts["obstacles"])):
            depth, placed = radius - ca.sqrt(squares[slot]), given[_position_states(formulation)]
            stays = 1 if end == "start" else ca.norm_inf(velocity) == 0  # a moving obstacle may have left the goal
            inside = depth > tol.in_units(tol.LIMIT_TOLERANCE, size["position"])
            excesses.append(ca.if_else(ca.logic_all(ca.vertcat(used, stays, inside, placed)), depth, 0))
    if formulation.horizon is not None:  # one more row, after those of the two ends
        excesses.append(parts["parameters"][formulation.horizon] <= 0)
    excess = ca.vertcat(*excesses)

    start = parts["start"]
    ends = end_checks(formulation, start, ca.vertcat(0, start, parts["goal"], parts["parameters"]), sizes)
    ends.append((-ca.fabs(goal_gaps(formulation, start, request)), tol.in_units(tol.END_TOLERANCE, size["states"])))
    arrived = ca.logic_all(ca.vertcat(parts["started"], *(margins >= -allowance for margins, allowance in ends)))
    return kernel("screen", [request, sizes], [ca.sum1(excess) == 0, arrived, excess])


def _position_states(formulation: Formulation) -> list[int]:
    return sorted(set(formulation.position.jac_sparsity(0, 0).get_col()))  # type: ignore[union-attr]


def explain(formulation: Formulation, excesses: Array, obstacle_numbers: Array) -> tuple[Status, str]:
    """Why `screen` turned a request down."""
    index = int(np.flatnonzero(excesses)[0])
    if formulation.horizon is not None and index == len(excesses) - 1:
        name = formulation.parameter_names[formulation.horizon]
        return Status.GOAL_OUT_OF_BOUNDS, f"the plan runs over {name} from 0, so the goal's {name} must be positive"
    at_goal, row = divmod(index, len(excesses) // 2)
    end, amount, slot = ("start", "goal")[at_goal], excesses[index], row - len(formulation.path)
    if slot >= 0:
        status = Status.GOAL_IN_OBSTACLE if at_goal else Status.START_IN_OBSTACLE
        return status, f"the {end} is {amount:.3g} inside obstacle {obstacle_numbers[slot]}: move one of them"
    status = Status.GOAL_OUT_OF_BOUNDS if at_goal else Status.START_OUT_OF_BOUNDS
    return status, f"the {end} misses {formulation.path.names[row]} by {amount:.3g}: move it, or widen the constraint"


def rest_is_best(formulation: Formulation, scales: Scales) -> bool:
    """Whether a plan of no duration is the cheapest that meets the goal: time is free, and can only add cost."""
    x, c = formulation.end_cost.sx_in()
    t, states, u, constants = probe_points(formulation, scales)
    end_cost = formulation.end_cost(x, c)
    slope = ca.Function("slope", [x, c], [ca.gradient(end_cost, c)[0]])
    rates = (formulation.running_cost(t, states, u, constants) + slope(states, constants)).full()
    return formulation.fixed_duration is None and not ca.depends_on(end_cost, x) and not (rates < 0).any()
