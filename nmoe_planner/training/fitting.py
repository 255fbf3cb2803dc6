"""Perceptrons in torch, and the loop that fits them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional

from nmoe_planner.arrays import Array
from nmoe_planner.networks.mixture import LEAK, Layer

PEAK_RATE = 1e-2
# Functions, and not modules: PyTorch's decoder swaps a module for ReLU when it copies its layers.
ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "silu": functional.silu,
    "relu": functional.relu,
    "leaky_relu": partial(functional.leaky_relu, negative_slope=LEAK),
}


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensor(array: Array) -> torch.Tensor:
    return torch.as_tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None, device=device())


def group_batches(counts: Sequence[int], size: int, generator: torch.Generator) -> Callable[[], torch.Tensor]:
    """For samples sorted into groups of these `counts`, a function that draws a row of `size` numbers from each."""
    lengths = torch.tensor(counts)[:, None]
    firsts = lengths.cumsum(0) - lengths
    return lambda: firsts + torch.randint(2**40, (len(counts), size), generator=generator) % lengths


class Perceptrons(torch.nn.Module):
    """Networks of one shape that share no weight. Running them as one batch trains each exactly as if alone."""

    def __init__(self, count: int, widths: Sequence[int], generator: torch.Generator, activation: str = "silu") -> None:
        super().__init__()

        def uniform(inputs: int, *shape: int) -> torch.Tensor:
            return (2 * torch.rand(count, *shape, generator=generator) - 1) / inputs**0.5

        self.weights = torch.nn.ParameterList(uniform(inputs, inputs, outputs) for inputs, outputs in pairwise(widths))
        self.biases = torch.nn.ParameterList(uniform(inputs, 1, outputs) for inputs, outputs in pairwise(widths))
        self.activation = ACTIVATIONS[activation]
        self.to(device())

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        """(count, batch, inputs) -> (count, batch, outputs)."""
        for index, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.baddbmm(biases, self.activation(values) if index else values, weights)
        return values

    def layers(self, mean: Array, deviation: Array) -> list[Layer]:
        """The weights as arrays, with the standardising of each network's inputs folded into its first layer."""
        layers = [
            (w.numpy(force=True), b.numpy(force=True)[:, 0]) for w, b in zip(self.weights, self.biases, strict=True)
        ]
        weights = layers[0][0] / deviation[:, :, None]
        layers[0] = weights.astype(np.float32), (layers[0][1] - (mean[:, None] @ weights)[:, 0]).astype(np.float32)
        return layers


def descend(
    network: torch.nn.Module,
    loss: Callable[[], torch.Tensor],
    steps: int,
    tick: Callable[[], None],
    peak_rate: float = PEAK_RATE,
    anneal: bool = True,
) -> None:
    """Adam, with a rate that rises and then anneals, or else stays at its peak. `loss` draws its own batch."""
    optimiser = torch.optim.Adam(network.parameters(), peak_rate, betas=(0.9, 0.99), fused=True)
    schedules = torch.optim.lr_scheduler
    schedule = (
        schedules.OneCycleLR(optimiser, peak_rate, total_steps=steps, pct_start=0.05, cycle_momentum=False)
        if anneal
        else schedules.ConstantLR(optimiser, factor=1)
    )
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
        tick()
