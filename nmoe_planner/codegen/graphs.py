"""Building blocks for graphs: named slices of a vector, branches and bounded loops."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import casadi as ca

FAN_OUT = 4  # passes in each level of a loop's tree


class Layout:
    """Named slices of one flat vector, for arrays and symbols alike."""

    def __init__(self, **sizes: int) -> None:
        ends = list(accumulate(sizes.values()))
        self.size = ends[-1]
        self.slices = {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}

    def __getitem__(self, name: str) -> slice:
        return self.slices[name]

    def split(self, vector: Any) -> dict[str, Any]:
        """The parts of a symbolic column."""
        offsets = [part.start for part in self.slices.values()]
        return dict(zip(self.slices, ca.vertsplit(vector, [*offsets, self.size]), strict=True))

    def join(self, **parts: Any) -> Any:
        """A symbolic column of all the parts."""
        return ca.vertcat(*(ca.vec(parts[name]) for name in self.slices))


def kernel(name: str, inputs: Sequence[ca.SX], outputs: Sequence[ca.SX]) -> ca.Function:
    """A scalar function with dense outputs and no repeated subexpression."""
    return ca.Function(name, inputs, [ca.densify(ca.SX(output)) for output in outputs], {"cse": True})


def when(condition: ca.MX, function: ca.Function, arguments: Sequence[ca.MX]) -> list[ca.MX]:
    """The function's outputs if the condition holds; else its leading arguments, and it is not run."""
    return _optional(function).call([condition, *arguments])


def _optional(function: ca.Function) -> ca.Function:
    inputs = [ca.MX.sym("input", function.sparsity_in(index)) for index in range(function.n_in())]
    skip = ca.Function(f"skip_{function.name()}", inputs, inputs[: function.n_out()])
    return ca.Function.if_else(f"maybe_{function.name()}", function, skip)


def repeat(step: ca.Function, unfinished: Callable[..., ca.MX], limit: int) -> ca.Function:
    """A while loop of at least `limit` passes, in which the outputs of `step` feed its leading inputs.

    It is a tree of branches, so leaving early skips whole subtrees and the code grows with log(limit).
    """
    passes, name = 1, step.name()
    while passes < limit:
        inputs = [ca.MX.sym("input", step.sparsity_in(index)) for index in range(step.n_in())]
        fixed = inputs[step.n_out() :]
        after, maybe = step.call(inputs), _optional(step)
        for _ in range(FAN_OUT - 1):  # in a row, so that the passes share their work memory
            after = maybe.call([unfinished(*after), *after, *fixed])
        passes *= FAN_OUT
        step = ca.Function(f"{name}_{passes}", inputs, after)
    return step
