"""The learners that Tang and Hauser compare: one network, mixtures trained jointly, and experts of k-means clusters.

All predict whole standardised trajectories, with leaky ReLUs, and with the same number of parameters in their
regressors. Every regressor takes the same number of steps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional

from nmoe_planner.arrays import Array
from nmoe_planner.training.clustering import LEAST_DEVIATION, cluster, principal_projection
from nmoe_planner.training.experts import GATE_BATCH
from nmoe_planner.training.fitting import Perceptrons, descend, group_batches, tensor

ACTIVATION = "leaky_relu"
BATCH, LEAST_BATCH = 128, 32  # samples a step: in all, and for each separate expert
PREDICTED_AT_ONCE = 512  # requests, which bounds the memory

Loss = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]


def smooth_l1(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """One mean for each trajectory."""
    return functional.smooth_l1_loss(outputs, targets.expand_as(outputs), reduction="none").mean(dim=-1)


def expected_loss(log_shares: torch.Tensor, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Equation 6, of MoE I. Shapes: (experts, batch), (experts, batch, size) and (batch, size)."""
    return (log_shares.exp() * smooth_l1(outputs, targets)).sum(dim=0).mean()


def gaussian_loss(log_shares: torch.Tensor, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Equation 7, of MoE II."""
    return -torch.logsumexp(log_shares - (outputs - targets).square().sum(dim=-1) / 2, dim=0).mean()


def count_parameters(widths: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def shared_widths(widths: Sequence[int], experts: int) -> tuple[int, ...]:
    """The widths, in as many layers, with which all the experts together come nearest to these widths' parameters."""
    first, *hidden, last = widths
    options = ((first, *[width] * len(hidden), last) for width in range(1, max(hidden) + 1))
    return min(options, key=lambda option: abs(experts * count_parameters(option) - count_parameters(widths)))


class Standard:
    """The mean and the deviation of each group of samples, shaped to suit a batch for each."""

    def __init__(self, groups: Sequence[torch.Tensor]) -> None:
        self.mean = torch.stack([group.mean(dim=0) for group in groups])[:, None]
        deviations = torch.stack([group.std(dim=0, correction=0) for group in groups])
        self.deviation = deviations.clamp(min=LEAST_DEVIATION)[:, None]

    def apply(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.mean) / self.deviation

    def undo(self, values: torch.Tensor) -> torch.Tensor:
        return torch.addcmul(self.mean, values, self.deviation)


@dataclass(frozen=True, eq=False)
class Rival:
    """Regressors, each at home in its own samples' mean and deviation, and a classifier unless there is only one."""

    regressors: Perceptrons
    inputs: Standard
    outputs: Standard
    classifier: Perceptrons | None

    @property
    def parameters(self) -> int:
        """Of the regressors; like the paper, this leaves out the classifier."""
        return sum(each.numel() for each in self.regressors.parameters())

    def regress(self, features: torch.Tensor) -> torch.Tensor:
        return self.outputs.undo(self.regressors(self.inputs.apply(features)))

    def log_shares(self, features: torch.Tensor) -> torch.Tensor:
        """Equation 3's logarithm, (experts, batch)."""
        scores = self.classifier(features[None])[0] if self.classifier else features[:, :1]
        return scores.log_softmax(dim=1).T


def _mix(shares: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
    """Equation 4."""
    return (shares[..., None] * outputs).sum(dim=0)


class Contest:
    """One training set, and the sizes that all its learners share: `hidden` is the one network's."""

    def __init__(
        self, features: Array, outputs: Array, hidden: Sequence[int], gate: int, steps: int, rate: float, seed: int
    ) -> None:
        self._gate, self._steps, self._rate, self._seed = gate, steps, rate, seed
        self._widths, self._raw_outputs = (features.shape[1], *hidden, outputs.shape[1]), outputs
        self._inputs, self._outputs = Standard([tensor(features)]), Standard([tensor(outputs)])
        self._features, self._targets = self._inputs.apply(tensor(features))[0], self._outputs.apply(tensor(outputs))[0]

    def one_network(self) -> Rival:
        return self._separate(np.zeros(len(self._features), int), self._widths)

    def clustered(self, experts: int) -> Rival:
        """The paper's method: the classifier learns the clusters, and each regressor one of them."""
        return self._separate(self.labels(experts), shared_widths(self._widths, experts))

    def labels(self, experts: int) -> Array:
        return cluster(self._coordinates, experts, self._seed)[0]

    def joint(self, experts: int, regressors_loss: Loss) -> Rival:
        """The regressors descend their own loss, and the classifier that of the blend, on the same batches."""
        generator = torch.Generator().manual_seed(self._seed)
        regressors = Perceptrons(experts, shared_widths(self._widths, experts), generator, ACTIVATION)
        classifier = self._classifier(experts, generator)
        rival = Rival(regressors, Standard([self._features] * experts), Standard([self._targets]), classifier)
        draw = group_batches([len(self._features)], BATCH, generator)

        def loss() -> torch.Tensor:
            batch = draw()[0]
            features, targets = self._features[batch], self._targets[batch]
            log_shares, outputs = rival.log_shares(features), rival.regress(features)
            blend = _mix(log_shares.exp(), outputs.detach())
            return regressors_loss(log_shares.detach(), outputs, targets) + smooth_l1(blend, targets).mean()

        self._descend(torch.nn.ModuleList([regressors, classifier]), loss, self._steps)
        return rival

    @torch.no_grad()
    def predict(self, rival: Rival, features: Array, blend: bool) -> tuple[Array, Array]:
        """Trajectories in the problem's units, by softmax or else by argmax, and the likeliest expert for each."""
        predictions, chosen = [], []
        for part in self._inputs.apply(tensor(features))[0].split(PREDICTED_AT_ONCE):
            log_shares = rival.log_shares(part)
            chosen.append(log_shares.argmax(dim=0))
            shares = log_shares.exp() if blend else functional.one_hot(chosen[-1], len(log_shares)).T
            predictions.append(self._outputs.undo(_mix(shares, rival.regress(part)))[0])
        return torch.cat(predictions).numpy(force=True), torch.cat(chosen).numpy(force=True)

    def loss(self, predictions: Array, optima: Array) -> float:
        """Equation 5, on standardised trajectories."""
        return float(smooth_l1(*(self._outputs.apply(tensor(each)) for each in (predictions, optima))).mean())

    @cached_property
    def _coordinates(self) -> Array:
        return self._raw_outputs @ principal_projection(self._raw_outputs)

    def _separate(self, labels: Array, widths: Sequence[int]) -> Rival:
        generator, counts = torch.Generator().manual_seed(self._seed), np.bincount(labels).tolist()
        order = tensor(np.argsort(labels, kind="stable"))
        features, targets = self._features[order], self._targets[order]
        rival = Rival(
            Perceptrons(len(counts), widths, generator, ACTIVATION),
            Standard(features.split(counts)),
            Standard(targets.split(counts)),
            self._classify(tensor(labels), len(counts), generator) if len(counts) > 1 else None,
        )
        draw = group_batches(counts, max(BATCH // len(counts), LEAST_BATCH), generator)

        def loss() -> torch.Tensor:
            batch = draw()
            return functional.smooth_l1_loss(rival.regress(features[batch]), targets[batch]) * len(counts)

        self._descend(rival.regressors, loss, self._steps)
        return rival

    def _classify(self, labels: torch.Tensor, experts: int, generator: torch.Generator) -> Perceptrons:
        classifier, draw = self._classifier(experts, generator), group_batches([len(labels)], GATE_BATCH, generator)

        def loss() -> torch.Tensor:
            batch = draw()
            return functional.cross_entropy(classifier(self._features[batch])[0], labels[batch[0]])

        self._descend(classifier, loss, self._steps // 2)
        return classifier

    def _classifier(self, experts: int, generator: torch.Generator) -> Perceptrons:
        return Perceptrons(1, (self._widths[0], self._gate, experts), generator, ACTIVATION)

    def _descend(self, network: torch.nn.Module, loss: Callable[[], torch.Tensor], steps: int) -> None:
        descend(network, loss, steps, lambda: None, self._rate)
