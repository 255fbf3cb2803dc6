"""The planner that a node's settings describe."""

import numpy as np

from nmoe_planner.catalog import PLANNERS, find_model
from nmoe_planner.networks import Model
from nmoe_planner.ocp import Problem
from nmoe_planner.planning import Planner
from nmoe_planner.planning.driver import LENIENCE, Driver
from nmoe_planner.planning.driving import Destination, Driving
from nmoe_planner.ros.settings import PlannerSettings


def load_planner(problem: Problem, settings: PlannerSettings, parameters: dict[str, float]) -> Planner | Driver:
    name = settings.model or (settings.problem if settings.problem in PLANNERS else "")
    if problem.formulation.homing is None:
        return Planner.load(name, problem=problem) if name else Planner(problem)
    Destination(problem.formulation, np.zeros(problem.formulation.dimension), parameters)  # refuses senseless limits
    options = Driving(
        radius=settings.radius,
        footprint=settings.footprint and np.reshape(settings.footprint, (-1, 2)),
        sight=settings.sight,
        margin=settings.margin,
        tolerance=settings.tolerance / LENIENCE,  # ours are the most by which a robot that has arrived may miss
        yaw_tolerance=settings.yaw_tolerance / LENIENCE,
        period=0.5 / settings.rate,  # the node keeps the pace, and a cycle that is a little early must count
    )
    return Driver(problem, Model.load(find_model(name)) if name and settings.network else None, options)
