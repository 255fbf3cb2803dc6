"""Catching the slips in a parameter file that ROS passes over in silence."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path

import yaml

from nmoe_planner.ros.settings import Settings

MAX_BYTES = 1_000_000
LIKENESS = 0.8  # from 0 to 1; high, since a robot's file also holds other packages' nodes and keys
SECTION = "ros__parameters"
WILDCARDS = {"**": "(/[^/]+)*", "*": "/[^/]+"}


def check_file(path: Path, nodes: Collection[str], namespace: str) -> None:
    """Refuse a file that is no YAML, that misspells one of `nodes`, or that addresses none of them."""
    try:
        if not path.is_file():
            raise ValueError("it does not exist")
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
        with path.open("rb") as file:
            sections = list(_sections(yaml.compose(file, yaml.SafeLoader), [], set()))
        for *_, name in sections:
            if name not in nodes and (meant := _meant(name, nodes)):
                raise ValueError(f"there is no node {name!r:.60}; did you mean {meant}?")
        patterns = ["".join(WILDCARDS.get(part) or f"/{re.escape(part)}" for part in each) for each in sections]
        addresses = ["/".join(["", *_parts(namespace), node]) for node in nodes]
        if not any(re.fullmatch(pattern, address) for pattern in patterns for address in addresses):
            raise ValueError(f"it sets nothing for {', '.join(addresses)}: begin a section as /**/planner:")
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"params_file {path}: {' '.join(str(error).split())}") from None


def unused_keys(given: Iterable[str], declared: Collection[str]) -> list[str]:
    """The keys that none of these nodes knows. One that is nearly a `declared` one, or the problem's, is refused."""
    known = {*declared, *_fields(Settings)}
    unknown = [key for key in given if key not in known]
    for key in unknown:
        if meant := f"parameters.{key}" if f"parameters.{key}" in declared else _meant(key, declared):
            raise ValueError(f"there is no parameter {key!r:.60}; did you mean {meant}?")
        if key.startswith("parameters."):  # passing over a limit would leave the robot with its default
            names = [each.removeprefix("parameters.") for each in declared if each.startswith("parameters.")]
            raise ValueError(f"there is no parameter {key!r:.60}; this problem has: {', '.join(names) or 'none'}")
    return unknown


def _fields(settings: type[Settings]) -> set[str]:
    return set(settings.model_fields).union(*map(_fields, settings.__subclasses__()))


def _meant(name: str, known: Collection[str]) -> str | None:
    return next(iter(get_close_matches(name.casefold(), known, 1, LIKENESS)), None)


def _parts(name: str) -> list[str]:
    return [part for part in name.split("/") if part]


def _sections(node: yaml.Node | None, names: list[str], seen: set[int]) -> Iterator[list[str]]:
    """The parts of each section's node name, which may be spread over nested keys."""
    if node is None:
        return
    line = node.start_mark.line + 1
    if not isinstance(node, yaml.MappingNode):
        raise ValueError(f"line {line} has a value that is not under a node's name and {SECTION}")
    if id(node) in seen:
        raise ValueError(f"line {line} is used again through an alias, which ROS does not read")
    seen.add(id(node))
    for key, value in node.value:
        name = str(key.value)
        if name == SECTION and names:
            yield names
        elif name != SECTION and _meant(name, [SECTION]):
            raise ValueError(f"line {key.start_mark.line + 1} has {name!r:.60}; did you mean {SECTION}?")
        else:
            yield from _sections(value, names + _parts(name) * (name != SECTION), seen)
