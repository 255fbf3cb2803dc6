"""Generating and storing solutions."""

from nmoe_planner.datasets.dataset import Dataset
from nmoe_planner.datasets.exact import fit_exact
from nmoe_planner.datasets.generation import generate
from nmoe_planner.datasets.recipes import from_recipe

__all__ = ["Dataset", "fit_exact", "from_recipe", "generate"]
