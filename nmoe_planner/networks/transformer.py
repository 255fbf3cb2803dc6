"""An encoder-decoder Transformer that writes a solution one token at a time, as a graph that needs no torch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.networks.mixture import ACTIVATIONS, Layer, gate_graph, stored_layers

NORM_EPSILON = 1e-5  # PyTorch's


@dataclass(frozen=True, eq=False)
class Transformer:
    """A gate names the cluster, and the Transformer is told it, so that it never averages two ways round.

    `tensors` are PyTorch's, by name, each matrix as (outputs, inputs). `sources` holds the features that make each
    of the encoder's tokens, one token a row, and `targets` the outputs that make each of the decoder's.
    """

    kind: ClassVar[str] = "transformer"

    gate: Sequence[Layer]
    tensors: Mapping[str, Array]
    sources: Array
    targets: Array
    heads: int
    layers: int
    activation: str

    @property
    def size(self) -> int:
        """The number of clusters."""
        return len(self.tensors["clusters"])

    @property
    def summary(self) -> str:
        return f"a Transformer of {len(self.targets)} tokens and {self.size} clusters"

    @property
    def weights(self) -> Array:
        """All weights as the one vector that the graphs take: the gate's, then each tensor column by column."""
        parts = [array for layer in self.gate for array in layer] + [each.T for each in self._matrices().values()]
        return np.concatenate([part.ravel() for part in parts], dtype=float)

    def _matrices(self) -> dict[str, Array]:
        """Each tensor as the graph holds it: a vector as a column, and a table with one entry a column."""
        tables = ("clusters", "source_positions", "target_positions")
        return {
            name: tensor.T if name in tables else tensor.reshape(len(tensor), -1)
            for name, tensor in sorted(self.tensors.items())
        }

    def graphs(self) -> tuple[ca.Function, ca.Function]:
        """(features, weights) -> each cluster's probability; and (cluster, features, weights) -> its prediction."""
        matrices, shapes = self._matrices(), [weights.shape for weights, _ in self.gate]
        sizes = [sum((inputs + 1) * outputs for inputs, outputs in shapes), *(each.size for each in matrices.values())]
        features, weights = ca.MX.sym("features", shapes[0][0]), ca.MX.sym("weights", sum(sizes))
        gate, *blocks = ca.vertsplit(weights, np.cumsum([0, *sizes]).tolist())
        named = {name: ca.reshape(block, *matrices[name].shape) for name, block in zip(matrices, blocks, strict=True)}
        cluster = ca.MX.sym("cluster")
        outputs = _Graph(self, named).run(ca.DM(range(self.size)) == cluster, features)
        return (
            ca.Function("gate", [features, weights], [gate_graph(features, gate, shapes, "silu")]),
            ca.Function("transformer", [cluster, features, weights], [outputs]),
        )

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        tensors = {f"transformer.{name}": tensor for name, tensor in self.tensors.items()}
        for index, (weights, biases) in enumerate(self.gate):
            tensors |= {f"gate.{index}.weights": weights, f"gate.{index}.biases": biases}
        header = {"heads": self.heads, "layers": self.layers, "activation": self.activation}
        return {**header, "tensors": sorted(self.tensors)}, {
            **tensors,
            "sources": self.sources,
            "targets": self.targets,
        }

    @classmethod
    def restored(cls, header: Mapping[str, Any], tensors: Mapping[str, Array]) -> Transformer:
        own = {name: tensors[f"transformer.{name}"] for name in header["tensors"]}
        settings = (header[name] for name in ("heads", "layers", "activation"))
        return cls(stored_layers(tensors, "gate"), own, tensors["sources"], tensors["targets"], *settings)


