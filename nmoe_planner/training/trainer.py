"""From a dataset to a model, with the number of clusters chosen by validation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from rich.console import Console
from rich.progress import Progress

from nmoe_planner.arrays import whole_number
from nmoe_planner.datasets import Dataset
from nmoe_planner.datasets.tightening import tighten
from nmoe_planner.networks import Lookup, Model
from nmoe_planner.networks.model import Network
from nmoe_planner.ocp.fingerprint import take_fingerprint
from nmoe_planner.planning.engine import Engine
from nmoe_planner.training.experts import Shape, fit_mixture
from nmoe_planner.training.samples import MIN_SAMPLES, Samples
from nmoe_planner.training.stream import Stream
from nmoe_planner.training.transformer import PAPER, TransformerSettings, fit_transformer
from nmoe_planner.training.validation import Validation, validate

EXPERT_COUNTS = (1, 3, 6, 12, 24)
SAMPLES_PER_EXPERT = 60  # at least, on average, for a count to be tried
TRIAL_SHARE, MAX_TRIAL_STEPS = 0.25, 2500  # of the steps, spent on each count that is tried
WORTH_MORE_EXPERTS = 0.97  # of the best price so far
PREDICTORS = ("mixture", "transformer", "paper-transformer", "lookup")

Design = Shape | TransformerSettings | None  # None for the look-up table


def train(
    dataset: Dataset,
    experts: int | None = None,
    *,
    predictor: str | TransformerSettings = "mixture",
    width: int | None = None,
    components: int | None = None,
    margin: float = 0.0,
    steps: int | None = None,
    window: int | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Model:
    """Cluster the trajectories, then fit the gate and, apart from it, the experts or a Transformer.

    Without `experts`, several counts are fitted briefly, and the one kept is that with which the planner does
    best on held-out samples. `predictor` is one of `PREDICTORS`, or a Transformer's settings; a Transformer has
    `experts` clusters. A mixture's networks have two hidden layers of `width` units, and each expert predicts
    `components` principal components. With a `margin`, solutions are learned that share of each constraint's size
    inside it, so that predictions pass the certificate unrefined. `steps` defaults to a number that grows with
    the dataset. Samples are streamed, `window` at a time; by default, as many as have 250 MB of solutions.
    """
    if not isinstance(dataset, Dataset):
        raise ValueError(f"dataset must be a Dataset, from generate or Dataset.load, not {dataset!r:.80}")
    if len(dataset.solved) < MIN_SAMPLES:
        raise ValueError(f"the dataset has {len(dataset.solved)} solved samples, but training needs {MIN_SAMPLES}")
    design = _design(predictor, width, components)
    if not design:
        experts, window = 1, len(dataset)  # the table is the samples themselves
    usual_steps = int(np.clip(100 * len(dataset.solved) ** 0.5, 1000, 30_000))
    steps = whole_number("steps", usual_steps if steps is None else steps, 200, 10**8)
    trainer = _Trainer(tighten(dataset, margin), design, whole_number("seed", seed, 0, 2**32 - 1), window)
    clustered = len(trainer.samples.features)
    if experts is None:
        counts = [count for count in EXPERT_COUNTS if count == 1 or count * SAMPLES_PER_EXPERT <= clustered]
    else:
        counts = [whole_number("experts", experts, 1, min(clustered, 256))]
    trial_steps = int(np.clip(TRIAL_SHARE * steps, 200, MAX_TRIAL_STEPS)) if len(counts) > 1 else 0

    with Progress(console=Console(stderr=True), disable=not progress) as bar:
        task = bar.add_task("training", total=1.5 * (steps + trial_steps * len(counts)))
        tick = partial(bar.advance, task)
        trials = {count: trainer.fit(count, trial_steps, tick, trial=True)[1] for count in counts if trial_steps}
        chosen = counts[0]
        for count, trial in trials.items():
            chosen = count if trial.price < WORTH_MORE_EXPERTS * trials[chosen].price else chosen
        model, validation = trainer.fit(chosen, steps, tick)
        bar.update(task, description="trained", completed=bar.tasks[0].total)
    record = {"samples": trainer.samples.count, "steps": steps, "seed": seed, "validation": validation._asdict()}
    record |= {"margin": float(margin)} if margin else {}
    return replace(model, training={**record, "trials": {str(n): trial._asdict() for n, trial in trials.items()}})


def _design(predictor: str | TransformerSettings, width: int | None, components: int | None) -> Design:
    if not isinstance(predictor, TransformerSettings) and predictor not in PREDICTORS:
        raise ValueError(f"predictor must be one of {', '.join(PREDICTORS)} or TransformerSettings, not {predictor!r}")
    if predictor == "mixture":
        hidden = (whole_number("width", 64 if width is None else width, 1, 4096),) * 2
        return Shape(hidden, hidden, whole_number("components", 32 if components is None else components, 1, 4096))
    if components is not None or (width is not None and predictor == "lookup"):
        raise ValueError("components are for a mixture alone, and a look-up table has no width: leave them out")
    if isinstance(predictor, str):
        if predictor == "lookup":
            return None
        predictor = PAPER if predictor == "paper-transformer" else TransformerSettings()
    return predictor if width is None else replace(predictor, width=width)


class _Trainer:
    """A dataset, split and encoded once for all the fits."""

    def __init__(self, dataset: Dataset, design: Design, seed: int, window: int | None) -> None:
        self._dataset, self._design, self._seed, self.samples = dataset, design, seed, Samples(dataset, seed, window)
        self._engine = Engine(dataset.problem.formulation, dataset.grid.knots)

    def fit(self, experts: int, steps: int, tick: Callable[[], None], trial: bool = False) -> tuple[Model, Validation]:
        """A `trial` is too brief to need more than the first window."""
        dataset, samples, network = self._dataset, self.samples, self._network(experts, steps, tick, trial)
        fingerprint = take_fingerprint(dataset.problem.formulation, samples.scales)
        model = Model(network, fingerprint, dataset.grid.knots, samples.scales, samples.domain)
        return model, validate(model, self._engine, dataset.requests[samples.held], dataset.costs[samples.held])

    def _network(self, experts: int, steps: int, tick: Callable[[], None], trial: bool) -> Network:
        if self._design is None:
            return Lookup(self.samples.features.astype(np.float32), self.samples.outputs)
        stream = self.samples.stream(experts)
        stream = Stream(stream.first) if trial else stream
        if isinstance(self._design, Shape):
            return fit_mixture(stream, self._design, steps, self._seed, tick)
        return fit_transformer(self._design, self._dataset.grid, stream, steps, self._seed, tick)
