"""Following a plan with feedback, standing still without one, and reaching a goal by feedback alone."""

from nmoe_planner.control.energy import EnergyPolicy
from nmoe_planner.control.linear import LQR
from nmoe_planner.control.mpc import MPC
from nmoe_planner.control.pilot import Pilot
from nmoe_planner.control.tracker import Tracker

__all__ = ["LQR", "MPC", "EnergyPolicy", "Pilot", "Tracker"]
