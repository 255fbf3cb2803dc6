"""Model files, and running their networks without torch."""

from nmoe_planner.networks.lookup import Lookup
from nmoe_planner.networks.mixture import MixtureOfExperts
from nmoe_planner.networks.model import Model
from nmoe_planner.networks.transformer import Transformer

__all__ = ["Lookup", "MixtureOfExperts", "Model", "Transformer"]
