"""Generating and storing solutions."""

from nmoe_planner.datasets.dataset import Dataset
from nmoe_planner.datasets.generation import generate

__all__ = ["Dataset", "generate"]
