"""What an evaluation measured for each case, and the figures that sum it up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.evaluation.cases import Case, Columns
from nmoe_planner.evaluation.regions import Region, crowded_regions
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.tolerances import LIMIT_TOLERANCE, NEAR_BEST, near_best

ROLLOUT_LABELS = {
    "nominal": "plans",
    "weak": "plans, gain −5%, noise 0.01",
    "strong": "plans, gain +5%, noise 0.01",
    "predicted": "raw predictions",
}


class Figure(NamedTuple):
    key: str
    label: str
    value: float | None  # None where there was nothing to measure it on
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Arrays have one entry a case, and NaN where that case was not measured. Times are in seconds."""

    problem: Problem
    cases: Sequence[Case]
    has_model: bool
    costs: Array  # infinite where no plan was certified
    references: Array  # the case's own best cost, or else the search's: infinite if that found no plan
    fast: Array  # the compiled path answered alone
    seconds: Array
    depths: Array  # of a certified plan inside any obstacle, by dense sampling
    ipopt_costs: Array  # infinite where it did not converge
    ipopt_seconds: Array
    arrivals: Mapping[str, Array]  # by condition: 1 where the rollout succeeded, 0 where it failed or had no plan
    penetrations: Mapping[str, Array]  # by condition: the rollout's worst

    @property
    def certified(self) -> Array:
        return np.isfinite(self.costs)

    @property
    def feasible(self) -> Array:
        """All but the cases for which neither the planner nor the search found a plan."""
        return self.certified | ~np.isinf(self.references)

    @property
    def best_costs(self) -> Array:
        """The lower of the reference and the planner's cost; NaN without a reference."""
        return np.minimum(self.references, self.costs)

    @property
    def missed(self) -> Array:
        """Feasible cases that got no plan, one too far above the best known, or one only by the slow path."""
        good = self.certified & (np.isnan(self.references) | near_best(self.costs, self.best_costs))
        return self.feasible & ~(good & (self.fast | (not self.has_model)))

    @property
    def missed_cases(self) -> list[Case]:
        """With their best known costs, for `write_cases`."""
        best, numbers = self.best_costs.tolist(), np.flatnonzero(self.missed).tolist()
        return [replace(self.cases[n], best_cost=best[n] if np.isfinite(best[n]) else None) for n in numbers]

    @property
    def misses(self) -> list[dict[str, Any]]:
        """Keywords for `plan`, ready for `generate(near=...)`."""
        return [dict(case.request) for case in self.missed_cases]

    @property
    def regions(self) -> list[Region]:
        columns = Columns(self.problem.formulation)
        inputs = [columns.values(self.cases[number].request) for number in np.flatnonzero(self.feasible).tolist()]
        return crowded_regions(inputs, self.missed[self.feasible])

    def where(self) -> str:
        """A sentence or two on how the misses failed, and which ranges of the inputs hold them."""
        missed = self.missed
        if not missed.any():
            return "No misses."
        planned = missed & self.certified
        costly = planned & ~np.isnan(self.references) & ~near_best(self.costs, self.best_costs)
        kinds = {"with no plan": missed & ~planned, "too costly": costly, "only off the fast path": planned & ~costly}
        how = ", ".join(f"{flags.sum()} {kind}" for kind, flags in kinds.items() if flags.any())
        places = "; ".join(map(str, self.regions)) or "No input's range holds more of them than chance explains"
        return f"Missed {missed.sum()} of {self.feasible.sum()}: {how}. {places}."

    def figures(self) -> list[Figure]:
        """Those of the parts that were run, in the order of the report."""
        figures = [*self._quality(), *self._speed(), *self._tracking()]
        return [figure for figure in figures if figure.value is not None]

    def summary(self) -> dict[str, Any]:
        """The figures by key, as plain data: shares and gaps from 0 to 1, times in seconds."""
        figures = {figure.key: figure.value for figure in self.figures()}
        return {"problem": self.problem.name, **figures, "misses": int(self.missed.sum()), "where": self.where()}

    def __str__(self) -> str:
        figures = self.figures()
        width = max(len(figure.label) for figure in figures)
        return "\n".join([*(f"{figure.label:<{width}}  {figure.text}" for figure in figures), self.where()])

    def __repr__(self) -> str:
        return f"<Evaluation of {self.problem.name}: {len(self.cases)} cases, {self.missed.sum()} missed>"

    def _quality(self) -> list[Figure]:
        best, feasible = self.best_costs, self.feasible
        known = np.isfinite(best)
        compared = self.certified & np.isfinite(self.references) & (self.references != 0)
        gaps = (self.costs[compared] - self.references[compared]) / np.abs(self.references[compared])
        near = near_best(self.costs[known], best[known])
        return [
            Figure("cases", "Cases", len(self.cases), f"{len(self.cases):,}"),
            _share("certified", "Certified", self.certified),
            _share("certified_of_feasible", "Certified, of the feasible", self.certified[feasible]),
            _share("near_best", f"Within {NEAR_BEST:.0%} of the best known", near),
            _number("gap_median", "Cost gap, median", _quantile(gaps, 0.5), "{:+.3%}"),
            _number("gap_mean", "Cost gap, mean", _mean(gaps), "{:+.3%}"),
            _number("gap_worst", "Cost gap, worst", _quantile(gaps, 1), "{:+.3%}"),
            _share("fast_path", "Answered on the fast path", self.fast[feasible & self.has_model]),
        ]

    def _speed(self) -> list[Figure]:
        median, slow = np.quantile(self.seconds, [0.5, 0.99]).tolist()
        tried = ~np.isnan(self.ipopt_costs)
        # IPOPT's failures may be slow or quick, so it gets the better of its medians with and without them.
        medians = [_quantile(self.ipopt_seconds[kept], 0.5) for kept in (tried, np.isfinite(self.ipopt_costs))]
        cold = min((each for each in medians if each is not None), default=None)
        known = tried & np.isfinite(self.best_costs)
        near = near_best(self.ipopt_costs[known], self.best_costs[known])
        return [
            _time("seconds_median", "Time of plan, median", median),
            _time("seconds_p99", "Time of plan, 99th percentile", slow),
            _time("ipopt_seconds_median", "Cold IPOPT, median time", cold),
            _share("ipopt_solved", "Cold IPOPT, solved", np.isfinite(self.ipopt_costs[tried])),
            _share("ipopt_near_best", f"Cold IPOPT, within {NEAR_BEST:.0%}", near),
            _number("speedup_median", "IPOPT's median over the median", cold and cold / median, "{:.4g}×"),
            _number("speedup_p99", "IPOPT's median over the 99th percentile", cold and cold / slow, "{:.4g}×"),
        ]

    def _tracking(self) -> list[Figure]:
        arrivals = [
            _share(f"rollout_{name}", f"Rollout success, {ROLLOUT_LABELS[name]}", _measured(flags) == 1)
            for name, flags in self.arrivals.items()
        ]
        depths = [
            _number(f"penetration_{name}", f"Mean worst penetration, {ROLLOUT_LABELS[name]}", _mean(each), "{:.3g}")
            for name, each in self.penetrations.items()
        ]
        sampled = _measured(self.depths)
        entered = int((sampled > LIMIT_TOLERANCE).sum()) if len(sampled) else None
        label = "Certified plans that enter an obstacle"
        return [*arrivals, *depths, Figure("entered", label, entered, f"{entered} of {len(sampled):,}")]


def format_seconds(seconds: float) -> str:
    """To three digits, in the unit that suits it."""
    if not np.isfinite(seconds) or seconds == 0:
        return "–" if seconds else "0"
    seconds = float(f"{seconds:.3g}")
    factor, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds * factor:g} {unit}"


def _measured(values: Array) -> Array:
    return values[~np.isnan(values)]


def _mean(values: Array) -> float | None:
    return float(measured.mean()) if len(measured := _measured(values)) else None


def _quantile(values: Array, level: float) -> float | None:
    return float(np.quantile(measured, level)) if len(measured := _measured(values)) else None


def _share(key: str, label: str, flags: Array) -> Figure:
    share = _mean(flags.astype(float))
    return Figure(key, label, share, f"{share or 0:.2%} ({flags.sum():,} of {len(flags):,})")


def _number(key: str, label: str, value: float | None, pattern: str) -> Figure:
    return Figure(key, label, value, pattern.format(value or 0))


def _time(key: str, label: str, seconds: float | None) -> Figure:
    return Figure(key, label, seconds, format_seconds(seconds or 0))
