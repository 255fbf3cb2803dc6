"""YAML as people type it, read strictly: every value is text until a schema says what it is."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 500_000
MAX_DEPTH = 8
NOTHING = ("", "~", "null")

Place = tuple[str | int, ...]  # the keys and indices that lead to a value


def read_document(path: Path) -> tuple[Any, dict[Place, int]]:
    """Mappings, lists and text, and the line of each. A key with no value is left out."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"the file is over the limit of {MAX_BYTES // 1000} kB")
    lines: dict[Place, int] = {}
    text = content.decode(json.detect_encoding(content), errors="replace").replace("\N{NO-BREAK SPACE}", " ")
    try:
        events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        documents = [
            _value(next(events), events, (), lines) for each in events if type(each) is yaml.DocumentStartEvent
        ]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        tabs = "; indent with spaces, and not with tabs" * ("\t" in "".join(text.splitlines()[line : line + 1]))
        raise ValueError(f"line {line + 1} is not YAML: {error.problem}{tabs}") from None
    except yaml.YAMLError as error:
        raise ValueError(f"it is not text in YAML: {str(error).splitlines()[0]}") from None
    if len(documents := [each for each in documents if each is not None]) != 1:
        raise ValueError(f"it holds {len(documents)} documents, but needs one")
    return documents[0], lines


def _value(event: yaml.Event, events: Iterator[yaml.Event], place: Place, lines: dict[Place, int]) -> Any:
    line = lines.setdefault(place, event.start_mark.line + 1 if event.start_mark else 0)
    if isinstance(event, yaml.ScalarEvent):
        return None if event.value.lower() in NOTHING else event.value.replace("\N{MINUS SIGN}", "-")
    if isinstance(event, yaml.AliasEvent) or len(place) >= MAX_DEPTH:
        raise ValueError(f"line {line}: aliases, and nesting over {MAX_DEPTH} deep, are not read: write it out plainly")
    items: dict[Any, Any] = {}
    while not isinstance(first := next(events), yaml.CollectionEndEvent):
        key: str | int = len(items)
        if isinstance(event, yaml.MappingStartEvent):
            line = first.start_mark.line + 1 if first.start_mark else 0
            if not isinstance(first, yaml.ScalarEvent):
                raise ValueError(f"line {line}: a key must be a name")
            if (key := first.value) in items:
                raise ValueError(f"line {line}: {key!r:.40} is given twice")
            lines[(*place, key)], first = line, next(events)
        items[key] = _value(first, events, (*place, key), lines)
    if isinstance(event, yaml.SequenceStartEvent):
        return list(items.values())
    return {key: value for key, value in items.items() if value is not None}
