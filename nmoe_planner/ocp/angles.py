"""Angles that count modulo a whole turn. For arrays and symbols alike."""

from math import tau
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.ocp.formulation import Formulation


def whole_turns(angle: Any) -> Any:
    """The nearest number of them."""
    floor = ca.floor if isinstance(angle, ca.SX | ca.MX | ca.DM) else np.floor
    return floor(angle / tau + 0.5)


def wrap(angle: Any) -> Any:
    """The same angle within ±pi."""
    return angle - tau * whole_turns(angle)


def difference(formulation: Formulation, state: Any, other: Any) -> Any:
    """`state - other`, the short way round for the states that wrap."""
    gap, periods = state - other, tau * np.array([each.wraps for each in formulation.states])
    return gap - (periods if isinstance(gap, np.ndarray) else ca.DM(periods)) * whole_turns(gap)
