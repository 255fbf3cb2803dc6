"""Write an optimal control problem once; get a planner that answers in microseconds."""

from nmoe_planner.ocp import Obstacles, Problem
from nmoe_planner.trajectory import Trajectory

__all__ = ["Obstacles", "Problem", "Trajectory"]
