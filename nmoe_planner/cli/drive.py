"""A scenario's side of `nmoe demo`."""

from dataclasses import replace
from math import inf
from pathlib import Path

import numpy as np
import typer

from nmoe_planner import catalog
from nmoe_planner.cli.console import note, working
from nmoe_planner.cli.options import NO_PLAN
from nmoe_planner.files import write_atomically
from nmoe_planner.networks import Model


def demo_drive(scenario_name: str, name: str | None, model: Path | None, flaws: dict, seed: int, page: Path) -> None:
    """`name` is a problem to take the robot's place, and `flaws` are disturbances that replace the scenario's."""
    from nmoe_planner.control import Pilot
    from nmoe_planner.planning.driver import Driver
    from nmoe_planner.report.drive import drive_page
    from nmoe_planner.simulation.drives import drive
    from nmoe_planner.simulation.scenario import load_scenario

    scenario = load_scenario(scenario_name, None if name is None else catalog.load_problem(name))
    disturbances, name = replace(scenario.disturbances, **flaws), name or scenario.robot
    path = model.expanduser() if model else catalog.model_path(name) if name in catalog.DRIVEN else None
    with working(f"Loading {scenario.problem.name}; the first time, it is compiled"):
        driver = Driver(scenario.problem, Model.load(path) if path else None, scenario.options)
        pilot = Pilot(driver, inf, **scenario.limits)  # the simulated clock waits for it
    with working("Driving"):
        result = drive(pilot, scenario.course, disturbances, limit=scenario.seconds, seed=seed)
    write_atomically(page, drive_page(pilot.formulation, result).encode())
    outcome = "arrived" if result.arrived else "had not arrived"
    print(f"The simulated robot {outcome} after {result.duration:.3g} s: least clearance {result.clearance:.2g} m.")
    note(f"Its median cycle took {1e3 * np.median(result.seconds[:, 1]):.2g} ms.")
    print(f"Wrote {page.resolve()}")
    if not result.arrived:
        note(f"It is {result.statuses[-1]}: {result.reason or 'the scenario gives it no more seconds'}")
        raise typer.Exit(NO_PLAN)
