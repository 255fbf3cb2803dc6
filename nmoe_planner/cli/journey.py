"""The receding horizon's side of `nmoe demo`."""

from pathlib import Path

import numpy as np
import typer

from nmoe_planner.cli.console import working
from nmoe_planner.cli.options import NO_PLAN, load_planner
from nmoe_planner.files import write_atomically
from nmoe_planner.ocp import Problem
from nmoe_planner.planning.horizon import Horizon


def demo_journey(
    name: str, problem: Problem, model: Path | None, discs: int, distance: float, flaws: tuple, seed: int, page: Path
) -> None:
    """Cross a drawn field. `flaws` are the plant's noise, delay and gain."""
    from nmoe_planner.control import Tracker
    from nmoe_planner.report.journey import journey_page
    from nmoe_planner.simulation import Disturbances
    from nmoe_planner.simulation.fields import draw_field
    from nmoe_planner.simulation.journeys import PERIOD, travel

    field, horizon = draw_field(problem, discs, np.random.default_rng(seed)), Horizon(distance)
    disturbances, planner = Disturbances(*flaws), load_planner(name, problem, model)
    with working("Planning and simulating"):
        journey = travel(planner, Tracker(problem, period=PERIOD), field, horizon, disturbances=disturbances, seed=seed)
    write_atomically(page, journey_page(problem.formulation, journey).encode())
    unrefined = sum(not plan.refined for _, plan in journey.plans)
    print(f"Certified {len(journey.plans)} plans, {unrefined} of them with no solver.")
    outcome = "arrived" if journey.arrived else "gave up"
    print(f"The simulated robot {outcome} after {journey.times[-1]:.3g} s: least clearance {journey.clearance:.2g} m.")
    print(f"Wrote {page.resolve()}")
    if not journey.arrived:
        raise typer.Exit(NO_PLAN)
