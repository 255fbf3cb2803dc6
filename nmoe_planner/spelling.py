"""Guessing the name that a caller meant, for the errors that refuse an unknown one."""

from collections.abc import Iterable
from difflib import get_close_matches

LIKENESS = 0.65  # from 0 to 1: a name this like a known one is taken for a slip


def meant(name: object, known: Iterable[str], likeness: float = LIKENESS) -> str | None:
    """The known name that is most like this one, whatever its letter case, if any is like it."""
    folded = {each.casefold(): each for each in known}
    close = get_close_matches(str(name).casefold(), folded, 1, likeness)
    return folded[close[0]] if close else None


def suggestion(name: object, known: Iterable[str]) -> str:
    """The end of a message that has already listed the known names: nothing unless one is like this one."""
    return f"; did you mean {close}?" if (close := meant(name, known)) else ""


def advice(name: object, known: Iterable[str]) -> str:
    """The known name that was meant, or else all of them."""
    known = list(known)
    return f"did you mean {close}?" if (close := meant(name, known)) else f"use one of {', '.join(known)}"
