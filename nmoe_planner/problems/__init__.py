"""The shipped problems. Each function returns a fresh Problem."""

from nmoe_planner.problems.brachistochrone import brachistochrone
from nmoe_planner.problems.car import car
from nmoe_planner.problems.drone import drone
from nmoe_planner.problems.mirror import mirror
from nmoe_planner.problems.pendulum import pendulum
from nmoe_planner.problems.point_mass import point_mass
from nmoe_planner.problems.quadrotor import drone1, drone2
from nmoe_planner.problems.rover import rover
from nmoe_planner.problems.vehicle import vehicle

__all__ = [
    "brachistochrone",
    "car",
    "drone",
    "drone1",
    "drone2",
    "mirror",
    "pendulum",
    "point_mass",
    "rover",
    "vehicle",
]
