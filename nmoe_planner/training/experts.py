"""Fitting a gate and its experts, separately, to clustered samples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from nmoe_planner.arrays import Array
from nmoe_planner.networks import MixtureOfExperts
from nmoe_planner.networks.mixture import Layer
from nmoe_planner.training.clustering import principal_axes
from nmoe_planner.training.fitting import Perceptrons, descend, group_batches, tensor
from nmoe_planner.training.stream import Stream, Window

GATE_BATCH, EXPERT_BATCH = 512, 96
LEAST_INPUT_DEVIATION = 0.1
HUBER_WIDTH = 0.02  # in scales: past this, errors count linearly, so that a stray solution pulls little


@dataclass(frozen=True)
class Shape:
    gate: tuple[int, ...]  # hidden widths
    experts: tuple[int, ...]
    components: int  # of each cluster's trajectories
    activation: str = "silu"


def fit_mixture(stream: Stream, shape: Shape, steps: int, seed: int, tick: Callable[[], None]) -> MixtureOfExperts:
    """Takes `steps` for the experts and half as many for the gate."""
    generator = torch.Generator().manual_seed(seed)
    gate = fit_gate(stream, shape.gate, shape.activation, steps // 2, generator, tick)
    experts, decoder = _fit_experts(stream, shape, steps, generator, tick)
    return MixtureOfExperts(gate, experts, decoder, shape.activation)


def _standard(groups: list[Array]) -> tuple[Array, Array]:
    deviations = np.array([group.std(axis=0) for group in groups])
    return np.array([group.mean(axis=0) for group in groups]), np.maximum(deviations, LEAST_INPUT_DEVIATION)


def fit_gate(
    stream: Stream,
    widths: tuple[int, ...],
    activation: str,
    steps: int,
    generator: torch.Generator,
    tick: Callable[[], None],
) -> list[Layer]:
    features, _, labels = stream.first
    mean, deviation = _standard([features])
    windows = stream.each_step(steps, lambda each: (tensor((each.features - mean) / deviation), tensor(each.labels)))
    gate = Perceptrons(1, (features.shape[1], *widths, labels.max() + 1), generator, activation)

    def loss() -> torch.Tensor:
        inputs, targets = next(windows)
        batch = torch.randint(len(targets), (1, GATE_BATCH), generator=generator)
        return functional.cross_entropy(gate(inputs[batch])[0], targets[batch[0]], label_smoothing=1e-3)

    descend(gate, loss, steps, tick)
    return [(weights[0], biases[0]) for weights, biases in gate.layers(mean, deviation)]


def _members(labels: Array) -> list[Array]:
    return [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]


def _fit_experts(
    stream: Stream, shape: Shape, steps: int, generator: torch.Generator, tick: Callable[[], None]
) -> tuple[list[Layer], Layer]:
    features, outputs, labels = stream.first
    mean, deviation = _standard([features[rows] for rows in _members(labels)])
    bases = [principal_axes(outputs[rows], shape.components) for rows in _members(labels)]
    axes, centers = ([each.astype(np.float32) for each in part] for part in zip(*bases, strict=True))

    def components(window: Window) -> list[Array]:
        groups = zip(_members(window.labels), centers, axes, strict=True)
        return [(window.outputs[rows] - center) @ own_axes.T for rows, center, own_axes in groups]

    def by_cluster(window: Window) -> tuple[torch.Tensor, torch.Tensor, Callable[[], torch.Tensor]]:
        order = np.argsort(window.labels, kind="stable")
        inputs = (window.features[order] - mean[window.labels[order]]) / deviation[window.labels[order]]
        draw = group_batches(np.bincount(window.labels).tolist(), EXPERT_BATCH, generator)
        return tensor(inputs), tensor(np.vstack(components(window))), draw

    # An expert's outputs are evened out part of the way, which conditions the fit without changing the loss.
    gains = np.sqrt([each.std(axis=0) * each[:, 0].std() for each in components(stream.first)])[:, None]
    windows, scale = stream.each_step(steps, by_cluster), tensor(gains)
    experts = Perceptrons(len(axes), (features.shape[1], *shape.experts, len(axes[0])), generator, shape.activation)

    def loss() -> torch.Tensor:
        inputs, targets, draw = next(windows)
        batch = draw()
        squares = (experts(inputs[batch]) * scale - targets[batch]).square().sum(dim=2)
        return (squares + HUBER_WIDTH**2).sqrt().mean(dim=1).sum()

    descend(experts, loss, steps, tick)
    decoder = (np.array(axes) * gains.transpose(0, 2, 1)).astype(np.float32), np.array(centers)
    return experts.layers(mean, deviation), decoder
