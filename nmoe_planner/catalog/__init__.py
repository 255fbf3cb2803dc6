"""The shipped problems and models, and the one place that turns a name into a Problem."""

from nmoe_planner.catalog.names import SHIPPED, find_model, load_problem, model_path, problem_of

__all__ = ["SHIPPED", "find_model", "load_problem", "model_path", "problem_of"]
