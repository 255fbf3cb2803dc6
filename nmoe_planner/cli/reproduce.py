"""`nmoe reproduce`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from nmoe_planner.cli.console import note, print_table
from nmoe_planner.cli.options import Seed, check_output
from nmoe_planner.files import write_atomically
from nmoe_planner.spelling import advice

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
        raise ValueError(f"the paper has no problem {unknown[0]!r}: {advice(unknown[0], benchmarks)}")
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


@app.command()
def transformer(
    out: Annotated[Path, typer.Option(help="The results' folder.")] = Path("transformer-paper"),
    draws: Annotated[int, typer.Option(min=10, max=100_000, help="Fresh requests of each problem.")] = 10_000,
    fields: Annotated[int, typer.Option(min=1, max=10_000, help="Fields of discs to cross.")] = 200,
    rivals: Annotated[bool, typer.Option("--rivals", help="Also train and score each kind of predictor.")] = False,
    seed: Seed = 0,
) -> None:
    """MacLin and others: the brachistochrone and obstacle avoidance. Takes minutes; with --rivals, half an hour."""
    page, numbers = (check_output(out / name) for name in ("index.html", "results.json"))
    from nmoe_planner.evaluation.papers import transformer as paper
    from nmoe_planner.report.transformer_page import tables, transformer_page

    result = paper.reproduce(page.parent, draws, fields, rivals, seed, announce=note)
    write_atomically(numbers, json.dumps(result.numbers, indent=2).encode())
    write_atomically(page, transformer_page(result).encode())
    for title, (headings, rows) in tables(result.numbers).items():
        print_table([title, *headings[1:]], rows)
    print(f"Wrote {page} and {numbers}")
