"""The shipped problems and models, and the one place that turns a name into a Problem."""

from nmoe_planner.catalog.names import (
    DRIVEN,
    PLANNERS,
    POLICIES,
    SHIPPED,
    find_model,
    find_policy,
    load_problem,
    model_path,
    problem_of,
)

__all__ = [
    "DRIVEN",
    "PLANNERS",
    "POLICIES",
    "SHIPPED",
    "find_model",
    "find_policy",
    "load_problem",
    "model_path",
    "problem_of",
]
