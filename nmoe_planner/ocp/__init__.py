"""Declaring an optimal control problem, and the functions that follow from the declaration."""

from nmoe_planner.ocp.formulation import Formulation
from nmoe_planner.ocp.obstacles import Obstacles
from nmoe_planner.ocp.problem import Problem

__all__ = ["Formulation", "Obstacles", "Problem"]
