"""A mixture of experts whose weights stay in the program's read-only data, and are widened as they are needed.

The graphs compute in doubles, which for all the experts at once would take megabytes. Each weight is stored as the
leading three bytes of its float, which moves it by under 1e-5 of itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np

from nmoe_planner.networks.mixture import MixtureOfExperts, Shapes, expert_graph, gate_graph

PER_LINE = 20


@dataclass(frozen=True, eq=False)
class StoredExperts(MixtureOfExperts):
    """In place of the weights, its graphs take the index of the first. They call stand-ins for the C in `bodies`."""

    def graphs(self) -> tuple[ca.Function, ca.Function]:
        gate, expert = self._shapes
        features, index, origin = ca.MX.sym("features", gate[0][0]), ca.MX.sym("expert"), ca.MX.sym("origin")

        def run(graph: Callable[..., ca.MX], shapes: Shapes, first: ca.MX) -> list[ca.MX]:
            sizes = _sizes(shapes)
            parts = [self._readers[size](first + sum(sizes[:place])) for place, size in enumerate(sizes)]
            return [graph(features, ca.vertcat(*parts), shapes, self.activation)]

        first = origin + sum(_sizes(gate)) + index * sum(_sizes(expert))
        return (
            ca.Function("gate", [features, origin], run(gate_graph, gate, origin)),
            ca.Function("experts", [index, features, origin], run(expert_graph, expert, first)),
        )

    @property
    def bodies(self) -> dict[str, str]:
        return {
            reader.name(): f"  widen((long)*arg[0], {size}, res[0]);\n  return 0;\n"
            for size, reader in self._readers.items()
        }

    def tables(self) -> dict[str, str]:
        """Initialisers of each weight's upper two bytes, and of its third."""
        bits = (self.weights.astype(np.float32).view(np.uint32) + 0x80) >> 8
        return {"upper": _table((bits >> 8).tolist()), "lower": _table((bits & 0xFF).tolist())}

    @cached_property
    def _shapes(self) -> tuple[Shapes, Shapes]:
        return [each.shape for each, _ in self.gate], [each.shape[1:] for each, _ in (*self.experts, self.decoder)]

    @cached_property
    def _readers(self) -> dict[int, ca.Function]:
        """By size: the index of a weight -> that many weights, from it on."""
        first, sizes = ca.SX.sym("first"), sorted({size for shapes in self._shapes for size in _sizes(shapes)})
        return {size: ca.Function(f"read_{size}", [first], [ca.repmat(first, size)]) for size in sizes}


def _sizes(shapes: Shapes) -> list[int]:
    return [size for inputs, outputs in shapes for size in (inputs * outputs, outputs)]


def _table(values: list[int]) -> str:
    return ",\n".join(",".join(map(str, values[at : at + PER_LINE])) for at in range(0, len(values), PER_LINE))
