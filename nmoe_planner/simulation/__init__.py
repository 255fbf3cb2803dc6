"""A simulated plant, and closed-loop rollouts of a tracker on it."""

from nmoe_planner.simulation.plant import Disturbances, Plant
from nmoe_planner.simulation.regulation import Runs, regulate
from nmoe_planner.simulation.rollouts import Rollout, rollout

__all__ = ["Disturbances", "Plant", "Rollout", "Runs", "regulate", "rollout"]
