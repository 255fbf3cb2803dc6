"""The commands of energy shaping: `nmoe shape`, `nmoe reproduce energy`, and a policy's side of `nmoe demo`."""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from nmoe_planner import catalog
from nmoe_planner.cli.console import note, print_table, working
from nmoe_planner.cli.options import ProblemName, Seed, check_output
from nmoe_planner.cli.requests import ParameterList, read_request
from nmoe_planner.files import write_atomically
from nmoe_planner.networks.energy import KIND
from nmoe_planner.networks.storage import read_model
from nmoe_planner.ocp import Problem

DEMO_RUNS = 24


def shape(
    name: ProblemName,
    out: Annotated[Path, typer.Option(help="The model to write, as a .safetensors file.")],
    seconds: Annotated[float | None, typer.Option(help="In which to settle.  [default: the fixed duration]")] = None,
    width: Annotated[int | None, typer.Option(help="Units in each hidden layer.")] = None,
    depth: Annotated[int | None, typer.Option(help="Hidden layers.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Steps of the optimiser.")] = None,
    batch: Annotated[int | None, typer.Option(help="Runs in each epoch.")] = None,
    steps: Annotated[int | None, typer.Option(help="Runge-Kutta steps in each run.")] = None,
    paper: Annotated[bool, typer.Option("--paper", help="Start from Troy's sizes, which take hours.")] = False,
    parameter: ParameterList = None,
    seed: Seed = 0,
) -> None:
    """Train an energy-shaping policy for a mechanical problem."""
    problem, path = catalog.load_problem(name), check_output(out, ".safetensors")
    given = read_request(problem, None, None, None, parameter)
    from nmoe_planner.training import energy

    sizes = {"seconds": seconds, "width": width, "depth": depth, "epochs": epochs, "batch": batch, "steps": steps}
    given |= (energy.PAPER if paper else {}) | {key: value for key, value in sizes.items() if value is not None}
    model = energy.train_policy(problem, seed=seed, **given)
    model.save(path)
    print(f"Wrote {path}, with {len(model.weights):,} weights")


def reproduce_energy(
    out: Annotated[Path, typer.Option(help="The results' folder.")] = Path("energy-paper"),
    model: Annotated[
        Path | None, typer.Option(help="A mirror's model from `nmoe shape`, in the shipped one's place.")
    ] = None,
    runs: Annotated[int, typer.Option(help="In each scenario.")] = 256,
    seed: Seed = 0,
) -> None:
    """Troy: the energy network against MPC, LQR and PD on the mirror. Takes about a minute."""
    page, numbers = (check_output(out / name) for name in ("index.html", "results.json"))
    from nmoe_planner.control import EnergyPolicy
    from nmoe_planner.evaluation.papers.energy import compare
    from nmoe_planner.report.energy_page import MEASURES, energy_page

    policy = EnergyPolicy.load(model or "mirror", problem="mirror")
    comparison = compare(policy, runs, seed, announce=note)
    write_atomically(numbers, json.dumps(comparison.numbers, indent=2).encode())
    write_atomically(page, energy_page(policy, comparison).encode())
    rows, timings = comparison.numbers["controllers"], comparison.numbers["step_seconds"]
    print_table(
        ["Controller", *MEASURES.values(), "One step (µs)"],
        ([name, *(row[key] or "–" for key in MEASURES), timings[name]["single"] * 1e6] for name, row in rows.items()),
    )
    print(f"Wrote {page} and {numbers}")


def is_policy(name: str, model: Path | None) -> bool:
    return name in catalog.POLICIES if model is None else read_model(model)[0].get("kind") == KIND


def demo_policy(problem: Problem, model: str | Path, request: dict[str, Any], seed: int, page: Path) -> None:
    """Runs from drawn starts, or from the one given, to one goal."""
    from nmoe_planner.control import EnergyPolicy
    from nmoe_planner.control.arguments import Arguments
    from nmoe_planner.evaluation.papers.energy import BEST_PD, NETWORK
    from nmoe_planner.evaluation.regulation import best_pd
    from nmoe_planner.report.energy_page import policy_page
    from nmoe_planner.simulation.regulation import draw_runs, regulate

    policy = EnergyPolicy.load(model, problem, request.get("parameters"))
    starts, goals = draw_runs(problem, DEMO_RUNS, np.random.default_rng([seed, 1]))
    goal, objective = policy.goal_state(request.get("goal", goals[0])), policy.model.objective
    if "start" in request:
        given, _ = Arguments(problem.formulation).ends(request["start"], {}, policy.mechanics.parameters)
        starts = np.nan_to_num(given)[None]
    goals = np.tile(goal, (len(starts), 1))
    with working("Simulating"):
        controllers = {NETWORK: policy, BEST_PD: best_pd(policy.mechanics, objective, starts, goals)}
        runs = {name: regulate(each, starts, objective.seconds, goals) for name, each in controllers.items()}
        write_atomically(page, policy_page(policy, goal, runs).encode())
    print(f"After {objective.seconds:g} s the worst error's norm is {runs[NETWORK].final_norms.max():.2g}.")
    print(f"Wrote {page.resolve()}")
