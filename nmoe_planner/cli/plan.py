"""`nmoe plan` and `nmoe compile`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

import numpy as np
import typer

from nmoe_planner import catalog
from nmoe_planner.cli.console import note, print_table, working
from nmoe_planner.cli.options import (
    NO_PLAN,
    PROBLEM_HELP,
    ModelFile,
    ProblemName,
    check_folder,
    check_output,
    load_planner,
)
from nmoe_planner.cli.requests import Goal, ObstacleList, ParameterList, Start, read_footprint, read_request
from nmoe_planner.codegen.compiler import cache_folder
from nmoe_planner.files import write_atomically
from nmoe_planner.ocp.requests import RequestReader
from nmoe_planner.planning import Plan, Planner
from nmoe_planner.planning.horizon import SEATS

SHOWN_POINTS = 11
MAX_POINTS = 2_000_000  # in a file, over all its plans
ANY_SIGHT = 1e6  # metres: enough for any footprint, and a build does not depend on it


def plan(
    name: ProblemName,
    model: ModelFile = None,
    start: Start = None,
    goal: Goal = None,
    obstacle: ObstacleList = None,
    parameter: ParameterList = None,
    cases: Annotated[Path | None, typer.Option(help="A CSV file of requests, in place of those four.")] = None,
    deadline: Annotated[float | None, typer.Option(min=0, help="Seconds allowed for each request.")] = None,
    optimal: Annotated[bool, typer.Option(help="Without it, a prediction that is certified is the plan.")] = True,
    out: Annotated[Path | None, typer.Option(help="Write the plans to this .json or .csv file.")] = None,
    points: Annotated[int, typer.Option(min=2, help="Evenly spaced times at which each plan is written.")] = 101,
) -> None:
    """Plan one request, or each row of a CSV file.

    The exit status is 1 unless every plan is certified.
    """
    if out and out.suffix.lower() not in (".json", ".csv"):
        raise ValueError(f"cannot write {out}: its name must end in .json or .csv")
    problem, out = catalog.load_problem(name), out and check_output(out, None, cases)
    given = read_request(problem, start, goal, obstacle, parameter)
    if cases and given:
        raise ValueError("--cases holds whole requests: give no --start, --goal, --obstacle or --parameter with it")
    from nmoe_planner.cli.plan_files import plans_as_csv, plans_as_json
    from nmoe_planner.evaluation import read_cases

    requests = [case.request for case in read_cases(cases, problem)] if cases else [given]
    RequestReader(problem.formulation).read(**requests[0])
    if out and points * len(requests) > MAX_POINTS:
        raise ValueError(f"a file holds up to {MAX_POINTS:,} points over all its plans: lower --points")
    planner = load_planner(name, problem, model)
    if deadline is not None and any(len(each.get("obstacles", ())) > planner.formulation.slots for each in requests):
        with working("Preparing for more obstacles, so that no deadline pays for that"):
            planner.reserve(SEATS)
    with working("Planning"):
        plans, times = zip(
            *(_timed(planner, {**request, "optimal": optimal}, deadline) for request in requests), strict=True
        )
    if out:
        encode = plans_as_json if out.suffix.lower() == ".json" else plans_as_csv
        write_atomically(out, encode(planner.formulation, requests, plans, points))
    _print_plans(planner, plans, times, numbered=cases is not None)
    if out:
        note(f"Wrote {out}")
    if not all(each.ok for each in plans):
        raise typer.Exit(NO_PLAN)


def _timed(planner: Planner, request: Mapping[str, Any], deadline: float | None) -> tuple[Plan, float]:
    began = perf_counter()
    return planner.plan(**request, deadline=deadline), perf_counter() - began


def _print_plans(planner: Planner, plans: Sequence[Plan], times: Sequence[float], numbered: bool) -> None:
    from nmoe_planner.cli.plan_files import sampled
    from nmoe_planner.evaluation.results import format_seconds

    formulation, axis, length = planner.formulation, "Time (s)", "Duration (s)"
    if formulation.horizon is not None:
        axis = length = formulation.parameter_names[formulation.horizon]
    rows = [
        (number, each.status, *((each.cost, each.duration) if each.ok else ("", "")), format_seconds(seconds))
        for number, (each, seconds) in enumerate(zip(plans, times, strict=True), 1)
    ]
    print_table(("Request", "Status", "Cost", length, "Planned in"), rows)
    if not numbered and (trajectory := plans[0].trajectory):
        table = np.column_stack(sampled(trajectory, SHOWN_POINTS if trajectory.duration else 1))
        # Below the digits shown of its column, or mere rounding in a column that should be zero.
        least = np.maximum(1e-5 * np.abs(table).max(axis=0), 1e-12 * np.append(0, planner.scales.spread))
        table[np.abs(table) < least] = 0
        print_table((axis, *formulation.state_names, *formulation.control_names), table.tolist())
    for number, each in enumerate(plans, 1):
        if not each.ok:
            note(f"No plan for request {number}: {each.message}")


def compile_ahead(
    names: Annotated[list[str] | None, typer.Argument(metavar="[PROBLEM]...", help=PROBLEM_HELP)] = None,
    model: ModelFile = None,
    horizon: Annotated[
        bool, typer.Option(help="Also for a receding horizon, which bends round more obstacles.")
    ] = True,
    footprint: Annotated[
        str | None, typer.Option(metavar="VALUES", help="Corners, as x,y,x,y..., of a driven robot that is no disc.")
    ] = None,
) -> None:
    """Fill the cache, so that no later start waits for the compiler.

    Without a problem, it does so for all the shipped ones.
    """
    if (model or footprint) and len(names or ()) != 1:
        raise ValueError(f"{'--model' if model else '--footprint'} belongs to one problem: name that one")
    problems = {name: catalog.load_problem(name) for name in names or catalog.SHIPPED}
    from nmoe_planner.control import EnergyPolicy, Tracker
    from nmoe_planner.control.observer import Observer
    from nmoe_planner.planning.driver import Driver
    from nmoe_planner.planning.driving import Driving
    from nmoe_planner.simulation import Plant

    check_folder(cache_folder())
    driving = Driving(footprint=footprint and read_footprint(footprint), sight=ANY_SIGHT)
    for name, problem in problems.items():
        began, is_driven = perf_counter(), problem.formulation.homing is not None
        if footprint and not (is_driven and problem.formulation.dimension == 2):
            raise ValueError(f"--footprint is for a robot that is driven on the ground, which {problem.name} is not")
        planner = load_planner(name, problem, model)
        with working(f"Compiling {problem.name}'s tracker and simulator"):
            Tracker(problem)
            planner.reserve(SEATS if horizon else 0)
            if name in catalog.POLICIES:
                EnergyPolicy.load(name)
            parameters = [np.mean(each.start or 0) for each in planner.formulation.parameters]
            Plant(problem, np.zeros(len(planner.formulation.states)), parameters)
        if is_driven:
            with working(f"Compiling {problem.name}'s pilot"):
                Driver(problem, planner.model, driving)
                Observer(problem.formulation, {})
        print(f"{problem.name} is ready, after {perf_counter() - began:.1f} s")
