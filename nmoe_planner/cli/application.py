"""The list of commands, and how an error ends one."""

import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

import typer

from nmoe_planner.cli import reproduce
from nmoe_planner.cli.demo import demo
from nmoe_planner.cli.energy import reproduce_energy, shape
from nmoe_planner.cli.evaluate import evaluate
from nmoe_planner.cli.export import export
from nmoe_planner.cli.learn import generate, recipe, train
from nmoe_planner.cli.plan import compile_ahead, plan
from nmoe_planner.cli.requests import join_vectors

BAD_INPUT = 2  # the exit status, as for a mistyped option

app = typer.Typer(
    help="Learned, certified optimal trajectory planning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, plan, generate, train, shape, evaluate, export, recipe):
    app.command()(command)
app.command("compile")(compile_ahead)
reproduce.app.command("energy")(reproduce_energy)
app.add_typer(reproduce.app, name="reproduce")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 1 if it found no plan, 2 for bad input, and 130 after Ctrl-C."""
    words = join_vectors(sys.argv[1:] if arguments is None else arguments)
    try:
        app(words, prog_name="nmoe")
    except Exception as error:
        message = _in_problem_file(error, words) or _plain(error)
        if message is None:
            raise
        print(f"nmoe: {message}", file=sys.stderr)
        sys.exit(BAD_INPUT)


def _plain(error: Exception) -> str | None:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).split()) if isinstance(error, ValueError | OSError | ModuleNotFoundError) else None


def _in_problem_file(error: Exception, words: Sequence[str]) -> str | None:
    """The error with the user's own line, if it arose in or under a problem file that the command names."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.msg}\n    {(error.text or '').strip()}"
    named = (word.removeprefix("--problem=").rpartition(":")[0] for word in words)
    files = {str(Path(name).expanduser().resolve()) for name in named if name.endswith(".py")}
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
    if not frames:
        return None
    return f"{frames[-1].filename}, line {frames[-1].lineno}: {type(error).__name__}: {error}\n    {frames[-1].line}"
