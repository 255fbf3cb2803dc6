"""The baseline that learns nothing: the stored solution of the nearest request."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array


@dataclass(frozen=True, eq=False)
class Lookup:
    """One sample a row. Distances count in each feature's deviations, and every sample is looked at."""

    kind: ClassVar[str] = "look-up table"
    size: ClassVar[int] = 1  # cluster

    features: Array
    outputs: Array

    @property
    def summary(self) -> str:
        return f"a table of {len(self.features)} samples"

    @property
    def weights(self) -> Array:
        """|f - g|^2 is least where |g|^2 - 2 g.f is, which is one matrix product."""
        deviation = self.features.std(axis=0, dtype=float)
        pulls = self.features / np.where(deviation > 0, deviation, 1) ** 2
        parts = -2 * pulls.T, (pulls * self.features).sum(axis=1), self.outputs
        return np.concatenate([part.ravel() for part in parts], dtype=float)

    def graphs(self) -> tuple[ca.Function, ca.Function]:
        (count, inputs), outputs = self.features.shape, self.outputs.shape[1]
        offsets = [count * columns for columns in (0, inputs, inputs + 1, inputs + 1 + outputs)]
        features, weights = ca.MX.sym("features", inputs), ca.MX.sym("weights", offsets[-1])
        pulls, squares, _ = ca.vertsplit(weights, offsets)
        distances = ca.mac(ca.reshape(pulls, count, inputs), features, squares)
        nearest = ca.find(distances == ca.mmin(distances))
        row = weights.nz[offsets[2] + nearest * outputs + ca.DM(range(outputs))]
        gate = ca.Function("gate", [features, weights], [ca.MX(1)])
        return gate, ca.Function("lookup", [ca.MX.sym("cluster"), features, weights], [row])

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {}, {"features": self.features, "outputs": self.outputs}

    @classmethod
    def restored(cls, header: Mapping[str, Any], tensors: Mapping[str, Array]) -> Lookup:
        return cls(tensors["features"], tensors["outputs"])
