"""`nmoe reproduce`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from nmoe_planner.cli.console import note
from nmoe_planner.cli.options import Seed, check_output
from nmoe_planner.files import write_atomically

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@app.callback()
def reproduce() -> None:
    """Run a paper's experiments again, and set the results beside its own."""


@app.command()
def moe(
    out: Annotated[Path, typer.Option(help="The results' folder. The same command resumes it.")] = Path("moe-paper"),
    problem: Annotated[list[str] | None, typer.Option(help="Run only this one; may be repeated.")] = None,
    full: Annotated[bool, typer.Option("--full", help="The paper's sizes on the drones, and longer training.")] = False,
    seed: Seed = 0,
    workers: Annotated[int | None, typer.Option(help="Processes that generate.  [default: one a core]")] = None,
) -> None:
    """Tang and Hauser: one network against mixtures of experts. Takes under an hour on two cores."""
    from nmoe_planner.evaluation.papers import moe_benchmarks

    benchmarks = moe_benchmarks.PAPER if full else moe_benchmarks.WITHIN_AN_HOUR
    if unknown := [name for name in problem or () if name not in benchmarks]:
        raise ValueError(f"the paper has no problem {unknown[0]!r}: use one of {', '.join(benchmarks)}")
    out = out.expanduser()
    page, numbers = out / "index.html", out / "results.json"
    for path in (page, numbers):
        check_output(path)
    from nmoe_planner.evaluation.papers.moe import compare
    from nmoe_planner.report.moe_page import moe_page

    chosen = [benchmark for name, benchmark in benchmarks.items() if not problem or name in problem]
    try:
        comparisons = [compare(each, out, seed=seed, workers=workers, announce=note) for each in chosen]
    except KeyboardInterrupt:
        note(f"Interrupted. What has finished is saved in {out}: run the same command again to resume.")
        raise
    results = {"seed": seed, "problems": {each.benchmark.problem: each.numbers() for each in comparisons}}
    write_atomically(numbers, json.dumps(results, indent=2).encode())
    write_atomically(page, moe_page(comparisons).encode())
    print(f"Wrote {page} and {numbers}")
