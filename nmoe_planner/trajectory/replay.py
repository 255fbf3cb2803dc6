"""Reading a scalar CasADi function step by step, to run it on another kind of number."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import casadi as ca

Value = TypeVar("Value")


class Instruction(NamedTuple):
    """An input's source is (argument, entry) and an output's target (result, entry); all else are registers."""

    operation: int
    source: list[int]
    target: list[int]
    constant: float


def instructions(function: ca.Function) -> Iterator[Instruction]:
    for k in range(function.n_instructions()):
        operation = function.instruction_id(k)
        constant = function.instruction_constant(k) if operation == ca.OP_CONST else 0.0
        yield Instruction(operation, function.instruction_input(k), function.instruction_output(k), constant)


def replay(
    function: ca.Function,
    arguments: Sequence[Sequence[Value]],
    constant: Callable[[float], Value],
    apply: Callable[..., Value],
) -> list[Value]:
    """The entries of a function's one dense output, where `apply(operation, *operands)` does each step."""
    work: dict[int, Value] = {}
    results: dict[int, Value] = {}
    for operation, source, target, number in instructions(function):
        if operation == ca.OP_INPUT:
            work[target[0]] = arguments[source[0]][source[1]]
        elif operation == ca.OP_OUTPUT:
            results[target[1]] = work[source[0]]
        elif operation == ca.OP_CONST:
            work[target[0]] = constant(number)
        else:
            work[target[0]] = apply(operation, *(work[index] for index in source))
    return [results[index] for index in range(len(results))]


def evaluate(operation: int, *operands: ca.SX) -> ca.SX:
    return (ca.SX.unary if len(operands) == 1 else ca.SX.binary)(operation, *operands)
