"""Composite Bernstein polynomials: the one trajectory type, and the bounds that its form allows."""

from nmoe_planner.trajectory.trajectory import Trajectory

__all__ = ["Trajectory"]
