"""The arguments that several commands share."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from nmoe_planner import catalog
from nmoe_planner.cli.console import note, working
from nmoe_planner.networks import Model
from nmoe_planner.ocp import Problem
from nmoe_planner.planning import Planner

NO_PLAN = 1  # the exit status
PROBLEM_HELP = f"{', '.join(catalog.SHIPPED)}, or my_file.py:my_problem."

ProblemName = Annotated[str, typer.Argument(metavar="PROBLEM", help=PROBLEM_HELP)]
ModelFile = Annotated[Path | None, typer.Option(help="A model from `nmoe train`. A shipped problem has its own.")]
Seed = Annotated[int, typer.Option(min=0, help="Of the random numbers.")]


def load_planner(name: str, problem: Problem, model: Path | None) -> Planner:
    """With the model given, or else the shipped one, or else none."""
    if model is None and name in catalog.PLANNERS:
        model = catalog.model_path(name)
    loaded = None if model is None else Model.load(model.expanduser())
    if loaded is None:
        note("No --model was given, so each request is solved by restarts.")
    with working(f"Loading {problem.name}; the first time, it is compiled"):
        return Planner(problem, loaded)


def check_output(path: Path, suffix: str | None = None, *inputs: Path | None) -> Path:
    """Refuse now, and not after the work, a file that cannot be written or that would replace the wrong thing."""
    path = path.expanduser()
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is {'a folder' if path.is_dir() else 'not an ordinary file'}")
    if suffix and path.exists() and path.suffix.lower() != suffix:
        raise ValueError(f"cannot write {path}: it exists and is no {suffix} file, so choose another name")
    if any(each and each.expanduser().resolve() == path.resolve() for each in inputs):
        raise ValueError(f"cannot write {path}: it is also an input, so choose another name")
    check_folder(path.parent)
    return path


def check_folder(folder: Path) -> None:
    """Refuse a folder that files cannot be written in, without making it yet."""
    folder = folder.expanduser().absolute()
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise ValueError(f"cannot write in {nearest}: {error.strerror}") from None
