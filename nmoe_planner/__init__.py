"""Write an optimal control problem once; get a planner that answers in microseconds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nmoe_planner.networks import Model
from nmoe_planner.ocp import Obstacles, Problem
from nmoe_planner.planning import Candidate, Certificate, Plan, Planner, Progress, Status, solve
from nmoe_planner.solvers.collocation import Collocation
from nmoe_planner.trajectory import Trajectory

if TYPE_CHECKING:
    from nmoe_planner.control import MPC, EnergyPolicy, Pilot, Tracker
    from nmoe_planner.datasets import Dataset, fit_exact, generate
    from nmoe_planner.evaluation import evaluate
    from nmoe_planner.exporting import export
    from nmoe_planner.training import train, train_policy

# These pull in libraries that a planner does not need, so they load when first used.
_LAZY = {
    "Tracker": "control",
    "EnergyPolicy": "control",
    "MPC": "control",
    "Pilot": "control",
    "train_policy": "training",
    "Dataset": "datasets",
    "fit_exact": "datasets",
    "generate": "datasets",
    "train": "training",
    "evaluate": "evaluation",
    "export": "exporting",
}

__all__ = [
    "MPC",
    "Candidate",
    "Certificate",
    "Collocation",
    "Dataset",
    "EnergyPolicy",
    "Model",
    "Obstacles",
    "Pilot",
    "Plan",
    "Planner",
    "Problem",
    "Progress",
    "Status",
    "Tracker",
    "Trajectory",
    "evaluate",
    "export",
    "fit_exact",
    "generate",
    "solve",
    "train",
    "train_policy",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
