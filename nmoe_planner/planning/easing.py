"""Finding a start that has a plan, near a measured state that is a little over a limit or about to be."""

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding, kernel
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.tolerances import LIMIT_TOLERANCE
from nmoe_planner.planning.driving import Destination

SHARES = 0.98 ** np.arange(12)  # of the robot's motion, which are tried in turn
COASTING = 0.08  # seconds with no control for which the limits should hold too


class Easing:
    """The tracker makes up the difference. A state that is far over a limit stays as it is: it is braked."""

    def __init__(self, formulation: Formulation, leeway: Array, metres: float) -> None:
        self._layout, self._leeway = formulation.request, leeway.copy()
        self._leeway[formulation.position_entries] = metres
        _, x, _, p = formulation.dynamics.sx_in()
        states = x, x + COASTING * formulation.dynamics(0, x, 0, p)
        least = [ca.mmin(formulation.path.function(0, each, 0, ca.vertcat(0, x, x, p))) for each in states]
        self._margins = Binding(kernel("least_margins", [x, p], [ca.vertcat(*least)]))

    def __call__(self, state: Array, destination: Destination) -> Array:
        clipped, rest, fallback = state.clip(*destination.limits[:, : len(state)]), destination.rest, None
        if (np.abs(clipped - state) > self._leeway).any():
            return state
        motion = rest[self._layout["wanted"]] * (clipped - rest[self._layout["goal"]])
        for share in SHARES:
            eased = clipped - (1 - share) * motion
            now, soon = self._margins(eased, destination.parameters)[0] >= -LIMIT_TOLERANCE
            if now and soon:
                return eased
            fallback = eased if now and fallback is None else fallback
        return state if fallback is None else fallback
