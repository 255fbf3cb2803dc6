"""Compiling functions into a shared library, cached per user by content."""

import atexit
import hashlib
import inspect
import logging
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import casadi as ca
import platformdirs

from nmoe_planner.codegen import tuning
from nmoe_planner.files import write_atomically

log = logging.getLogger(__name__)

# Higher levels compile many times slower and gain nothing on straight-line code; the second flag fuses multiply-adds.
FLAGS = (
    "-O1",
    "-fexpensive-optimizations",
    "-march=native",
    "-fno-math-errno",
    "-fvisibility=hidden",
    "-DGCC_HASCLASSVISIBILITY",
    "-fPIC",
    "-shared",
)
_TUNING = tuning.RUNTIME + inspect.getsource(tuning)  # a change to either makes new builds


def cache_folder() -> Path:
    return Path(os.environ.get("NMOE_CACHE") or platformdirs.user_cache_dir("nmoe_planner"))


def compile_functions(functions: Sequence[ca.Function]) -> dict[str, ca.Function]:
    """The functions by name, compiled. Without a C compiler they are returned as they are, and run slower."""
    compiler = tuple(shlex.split(os.environ.get("CC") or "cc"))
    if not shutil.which(compiler[0]):
        log.warning("no C compiler (%s) was found, so planning runs about 20 times slower", compiler[0])
        return {function.name(): function for function in functions}
    generator = ca.CodeGenerator("functions.c")
    for function in functions:
        generator.add(function)
    source = generator.dump()
    digest = hashlib.sha256(f"{_target(compiler)}{FLAGS}{_TUNING}{source}".encode()).hexdigest()[:32]
    name = f"{digest}.so"
    library = cache_folder() / name
    if not _holds(library):
        library = _writable(cache_folder()) / name
    if not _holds(library):
        log.info("compiling %s, once", functions[0].name())
        write_atomically(library, _build(compiler, tuning.tune(source, functions)))
    importer = ca.Importer(str(library), "dll")
    return {function.name(): ca.external(function.name(), importer) for function in functions}


def _holds(library: Path) -> bool:
    return os.access(library, os.R_OK) and library.stat().st_size > 0


@cache
def _writable(folder: Path) -> Path:
    """The folder, or else a private one that lasts as long as this process, as with a read-only home."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        log.warning("cannot write in %s (%s), so each start compiles again: set NMOE_CACHE", folder, error.strerror)
        folder = Path(tempfile.mkdtemp(prefix="nmoe-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@cache
def _target(compiler: tuple[str, ...]) -> str:
    """The compiler's version and this processor's features, since machines may share a home folder."""
    return _run([*compiler, "-march=native", "-dM", "-E", "-x", "c", os.devnull])


def _build(compiler: tuple[str, ...], source: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        code, library = Path(folder, "functions.c"), Path(folder, "functions.so")
        code.write_text(source, encoding="utf-8")
        _run([*compiler, *FLAGS, str(code), "-o", str(library), "-lm"])
        return library.read_bytes()


def _run(command: Sequence[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"the C compiler failed; set CC to a working one.\n{result.stderr[-2000:]}")
    return result.stdout
