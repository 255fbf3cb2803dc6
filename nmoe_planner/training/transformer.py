"""MacLin and others' predictor: PyTorch's encoder-decoder, with learned positions and a sigmoid output."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
import torch

from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.networks import Transformer
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.training.experts import LEAST_INPUT_DEVIATION, fit_gate
from nmoe_planner.training.fitting import ACTIVATIONS, descend, device, tensor
from nmoe_planner.training.stream import Stream, Window

MAX_TOKENS = 64  # the graph is unrolled, and grows with their square
HEADROOM = 0.15  # of an output's range, at each end: the sigmoid's flat tails lie outside the data
LEAST_SPAN = 1e-3  # in scales, of an output that never moves
HUBER_WIDTH = 2e-3  # of an output's range: past this, a sequence's error counts linearly
GATE_WIDTHS, MAX_GATE_STEPS = (32, 32), 5000


@dataclass(frozen=True)
class TransformerSettings:
    """The defaults are small and quick. `PAPER` holds the paper's Table I."""

    width: int = 32  # of the embedding
    heads: int = 4
    layers: int = 2  # in the encoder, and in the decoder
    feed_forward: int = 96
    activation: str = "silu"
    dropout: float = 0.0
    tokens: int = 5  # at most; the decoder writes whole knots, as many at a time as this needs
    split_features: bool = False  # whether each feature is a token of its own for the encoder
    batch: int = 128
    rate: float = 4e-3
    anneal: bool = True
    robust: bool = True  # whether large errors count linearly, rather than by their square
    noise: float = 0.05  # on the teacher's tokens, so that at run time the decoder's own errors do not compound

    def __post_init__(self) -> None:
        most = {"width": 1024, "heads": 64, "layers": 12, "feed_forward": 8192, "tokens": MAX_TOKENS, "batch": 2**16}
        for name, limit in most.items():
            whole_number(name, getattr(self, name), 1, limit)
        if self.width % self.heads:
            raise ValueError(f"width is {self.width}, but must be a multiple of the {self.heads} heads")
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"activation must be one of {', '.join(ACTIVATIONS)}, not {self.activation!r}")
        for name in ("dropout", "rate", "noise"):
            if not 0 <= getattr(self, name) < 1:
                raise ValueError(f"{name} must be from 0 to under 1, not {getattr(self, name)!r}")


# What the table leaves out is PyTorch's default.
PAPER = TransformerSettings(
    width=64,
    layers=1,
    feed_forward=2048,
    activation="relu",
    dropout=0.1,
    tokens=MAX_TOKENS,
    split_features=True,
    batch=8,
    rate=4e-4,
    anneal=False,
    robust=False,
    noise=0.0,
)


def token_table(grid: Grid, tokens: int) -> Array:
    """A solution's entries in order of time, one token a row. The duration stands in for the controls before time 0."""
    _, states, controls = grid.unpack(np.arange(grid.layout.size))
    knots = np.hstack([np.vstack([0 * controls[0], controls]), states])
    stride = ceil(grid.knots / tokens)
    return np.pad(knots, ((0, -grid.knots % stride), (0, 0)), "edge").reshape(-1, stride * knots.shape[1])


