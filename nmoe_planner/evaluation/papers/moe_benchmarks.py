"""Tang and Hauser's four benchmarks: their sizes, their published results, and the smaller sizes of a default run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nmoe_planner.ocp import Obstacles

ONE_NETWORK, MOE_I, MOE_II = "one network", "MoE I", "MoE II"
OPTIMAL, SHIPPED, REFINED = "optimal", "shipped model", "refined planner"
JOINT_EXPERTS = 5  # of MoE I and MoE II
TRAINING_SHARE = 0.8  # of a dataset; the rest gives the test loss


def k_means(experts: int) -> str:
    return f"k-means-{experts}"


def blended(experts: int) -> str:
    return f"{k_means(experts)}, softmax"


@dataclass(frozen=True)
class Benchmark:
    problem: str
    samples: int
    validation: int
    hidden: tuple[int, ...]  # the one network's widths; all the experts of a mixture share its number of parameters
    gate: int  # the classifier's one hidden width
    clusters: tuple[int, ...]  # the numbers of experts for k-means
    chosen: int  # the one of those that is drawn, and also blended by softmax
    steps: int = 200_000  # of Adam, for every regressor; the paper does not give its own
    rate: float = 1e-3  # Adam's, at its peak
    grid: tuple[int, ...] = ()  # starts along each state, in place of `samples` random ones
    figures: tuple[int, ...] = ()  # the numbers of the paper's figures that show this problem alone
    sweep: tuple[Mapping[str, Any], ...] = ()  # requests that cross a discontinuity, only to be drawn
    published: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # by measure, then by row


def _by_row(one_network: float, clustered: Mapping[int, float]) -> dict[str, float]:
    return {ONE_NETWORK: one_network, **{k_means(experts): value for experts, value in clustered.items()}}


_RISING_START = tuple(
    {"start": [8.0, 0.0, height, *[0.0] * 9], "obstacles": Obstacles([[4, 0, 0]], [2.5])}
    for height in np.linspace(-2.2, 2.2, 12)
)

# Sizes are Table I's. The pendulum's results are Table II's, and the rest are Figure 7's, from the authors' repository.
PAPER = {
    benchmark.problem: benchmark
    for benchmark in (
        Benchmark(
            "pendulum",
            samples=1281,
            validation=1000,
            hidden=(300,),
            gate=100,
            clusters=(3, 5, 10),
            chosen=5,
            grid=(61, 21),
            figures=(1, 3, 4),
            published={
                "success": {**_by_row(0.863, {3: 0.969, 5: 0.999, 10: 1.0}), MOE_I: 0.853, MOE_II: 0.839},
                "loss": {**_by_row(0.046, {3: 0.085, 5: 0.089, 10: 0.093}), MOE_I: 0.057, MOE_II: 0.055},
            },
        ),
        Benchmark(
            "vehicle",
            samples=120_009,
            validation=10_000,
            hidden=(200, 200),
            gate=500,
            clusters=(5, 10, 20, 40),
            chosen=10,
            figures=(5,),
            published={"success": _by_row(0.673, {5: 0.917, 10: 0.999, 20: 0.991, 40: 0.991})},
        ),
        Benchmark(
            "drone1",
            samples=189_990,
            validation=4728,
            hidden=(500, 500),
            gate=500,
            clusters=(5, 10, 20, 40),
            chosen=20,
            figures=(6,),
            sweep=_RISING_START,
            published={"penetration": _by_row(0.119, {20: 0.056})},
        ),
        Benchmark(
            "drone2",
            samples=454_635,
            validation=9106,
            hidden=(2000, 2000),
            gate=1000,
            clusters=(5, 10, 20, 40),
            chosen=40,
            published={"penetration": _by_row(0.314, {40: 0.134})},
        ),
    )
}

# What two cores finish within an hour, with time to spare. So few steps need a higher rate.
WITHIN_AN_HOUR = {
    "pendulum": replace(PAPER["pendulum"], steps=20_000, rate=1e-2),
    "vehicle": replace(PAPER["vehicle"], steps=20_000, rate=1e-2),
    "drone1": replace(PAPER["drone1"], samples=40_000, validation=1000, steps=8000, rate=1e-2),
    "drone2": replace(
        PAPER["drone2"], samples=20_000, validation=1000, steps=8000, rate=1e-2, hidden=(500, 500), gate=500
    ),
}