class _Graph:
    """The twin of torch.nn.Transformer's forward pass, with one token a column."""

    def __init__(self, network: Transformer, tensors: Mapping[str, ca.MX]) -> None:
        self._network, self._tensors = network, tensors
        self._width = tensors["clusters"].size1()
        self._head_width = self._width // network.heads

    def run(self, cluster: ca.MX, features: ca.MX) -> ca.MX:
        """The paper's Algorithm 1. Each token's keys and values are computed once, and kept for those that follow."""
        network, tensors = self._network, self._tensors
        memory = self._encode(cluster, features)
        names = [f"core.decoder.layers.{index}" for index in range(network.layers)]
        seen = [ca.vertsplit(self._linear(f"{name}.multihead_attn.keys_values", memory), self._width) for name in names]
        caches: list[tuple[list[ca.MX], list[ca.MX]]] = [([], []) for _ in names]
        tokens = [ca.MX(ca.DM.ones(network.targets.shape[1]) / 2)]
        for position in ca.horzsplit(tensors["target_positions"]):
            x = self._linear("embed_target", 2 * tokens[-1] - 1) + position
            for name, (keys, values), encoded in zip(names, caches, seen, strict=True):
                key, value = ca.vertsplit(self._linear(f"{name}.self_attn.keys_values", x), self._width)
                keys.append(key)
                values.append(value)
                attended = self._attend(f"{name}.self_attn", x, ca.horzcat(*keys), ca.horzcat(*values))
                x = self._norm(f"{name}.norm1", x + attended)
                x = self._norm(f"{name}.norm2", x + self._attend(f"{name}.multihead_attn", x, *encoded))
                x = self._norm(f"{name}.norm3", x + self._feed_forward(name, x))
            tokens.append(1 / (1 + ca.exp(-self._linear("head", self._norm("core.decoder.norm", x)))))
        first = np.unique(network.targets, return_index=True)[1]
        return tensors["low"] + tensors["span"] * ca.vertcat(*tokens[1:])[first.tolist()]

    def _encode(self, cluster: ca.MX, features: ca.MX) -> ca.MX:
        network, tensors = self._network, self._tensors
        standard = (features - tensors["mean"]) / tensors["deviation"]
        source = ca.reshape(standard[network.sources.ravel().tolist()], -1, len(network.sources))
        x = self._linear("embed_source", source) + tensors["source_positions"] + tensors["clusters"] @ cluster
        for name in (f"core.encoder.layers.{index}" for index in range(network.layers)):
            keys, values = ca.vertsplit(self._linear(f"{name}.self_attn.keys_values", x), self._width)
            attended = [self._attend(f"{name}.self_attn", token, keys, values) for token in ca.horzsplit(x)]
            x = self._norm(f"{name}.norm1", x + ca.horzcat(*attended))
            x = self._norm(f"{name}.norm2", x + self._feed_forward(name, x))
        return self._norm("core.encoder.norm", x)

    def _linear(self, name: str, x: ca.MX) -> ca.MX:
        return ca.mac(self._tensors[f"{name}.weight"], x, ca.repmat(self._tensors[f"{name}.bias"], 1, x.size2()))

    def _feed_forward(self, name: str, x: ca.MX) -> ca.MX:
        hidden = ACTIVATIONS[self._network.activation](self._linear(f"{name}.linear1", x))
        return self._linear(f"{name}.linear2", hidden)

    def _norm(self, name: str, x: ca.MX) -> ca.MX:
        centred = [token - ca.dot(token, ca.DM.ones(self._width) / self._width) for token in ca.horzsplit(x)]
        unit = [token * (1 / ca.sqrt(ca.dot(token, token) / self._width + NORM_EPSILON)) for token in centred]
        return ca.horzcat(*(self._tensors[f"{name}.weight"] * each + self._tensors[f"{name}.bias"] for each in unit))

    def _attend(self, name: str, token: ca.MX, keys: ca.MX, values: ca.MX) -> ca.MX:
        if keys.size2() > 1:  # a lone key takes all the attention
            heads = ca.sparsify(ca.DM(np.kron(np.eye(self._network.heads), np.ones(self._head_width))))
            query = self._linear(f"{name}.query", token) / self._head_width**0.5
            scores = heads @ (keys * query)
            odds = ca.exp(scores - reduce(ca.fmax, ca.horzsplit(scores)))
            values = ca.sum2(values * (heads.T @ (odds / ca.sum2(odds))))
        return self._linear(f"{name}.out_proj", values)
