"""The shipped problems and models, and the one place that turns a name into a Problem."""

from nmoe_planner.catalog.names import SHIPPED, load_problem, model_path

__all__ = ["SHIPPED", "load_problem", "model_path"]
