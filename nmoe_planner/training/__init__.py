"""Clustering and fitting. This package alone imports torch and scikit-learn."""

from importlib.util import find_spec

if not (find_spec("torch") and find_spec("sklearn")):
    raise ModuleNotFoundError('training needs torch and scikit-learn: install the train extra, pip install ".[train]"')

from nmoe_planner.training.energy import train_policy
from nmoe_planner.training.trainer import train
from nmoe_planner.training.transformer import TransformerSettings

__all__ = ["TransformerSettings", "train", "train_policy"]
