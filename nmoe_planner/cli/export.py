"""`nmoe export`."""

from pathlib import Path
from typing import Annotated

import typer

from nmoe_planner import catalog
from nmoe_planner.cli.console import working
from nmoe_planner.cli.options import ModelFile, ProblemName, check_folder, load_planner


def export(
    problem_name: ProblemName,
    out: Annotated[Path, typer.Option(help="The folder to write. Only an earlier export's files are replaced.")],
    model: ModelFile = None,
    period: Annotated[float, typer.Option(help="Seconds between the tracker's commands.")] = 0.01,
    name: Annotated[str | None, typer.Option(help="Begins every C name. By default, the problem's own.")] = None,
) -> None:
    """Write a planner and its tracker as C that needs no library and no heap."""
    problem = catalog.load_problem(problem_name)
    if model is None and problem_name not in catalog.PLANNERS:
        raise ValueError(f"{problem.name} has no shipped planner: give a --model from `nmoe train`")
    check_folder(out)
    from nmoe_planner import exporting
    from nmoe_planner.control import Tracker

    tracker, planner = Tracker(problem, period=period), load_planner(problem_name, problem, model)
    with working("Writing C"):
        written = exporting.export(planner, out, tracker, name)
    print(*written, sep="\n")
