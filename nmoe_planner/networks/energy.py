"""Troy's two networks, a potential V and a damping K, built so that any weights give a stable law.

V's first layer is a rounded |e| of single coordinates of the error e, and each later layer rises with all of its
inputs. So every slope ∂V/∂eᵢ has the sign of eᵢ, which leaves the goal as the only minimum, and is bounded by a
number that is read off the weights. K ends in a softplus. Values are unit-free, and samples are columns.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from functools import cached_property
from math import expm1, log
from pathlib import Path
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.codegen import Layout
from nmoe_planner.networks.storage import read_model, write_model
from nmoe_planner.ocp.fingerprint import Fingerprint

KIND = "energy policy"
MAX_WIDTH, MAX_DEPTH = 256, 8
LEAST_DAMPING = 0.02  # so that K stays positive where its softplus underflows
FIRST_DAMPING = 2.0  # with a stiffness of 1, the untrained law is critically damped
WIDEST = 12.0  # e to this power bounds each positive weight and its inverse


@dataclass(frozen=True)
class EnergyNetwork:
    """The networks' sizes. V has `depth` hidden layers of `width` units a coordinate, and K of `width` units."""

    coordinates: int
    features: int  # K's inputs
    width: int
    depth: int

    def __post_init__(self) -> None:
        whole_number("width", self.width, 1, MAX_WIDTH)
        whole_number("depth", self.depth, 1, MAX_DEPTH)

    @cached_property
    def shapes(self) -> dict[str, tuple[int, int]]:
        n, width = self.coordinates, self.width
        shapes = {"sharpness": (n * width, 1), "steepness": (n, 1)}
        for layer in range(self.depth):
            last, inputs = layer == self.depth - 1, width if layer else n * width
            shapes[f"v{layer}"] = 1 if last else width, inputs
            shapes[f"v{layer}_bias"] = 0 if last else width, 1
        for layer in range(self.depth + 1):
            outputs = n if layer == self.depth else width
            shapes[f"k{layer}"], shapes[f"k{layer}_bias"] = (outputs, width if layer else self.features), (outputs, 1)
        return shapes

    @cached_property
    def layout(self) -> Layout:
        return Layout(**{name: rows * columns for name, (rows, columns) in self.shapes.items()})

    def first_weights(self, rng: np.random.Generator) -> Array:
        """K's last layer is zero, as in the paper. It feeds a softplus, which unlike a ReLU passes a gradient there."""
        weights = np.zeros(self.layout.size)
        for name, (rows, columns) in self.shapes.items():
            if name != "steepness" and not name.startswith(f"k{self.depth}"):
                weights[self.layout[name]] = rng.normal(size=rows * columns) * (0.5 if columns == 1 else columns**-0.5)
        weights[self.layout[f"k{self.depth}_bias"]] = log(expm1(FIRST_DAMPING**0.5))
        return weights

    def constrain(self, weights: ca.MX, steepest: Array) -> ca.MX:
        """Any weights, turned into those that `potential` and `damping` take, with V's slopes under `steepest`."""
        parts, n = self._matrices(weights), self.coordinates
        for name in ("sharpness", "steepness", *(f"v{layer}" for layer in range(self.depth))):
            parts[name] = ca.exp(ca.fmin(ca.fmax(parts[name], -WIDEST), WIDEST))
        paths = ca.MX(1)  # bounds the slope of V in each unit, since no activation has a slope above 1
        for layer in reversed(range(self.depth)):
            parts[f"v{layer}"] /= ca.sum2(parts[f"v{layer}"])
            paths = paths @ parts[f"v{layer}"]
        wanted = 1 / ca.sqrt(parts["steepness"] ** -2 + ca.DM(steepest**-2.0))
        parts["sharpness"] /= ca.repmat(wanted, self.width, 1)  # so that it sets the stiffness, however weak the motor
        parts["steepness"] = wanted / ca.sum2(ca.reshape(paths, n, self.width))
        return self.layout.join(**parts)

    def potential(self, error: ca.MX, constrained: ca.MX, shares: Array) -> ca.MX:
        """V, which is zero at the goal. `shares` is each coordinate's unit of energy, over V's own."""
        parts = self._matrices(constrained)
        sharp = parts["sharpness"] * ca.repmat(error, self.width, 1)
        heights = ca.repmat(parts["steepness"] * ca.DM(shares), self.width, 1) / parts["sharpness"]
        values = heights * (ca.sqrt(1 + sharp**2) - 1)
        for layer in range(self.depth - 1):
            bias = parts[f"v{layer}_bias"]
            values = _ramp(parts[f"v{layer}"] @ values + bias) - _ramp(bias)
        return parts[f"v{self.depth - 1}"] @ values

    def damping(self, features: ca.MX, constrained: ca.MX) -> ca.MX:
        """The diagonal of K."""
        parts, values = self._matrices(constrained), features
        for layer in range(self.depth + 1):
            inputs = values / ca.sqrt(1 + values**2) if layer else values
            values = parts[f"k{layer}"] @ inputs + parts[f"k{layer}_bias"]
        # Squared, since it has to span the gap between coasting and braking.
        return LEAST_DAMPING + (ca.fmax(values, 0) + ca.log1p(ca.exp(-ca.fabs(values)))) ** 2

    def _matrices(self, weights: ca.MX) -> dict[str, ca.MX]:
        return {name: ca.reshape(part, *self.shapes[name]) for name, part in self.layout.split(weights).items()}


