"""The dataset of a shipped model."""

from pathlib import Path

from nmoe_planner.catalog.recipes import RECIPES
from nmoe_planner.datasets.dataset import Dataset
from nmoe_planner.datasets.exact import fit_exact
from nmoe_planner.datasets.generation import generate


def from_recipe(name: str, folder: Path | None = None) -> Dataset:
    """Solved samples are kept in `folder`, so that a rerun resumes. Fitted ones are quicker to make again."""
    steps = RECIPES[name]
    if "fit_exact" in steps:
        return fit_exact(name, **steps["fit_exact"])
    return generate(name, out=folder, **steps["generate"])
