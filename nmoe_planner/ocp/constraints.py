"""Reading comparisons as named margins."""

from dataclasses import dataclass

import casadi as ca

NAME_LENGTH = 80


@dataclass(frozen=True)
class Constraint:
    name: str
    margin: ca.SX  # held at or above zero, or at zero
    equality: bool = False


def read_constraints(comparisons: ca.SX, name: str | None) -> list[Constraint]:
    """One constraint for each entry of a column of comparisons."""
    entries = [part for entry in ca.vertsplit(comparisons) for part in _conjuncts(entry)]
    constraints = []
    for index, entry in enumerate(entries):
        label = name if len(entries) == 1 or not name else f"{name}[{index}]"
        if entry.is_one():
            continue  # CasADi has already seen that it always holds
        if entry.op() not in (ca.OP_LE, ca.OP_LT, ca.OP_EQ):
            raise ValueError(
                f"subject_to needs a comparison (<=, >= or ==) of this problem's symbols, not {label or entry}"
            )
        small, large, equality = entry.dep(0), entry.dep(1), entry.op() == ca.OP_EQ
        written = f"{large} >= {small}" if small.is_constant() else f"{small} <= {large}"
        written = f"{small} == {large}" if equality else written
        constraints.append(Constraint(label or written[:NAME_LENGTH], large - small, equality))
    return constraints


def _conjuncts(entry: ca.SX) -> list[ca.SX]:
    return _conjuncts(entry.dep(0)) + _conjuncts(entry.dep(1)) if entry.op() == ca.OP_AND else [entry]


def limit_constraints(name: str, symbol: ca.SX, lower: ca.SX, upper: ca.SX) -> list[Constraint]:
    """The finite sides of one variable's limits."""
    sides = (
        (lower, Constraint(f"{name} >= {lower}", symbol - lower)),
        (upper, Constraint(f"{name} <= {upper}", upper - symbol)),
    )
    return [constraint for side, constraint in sides if not side.is_constant() or side.is_regular()]
