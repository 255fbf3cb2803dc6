"""`nmoe evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from nmoe_planner import catalog
from nmoe_planner.cli.console import note, print_table
from nmoe_planner.cli.options import ModelFile, ProblemName, Seed, check_output, load_planner

DRAWS = 300


def evaluate(
    name: ProblemName,
    model: ModelFile = None,
    cases: Annotated[Path | None, typer.Option(help="A CSV file of requests, in place of fresh draws.")] = None,
    draws: Annotated[int | None, typer.Option(help=f"How many fresh requests.  [default: {DRAWS}]")] = None,
    seed: Seed = 0,
    search: Annotated[bool, typer.Option(help="Find by restarts each best cost that the cases do not give.")] = True,
    ipopt: Annotated[int, typer.Option(min=0, help="How many cases cold IPOPT solves, for comparison.")] = 50,
    rollouts: Annotated[bool, typer.Option(help="Track each plan and prediction in closed loop.")] = True,
    misses: Annotated[Path | None, typer.Option(help="Write the missed requests to this CSV file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure a planner's plans, speed and tracking."""
    if cases and draws is not None:
        raise ValueError("give either --cases or --draws, not both")
    problem, misses = catalog.load_problem(name), misses and check_output(misses, ".csv", cases)
    from nmoe_planner import evaluation

    if cases:
        listed = evaluation.read_cases(cases, problem)
    else:
        listed = evaluation.draw_cases(problem, DRAWS if draws is None else draws, seed)
    planner = load_planner(name, problem, model)
    result = evaluation.evaluate(planner, listed, seed=seed, search=search, ipopt=ipopt, rollouts=rollouts)
    if as_json:
        print(json.dumps(result.summary(), indent=2))
    else:
        print_table(("Measure", problem.name), [(figure.label, figure.text) for figure in result.figures()])
        print(result.where())
    if misses:
        evaluation.write_cases(misses, problem, result.missed_cases)
        note(f"Wrote the misses to {misses}")