def _ramp(values: ca.MX) -> ca.MX:
    """A smooth ReLU whose slope, unlike a softplus's, never underflows to zero."""
    return (values + ca.sqrt(1 + values**2)) / 2


@dataclass(frozen=True)
class Objective:
    """The paper's loss: the goal's Gaussian likelihood after `seconds`, plus `effort` times the integral of |u|."""

    seconds: float
    variance: float = 1e-3
    effort: float = 1e-4
    steps: int = 100  # in which training integrates; the law bears commands that are held for as long as one

    def excess(self, squared_error: Any, impulse: Any) -> Any:
        """The loss less its `floor`, for arrays or symbols."""
        return squared_error / (2 * self.variance) + self.effort * impulse

    def floor(self, states: int) -> float:
        """The loss of a run that ends on the goal with no effort."""
        return states / 2 * log(2 * np.pi * self.variance)


@dataclass(frozen=True, eq=False, repr=False)
class EnergyModel:
    network: EnergyNetwork
    weights: Array  # unconstrained, so that no file can hold an unstable law
    objective: Objective
    fingerprint: Fingerprint
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def problem_name(self) -> str:
        return self.fingerprint["name"]

    def __repr__(self) -> str:
        return f"<EnergyModel of {self.problem_name}: {len(self.weights)} weights>"

    def save(self, path: str | Path) -> None:
        header = {"kind": KIND, "network": asdict(self.network), "objective": asdict(self.objective)}
        write_model(
            path, {**header, "fingerprint": self.fingerprint, "training": self.training}, {"weights": self.weights}
        )

    @classmethod
    def load(cls, path: str | Path) -> EnergyModel:
        header, tensors = read_model(path)
        if header.get("kind") != KIND:
            raise ValueError(f"{path} holds a model of kind {header.get('kind')!r}, but this needs an {KIND}")
        try:
            network, objective = EnergyNetwork(**header["network"]), Objective(**header["objective"])
            model = cls(network, tensors["weights"], objective, header["fingerprint"], header["training"])
        except (KeyError, TypeError) as error:
            raise ValueError(f"the model file {path} is damaged: its header or tensors are amiss ({error})") from None
        if model.weights.shape != (network.layout.size,):
            raise ValueError(f"the model file {path} is damaged: its weights do not fit its network")
        return model
