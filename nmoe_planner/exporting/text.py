"""Users' names and numbers as C. A name reaches the source only as an identifier made here, or as an escaped string."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping

PLAIN = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _.,:+-=<>()[]")
LONGEST_PREFIX = 40


def word(name: str) -> str:
    """ASCII letters, digits and single underscores. Accents are dropped, and θ is spelt theta."""
    spelt = []
    for character in unicodedata.normalize("NFKD", name):
        if character.isalnum() and not character.isascii():
            greek = re.fullmatch(r"GREEK \w+ LETTER (\w+)", unicodedata.name(character, ""))
            character = greek[1].lower() if greek else f"u{ord(character):x}"
        spelt.append("" if len(character) == 1 and unicodedata.combining(character) else character)
    return "_".join(re.findall(r"[A-Za-z0-9]+", "".join(spelt)))


def prefix_of(problem_name: str, given: str | None) -> str:
    """What every public name begins with. None stands alone, so even a keyword will do."""
    if given is None:
        made = word(problem_name).lower()
        return (made if made[:1].isalpha() else f"problem_{made}")[:LONGEST_PREFIX].rstrip("_")
    if not isinstance(given, str) or not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", given):
        raise ValueError(f"name must be lower-case ASCII words joined by underscores, like my_robot, not {given!r:.80}")
    if len(given) > LONGEST_PREFIX:
        raise ValueError(f"name has {len(given)} characters, but may have {LONGEST_PREFIX}")
    return given


def indices(lead: str, names: Iterable[str]) -> str:
    """An enum that numbers the names. Of those that would be spelt alike, the later ones get their index."""
    constants: list[str] = []
    for index, name in enumerate(names):
        constant = f"{lead}_{word(name).upper() or index}"
        while constant in constants:
            constant += f"_{index}"
        constants.append(constant)
    return f"enum {{{rows(constants)}}};\n" if constants else ""


def strings(names: Iterable[str]) -> str:
    """An initialiser of UTF-8 strings, with a null pointer after the last."""
    encoded = (name.encode(errors="replace") for name in names)
    literals = ("".join(chr(byte) if byte in PLAIN else f"\\{byte:03o}" for byte in name) for name in encoded)
    return "".join(f'\n    "{literal}",' for literal in literals) + "\n    0\n"


def number(value: float) -> str:
    return repr(float(value)).replace("inf", "INFINITY").replace("nan", "NAN")


def rows(words: Iterable[str]) -> str:
    return "\n" + textwrap.fill(", ".join(words), 120, initial_indent="    ", subsequent_indent="    ") + "\n"


def fill(template: str, values: Mapping[str, object]) -> str:
    """Replace each @key@, in one pass, so that no value is read as a template."""
    return re.sub(r"@(\w+)@", lambda match: str(values[match[1]]), template)
