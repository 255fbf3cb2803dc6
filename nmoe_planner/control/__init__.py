"""Following a plan with feedback, and standing still without one."""

from nmoe_planner.control.tracker import Tracker

__all__ = ["Tracker"]
