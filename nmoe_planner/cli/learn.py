"""`nmoe generate`, `nmoe train` and `nmoe recipe`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from nmoe_planner import catalog
from nmoe_planner.catalog.recipes import RECIPES
from nmoe_planner.cli.console import note
from nmoe_planner.cli.options import PROBLEM_HELP, ProblemName, Seed, check_folder, check_output
from nmoe_planner.spelling import advice


def generate(
    name: ProblemName,
    out: Annotated[Path, typer.Option(help="The dataset's folder. The same command resumes it.")],
    samples: Annotated[int, typer.Option(help="How many requests to draw and solve.")] = 2000,
    seed: Seed = 0,
    workers: Annotated[int | None, typer.Option(help="Processes.  [default: one a core]")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Solve on this Dask cluster, and not on this machine.")
    ] = None,
    base: Annotated[Path | None, typer.Option(help="A dataset's folder, whose samples the new one keeps.")] = None,
    near: Annotated[Path | None, typer.Option(help="Draw close to the requests in this CSV file.")] = None,
) -> None:
    """Solve many requests, as a dataset to train on."""
    problem = catalog.load_problem(name)
    check_folder(out)
    if base and base.expanduser().resolve() == out.expanduser().resolve():
        raise ValueError("--out must be a new folder, and not that of --base, which stays as it is")
    from nmoe_planner import datasets
    from nmoe_planner.datasets.store import MANIFEST
    from nmoe_planner.evaluation import read_cases

    aims = [case.request for case in read_cases(near, problem)] if near else []
    earlier = datasets.Dataset.load(base, problem) if base else None
    try:
        dataset = datasets.generate(
            problem, samples, out=out, seed=seed, workers=workers, scheduler=scheduler, base=earlier, near=aims
        )
    except (KeyboardInterrupt, OSError):
        if (out.expanduser() / MANIFEST).exists():
            note(f"Stopped. Each finished batch is saved in {out}: run the same command again to resume.")
        raise
    print(f"Solved {len(dataset.solved):,} of {len(dataset):,} samples, in {out}")


def train(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="The folder that `nmoe generate` wrote.")],
    out: Annotated[Path, typer.Option(help="The model to write, as a .safetensors file.")],
    problem: Annotated[str | None, typer.Option(help=f"Needed unless it is shipped: {PROBLEM_HELP}")] = None,
    predictor: Annotated[str, typer.Option(help="mixture, transformer, paper-transformer or lookup.")] = "mixture",
    experts: Annotated[
        int | None, typer.Option(help="Or a Transformer's clusters.  [default: chosen by validation]")
    ] = None,
    width: Annotated[int | None, typer.Option(help="Units in each hidden layer, or in the embedding.")] = None,
    components: Annotated[int | None, typer.Option(help="Principal components that an expert predicts.")] = None,
    margin: Annotated[float, typer.Option(help="Learn solutions this share of each constraint's size inside it.")] = 0,
    steps: Annotated[int | None, typer.Option(help="Of the optimiser.  [default: grows with the dataset]")] = None,
    window: Annotated[int | None, typer.Option(help="Samples in memory at a time.  [default: 250 MB of them]")] = None,
    seed: Seed = 0,
) -> None:
    """Fit a mixture of experts, or another predictor, to a dataset."""
    path = check_output(out, ".safetensors")
    from nmoe_planner.datasets import Dataset

    samples = Dataset.load(dataset, problem)
    from nmoe_planner import training

    sizes = {"width": width, "components": components, "steps": steps, "window": window}
    given: dict[str, Any] = {name: value for name, value in sizes.items() if value is not None}
    model = training.train(samples, experts, predictor=predictor, margin=margin, seed=seed, **given)
    model.save(path)
    share = model.training["validation"]["near_best"]
    print(f"Experts: {model.network.size}. Held-out samples planned at the optimum on the fast path: {share:.1%}.")
    print(f"Wrote {path}")


def recipe(
    name: Annotated[str, typer.Argument(help="A shipped model.")],
    out: Annotated[Path, typer.Option(help="The model to write, as a .safetensors file.")],
    data: Annotated[Path | None, typer.Option(help="A folder for the dataset, so that a rerun resumes.")] = None,
) -> None:
    """Make a shipped model again, from its recorded recipe."""
    if name not in RECIPES:
        raise ValueError(f"{name!r} has no recipe: {advice(name, RECIPES)}")
    path, steps = check_output(out, ".safetensors"), RECIPES[name]
    from nmoe_planner import datasets, training

    if name in catalog.POLICIES:
        training.train_policy(catalog.load_problem(name), **steps["train_policy"]).save(path)
    else:
        training.train(datasets.from_recipe(name, data), **steps["train"]).save(path)
    print(f"Wrote {path}")
