"""Model files, and running their networks without torch."""

from nmoe_planner.networks.mixture import MixtureOfExperts
from nmoe_planner.networks.model import Model

__all__ = ["MixtureOfExperts", "Model"]
