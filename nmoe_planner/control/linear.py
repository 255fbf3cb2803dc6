"""Linear feedback on a mechanical system, with its load compensated: PD and LQR."""

from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import compile_functions, kernel
from nmoe_planner.control.arguments import read_number
from nmoe_planner.control.feedback import Feedback, read_mechanics, saturate
from nmoe_planner.control.regulator import design_regulator
from nmoe_planner.control.tracker import SHORTEST_PERIOD
from nmoe_planner.control.weights import read_weights
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.angles import difference
from nmoe_planner.ocp.mechanics import Mechanics


def linearize(mechanics: Mechanics) -> tuple[Array, Array]:
    """A and B of x' = A x + B w, at rest amid the declared goals. w is the control beyond what bears the load."""
    n = mechanics.size
    x, w = ca.SX.sym("x", 2 * n), ca.SX.sym("w", n)
    rates = mechanics.rates(x, mechanics.supply(x, 0) + w)
    slopes = ca.Function("slopes", [x, w], [ca.jacobian(rates, x), ca.jacobian(rates, w)])
    goals = [np.mean(each.goal or center) for each, center in zip(mechanics.coordinates, mechanics.center, strict=True)]
    a, b = slopes(mechanics.at_rest(np.array(goals)), 0)
    return a.full(), b.full()


def read_costs(mechanics: Mechanics, state_weights: Any, control_weights: Any) -> tuple[Array, Array]:
    """Q and R. What is omitted is 1, as in Troy's paper."""
    formulation, n = mechanics.formulation, mechanics.size
    return (
        read_weights("state_weights", state_weights, formulation.states, np.ones(2 * n), definite=False),
        read_weights("control_weights", control_weights, formulation.controls, np.ones(n), definite=True),
    )


class LQR(Feedback):
    """The infinite-horizon regulator for commands that are held for `period` seconds, cut to the limits."""

    def __init__(
        self,
        problem: Problem,
        state_weights: Any = None,
        control_weights: Any = None,
        period: float = 0.01,
        parameters: Any = None,
    ) -> None:
        mechanics = read_mechanics(problem, parameters)
        costs, n = read_costs(mechanics, state_weights, control_weights), mechanics.size
        gain = design_regulator(*linearize(mechanics), *costs, read_number("period", period, SHORTEST_PERIOD)).gain
        x, goal, entries = ca.SX.sym("x", 2 * n), ca.SX.sym("goal", 2 * n), ca.SX.sym("gain", gain.size)
        correction = ca.reshape(entries, 2 * n, n).T @ difference(mechanics.formulation, x, goal)
        control, memory = saturate(mechanics, mechanics.supply(x, 0) - correction), ca.SX.sym("memory", 0)
        law = kernel("lqr_law", [x, goal, entries, memory], [control, memory])
        super().__init__(mechanics, compile_functions([law])["lqr_law"], gain.ravel())


class PD(Feedback):
    """A spring and a damper on each coordinate, with the load compensated, cut to the limits.

    `constants` holds the stiffnesses and then the dampings, and may be changed in place.
    """

    def __init__(self, mechanics: Mechanics, stiffness: Array, damping: Array) -> None:
        n = mechanics.size
        x, goal, gains = (ca.SX.sym(name, 2 * n) for name in ("x", "goal", "gains"))
        force = (
            -gains[:n] * difference(mechanics.formulation, x, goal)[mechanics.q] - gains[n:] * mechanics.motion(x)[0]
        )
        memory = ca.SX.sym("memory", 0)
        law = kernel("pd_law", [x, goal, gains, memory], [saturate(mechanics, mechanics.supply(x, force)), memory])
        super().__init__(mechanics, compile_functions([law])["pd_law"], np.concatenate([stiffness, damping]))
