"""The shipped problems. Each function returns a fresh Problem."""

from nmoe_planner.problems.brachistochrone import brachistochrone
from nmoe_planner.problems.drone import drone1, drone2
from nmoe_planner.problems.mirror import mirror
from nmoe_planner.problems.pendulum import pendulum
from nmoe_planner.problems.point_mass import point_mass
from nmoe_planner.problems.vehicle import vehicle

__all__ = ["brachistochrone", "drone1", "drone2", "mirror", "pendulum", "point_mass", "vehicle"]