class Sequencer(torch.nn.Module):
    """The paper's Figure 1. Tokens lie between 0 and 1."""

    def __init__(self, settings: TransformerSettings, clusters: int, sources: Array, targets: Array) -> None:
        super().__init__()
        width, layers, activation = settings.width, settings.layers, ACTIVATIONS[settings.activation]
        shape = width, settings.heads, settings.feed_forward, settings.dropout, activation
        layer = torch.nn.TransformerEncoderLayer(*shape, batch_first=True)
        encoder = torch.nn.TransformerEncoder(layer, layers, torch.nn.LayerNorm(width), enable_nested_tensor=False)
        self.core = torch.nn.Transformer(
            width,
            settings.heads,
            layers,
            layers,
            settings.feed_forward,
            settings.dropout,
            activation,
            encoder,
            batch_first=True,
        )
        self.embed_source = torch.nn.Linear(sources.shape[1], width)
        self.embed_target = torch.nn.Linear(targets.shape[1], width)
        self.head = torch.nn.Linear(width, targets.shape[1])
        self.clusters, self.source_positions, self.target_positions = (
            torch.nn.Parameter(torch.randn(count, width) / 2) for count in (clusters, len(sources), len(targets))
        )
        self.to(device())

    @classmethod
    def of(cls, network: Transformer) -> Sequencer:
        """The same weights, back in torch."""
        tensors = {name: tensor(array) for name, array in network.tensors.items()}
        hidden, width = tensors["core.encoder.layers.0.linear1.weight"].shape
        settings = TransformerSettings(width, network.heads, network.layers, hidden, network.activation)
        module = cls(settings, network.size, network.sources, network.targets)

        def joined(name: str) -> torch.Tensor:
            stem, _, part = name.partition("in_proj_")
            return torch.cat([tensors[f"{stem}{each}.{part}"] for each in ("query", "keys_values")])

        module.load_state_dict(
            {name: tensors[name] if name in tensors else joined(name) for name in module.state_dict()}
        )
        return module.eval()

    def arrays(self) -> dict[str, Array]:
        """The weights by name, with each attention's queries apart from the keys and values, which are cached."""
        arrays: dict[str, Array] = {}
        for name, values in self.state_dict().items():
            stem, packed, part = name.partition("in_proj_")
            names = [f"{stem}query.{part}", f"{stem}keys_values.{part}"] if packed else [name]
            arrays.update(
                zip(names, np.split(values.numpy(force=True), [len(values) // 3] * bool(packed)), strict=True)
            )
        return arrays

    def forward(self, cluster: torch.Tensor, source: torch.Tensor, written: torch.Tensor) -> torch.Tensor:
        """The first token, and the one that follows each of those `written`, which alone it can see."""
        target = torch.nn.functional.pad(2 * written - 1, (0, 0, 1, 0))
        count = target.shape[1]
        decoded = self.core(
            self.embed_source(source) + self.source_positions + self.clusters[cluster, None],
            self.embed_target(target) + self.target_positions[:count],
            tgt_mask=self.core.generate_square_subsequent_mask(count, target.device),
            tgt_is_causal=True,
        )
        return self.head(decoded).sigmoid()

    @torch.inference_mode()
    def write(self, cluster: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
        """The paper's Algorithm 1, which runs the whole network again for each token."""
        written = source.new_zeros(len(source), 0, self.head.out_features)
        for _ in self.target_positions:
            written = torch.cat([written, self(cluster, source, written)[:, -1:]], dim=1)
        return written


def torch_predictor(network: Transformer) -> Callable[[int, Array], Array]:
    """(cluster, features) -> outputs, by PyTorch's autoregressive loop: the reference for the network's graph."""
    module, tensors = Sequencer.of(network), network.tensors
    first = np.unique(network.targets, return_index=True)[1]

    def predict(cluster: int, features: Array) -> Array:
        source = tensor(((features - tensors["mean"]) / tensors["deviation"])[None, network.sources])
        tokens = module.write(tensor(np.array([cluster])), source).numpy(force=True)
        return tensors["low"] + tensors["span"] * tokens.ravel()[first]

    return predict


def fit_transformer(
    settings: TransformerSettings, grid: Grid, stream: Stream, steps: int, seed: int, tick: Callable[[], None]
) -> Transformer:
    """Teacher forcing: every token is predicted at once, each from the true ones before it."""
    generator, (features, outputs, labels) = torch.Generator().manual_seed(seed), stream.first
    gate_steps = min(steps // 2, MAX_GATE_STEPS) if labels.any() else 100
    gate = fit_gate(stream, GATE_WIDTHS, "silu", gate_steps, generator, tick)
    sources = np.arange(features.shape[1]).reshape((-1, 1) if settings.split_features else (1, -1))
    targets = token_table(grid, settings.tokens)
    mean, deviation = features.mean(axis=0), np.maximum(features.std(axis=0), LEAST_INPUT_DEVIATION)
    span = np.maximum(np.ptp(outputs, axis=0), LEAST_SPAN) * (1 + 2 * HEADROOM)
    low = (outputs.min(axis=0) + outputs.max(axis=0) - span) / 2

    def as_tokens(window: Window) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        source, tokens = ((window.features - mean) / deviation)[:, sources], ((window.outputs - low) / span)[:, targets]
        return tensor(window.labels).long(), tensor(source), tensor(tokens)

    windows = stream.each_step(steps, as_tokens)

    def loss() -> torch.Tensor:
        clusters, source, tokens = next(windows)
        batch = torch.randint(len(tokens), (settings.batch,), generator=generator)
        true = tokens[batch]
        taught = true[:, :-1] + settings.noise * torch.randn_like(true[:, :-1])
        squares = (module(clusters[batch], source[batch], taught) - true).square().mean(dim=(1, 2))
        return ((squares + HUBER_WIDTH**2).sqrt() if settings.robust else squares).mean()

    with torch.random.fork_rng():  # PyTorch's layers draw from the global generator
        torch.manual_seed(seed)
        module = Sequencer(settings, labels.max() + 1, sources, targets)
        descend(module, loss, steps, tick, settings.rate, settings.anneal)
    tensors = {**module.arrays(), "mean": mean, "deviation": deviation, "low": low, "span": span}
    return Transformer(gate, tensors, sources, targets, settings.heads, settings.layers, settings.activation)
