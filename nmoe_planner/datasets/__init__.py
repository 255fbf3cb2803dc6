"""Generating and storing solutions."""

from nmoe_planner.datasets.dataset import Dataset
from nmoe_planner.datasets.exact import fit_exact
from nmoe_planner.datasets.generation import generate

__all__ = ["Dataset", "fit_exact", "generate"]
