"""A mixture of experts: a gate that says which cluster a request is in, and a regressor for each cluster."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, ClassVar

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array

Layer = tuple[Array, Array]  # weights (inputs, outputs) and biases (outputs,); an expert's lead with its index

LEAK = 0.2
ACTIVATIONS = {
    "silu": lambda x: x / (1 + ca.exp(-x)),
    "relu": lambda x: ca.fmax(x, 0),
    "leaky_relu": lambda x: ca.fmax(x, LEAK * x),
}
Shapes = Sequence[tuple[int, ...]]  # of each layer's weights


def gate_graph(features: ca.MX, weights: ca.MX, shapes: Shapes, activation: str) -> ca.MX:
    """Each cluster's probability."""
    scores = _perceptron(features, weights, shapes, len(shapes) - 1, activation)
    odds = ca.exp(scores - ca.mmax(scores))
    return odds / ca.sum1(odds)


def expert_graph(features: ca.MX, weights: ca.MX, shapes: Shapes, activation: str) -> ca.MX:
    """One expert's prediction. Its last two layers, to the principal components and from them, are linear."""
    return _perceptron(features, weights, shapes, len(shapes) - 2, activation)


def _perceptron(values: ca.MX, weights: ca.MX, shapes: Shapes, hidden: int, activation: str) -> ca.MX:
    sizes = [size for inputs, outputs in shapes for size in (inputs * outputs, outputs)]
    parts = ca.vertsplit(weights, np.cumsum([0, *sizes]).tolist())
    for index, (inputs, outputs) in enumerate(shapes):
        values = ca.mac(ca.reshape(parts[2 * index], outputs, inputs), values, parts[2 * index + 1])
        values = ACTIVATIONS[activation](values) if index < hidden else values
    return values


def stored_layers(tensors: Mapping[str, Array], group: str) -> list[Layer]:
    names = takewhile(lambda name: f"{name}.weights" in tensors, (f"{group}.{index}" for index in count()))
    return [(tensors[f"{name}.weights"], tensors[f"{name}.biases"]) for name in names]


@dataclass(frozen=True, eq=False)
class MixtureOfExperts:
    """Each expert predicts a few principal components of its own cluster, which `decoder` expands."""

    kind: ClassVar[str] = "mixture of experts"

    gate: Sequence[Layer]
    experts: Sequence[Layer]
    decoder: Layer
    activation: str = "silu"

    @property
    def size(self) -> int:
        """The number of experts."""
        return len(self.decoder[0])

    @property
    def summary(self) -> str:
        return f"{self.size} experts"

    @property
    def weights(self) -> Array:
        """All weights as the one vector that the graphs take: the gate's, then each expert's."""
        parts = [array for layer in self.gate for array in layer]
        for index in range(self.size):
            parts += [array[index] for layer in (*self.experts, self.decoder) for array in layer]
        return np.concatenate([part.ravel() for part in parts], dtype=float)

    def graphs(self) -> tuple[ca.Function, ca.Function]:
        """(features, weights) -> each expert's probability; and (expert, features, weights) -> its prediction."""
        gate = [weights.shape for weights, _ in self.gate]
        expert = [weights.shape[1:] for weights, _ in (*self.experts, self.decoder)]
        lengths = [sum((inputs + 1) * outputs for inputs, outputs in shapes) for shapes in (gate, expert)]
        offsets = [0, *(lengths[0] + index * lengths[1] for index in range(self.size + 1))]
        features, weights = ca.MX.sym("features", gate[0][0]), ca.MX.sym("weights", offsets[-1])
        blocks, own = ca.vertsplit(weights, offsets), ca.MX.sym("own", lengths[1])

        run = ca.Function("expert", [features, own], [expert_graph(features, own, expert, self.activation)])
        cases = [ca.Function("case", [features, weights], [run(features, block)]) for block in blocks[1:]]
        choose = ca.Function.conditional("experts", cases, cases[0])
        return ca.Function(
            "gate", [features, weights], [gate_graph(features, blocks[0], gate, self.activation)]
        ), choose

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        groups = {"gate": self.gate, "experts": self.experts, "decoder": [self.decoder]}
        return {"activation": self.activation}, {
            f"{group}.{index}.{part}": array
            for group, layers in groups.items()
            for index, layer in enumerate(layers)
            for part, array in zip(("weights", "biases"), layer, strict=True)
        }

    @classmethod
    def restored(cls, header: Mapping[str, Any], tensors: Mapping[str, Array]) -> MixtureOfExperts:
        gate, experts, decoder = (stored_layers(tensors, group) for group in ("gate", "experts", "decoder"))
        return cls(gate, experts, decoder[0], header["activation"])
