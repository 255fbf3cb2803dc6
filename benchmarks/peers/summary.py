"""A contest's answers as a table, and as a figure of quality against time."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from nmoe_planner.evaluation.results import format_seconds
from nmoe_planner.ocp.tolerances import near_best

COLOURS = {"IPOPT": "#e69f00", "Fatrop": "#009e73", "acados": "#0072b2"}


@dataclass
class Results:
    ours: list  # an Answer for each request
    warm: dict  # by peer, the same
    cold: dict  # by peer, the same for each round of starts
    best: np.ndarray


def _field(rounds, name):
    return np.array([[getattr(answer, name) for answer in answers] for answers in rounds])


def share_near_best(rounds, best):
    """Of the requests, those whose cheapest answer over these rounds is certified and within 1% of the best known."""
    costs = _field(rounds, "cost").min(axis=0)
    return np.mean(np.isfinite(costs) & near_best(costs, best))


def _seconds(rounds):
    return _field(rounds, "seconds").sum(axis=0)


def table(results):
    target = share_near_best([results.ours], results.best)
    rows = {"nmoe_planner": [results.ours]}
    rows |= {f"{peer}, cold": rounds[:1] for peer, rounds in results.cold.items()}
    rows |= {f"{peer}, warm": [answers] for peer, answers in results.warm.items()}
    for peer, rounds in results.cold.items():
        enough = [k for k in range(1, len(rounds) + 1) if share_near_best(rounds[:k], results.best) >= target]
        if (count := min(enough, default=len(rounds))) > 1:
            rows[f"{peer}, {count} starts{'' if enough else ', still behind'}"] = rounds[:count]
    lines = [
        "| | Median | 99th percentile | Converged | Certified | Within 1% | Median over ours |",
        "| --- " * 7 + "|",
    ]
    for label, rounds in rows.items():
        median, slow = np.percentile(_seconds(rounds), [50, 99])
        passed = _field(rounds, "converged"), np.isfinite(_field(rounds, "cost"))
        shares = [*(each.any(axis=0).mean() for each in passed), share_near_best(rounds, results.best)]
        cells = [label, format_seconds(median), format_seconds(slow), *(f"{share:.1%}" for share in shares)]
        lines.append(f"| {' | '.join(cells)} | {median / np.median(_seconds([results.ours])):.1f} |")
    return "\n".join(lines)


def draw(everything, path):
    figure = Figure(figsize=(3.2 * len(everything), 3.6), layout="constrained")
    panels = figure.subplots(1, len(everything), sharey=True, squeeze=False)[0]
    for panel, (name, results) in zip(panels, everything.items(), strict=True):

        def point(rounds, best=results.best):
            return 1e3 * np.median(_seconds(rounds)), 100 * share_near_best(rounds, best)

        panel.plot(*point([results.ours]), "k*", markersize=12, label="nmoe_planner")
        for peer, rounds in results.cold.items():
            curve = np.transpose([point(rounds[: count + 1]) for count in range(len(rounds))])
            panel.plot(*curve, ".-", color=COLOURS[peer], label=f"{peer}: 1, 2, 3... starts")
            panel.plot(*point([results.warm[peer]]), "D", color=COLOURS[peer], fillstyle="none", label=f"{peer}, warm")
        panel.set(title=name, xscale="log", xlabel="Median time (ms)", ylim=(0, 104))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Within 1% of the best known (%)")
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=2 * len(panels),
        frameon=False,
        fontsize=9,
    )
    figure.savefig(path, dpi=100)
