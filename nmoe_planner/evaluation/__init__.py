"""Scoring a planner, and reproducing the papers' experiments."""

from nmoe_planner.evaluation.cases import Case, draw_cases, read_cases, write_cases
from nmoe_planner.evaluation.results import Evaluation
from nmoe_planner.evaluation.scoring import evaluate

__all__ = ["Case", "Evaluation", "draw_cases", "evaluate", "read_cases", "write_cases"]
