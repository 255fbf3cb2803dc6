"""The page that sets our run of Tang and Hauser's comparison beside their own results."""

from collections.abc import Mapping, Sequence
from typing import Any

from nmoe_planner.evaluation.papers.moe import Comparison
from nmoe_planner.report import moe_figures as figures
from nmoe_planner.report.page import Html, page, plot, section, table

SUMMARY = (
    "Tang and Hauser's comparison, run again. The learners have equal numbers of parameters in their regressors, and "
    "their raw predictions are tracked by LQR from each validation start."
)
OTHER_ROWS = (
    "The last three rows are not the paper's: the dataset's own optima, the raw prediction of the shipped model, "
    "which has its own data, symmetries and size, and that model's refined and certified plan."
)
FIGURES = {
    1: (
        "one network averages across a discontinuity",
        "Rings are goals. On the right, the validation start whose final angle the one network misses most.",
        figures.swing_figure,
    ),
    3: (
        "error in the final angle",
        "At each validation start, the distance from the predicted final angle to the nearest goal.",
        figures.error_figure,
    ),
    4: ("the region of each expert", "The likeliest expert at each validation start.", figures.regions_figure),
    5: (
        "a start whose neighbours disagree",
        "The validation start whose final heading the one network misses most. Arrows are final headings.",
        figures.parking_figure,
    ),
    6: (
        "above or below the sphere",
        "The start moves along z, and no learner has seen these requests. Seen from the side: a path may cross the "
        "disc and still pass beside the sphere, so point at a path for its depth.",
        figures.sweep_figure,
    ),
}
# Each measure's heading, its unit's size and its decimals.
COLUMNS = {
    "success": ("Success (%)", 100, 2),
    "penetration": ("Penetration (mm)", 1000, 1),
    "loss": ("Validation loss", 1, 3),
    "untracked": ("Not trackable", 1, 0),
    "parameters": ("Parameters", 1, 0),
}


def moe_page(comparisons: Sequence[Comparison]) -> str:
    """One self-contained HTML page, with the tables and figures of the problems that were run."""
    numbers = {each.benchmark.problem: each.numbers() for each in comparisons}
    caption = (
        "Success is the share of rollouts that reach the goal, and penetration the mean of each rollout's greatest "
        "depth inside an obstacle. One expert is the one network."
    )
    parts = [
        _sizes(numbers),
        section("Figure 7: the number of experts", caption, plot(figures.clusters_figure(comparisons)), wide=True),
    ]
    for comparison in comparisons:
        name, shown = comparison.benchmark.problem, comparison.benchmark.figures
        title = f"Table II: {name}" if "loss" in comparison.benchmark.published else f"All rows: {name}"
        parts.append(section(title, OTHER_ROWS, _rows(numbers[name]["rows"]), wide=True))
        for number in shown:
            title, caption, draw = FIGURES[number]
            parts.append(section(f"Figure {number}: {title}", caption, plot(draw(comparison)), wide=True))
    return page("Mixtures of experts for optimal trajectories", SUMMARY, parts)


def _sizes(numbers: Mapping[str, Mapping[str, Any]]) -> Html:
    def written(size: int | tuple[int, ...]) -> str:
        return " × ".join(map(str, size)) if isinstance(size, tuple) else f"{size:,}"

    rows, smaller = [], []
    for name, each in numbers.items():
        ours, theirs = each["sizes"], each["paper_sizes"]
        cells = [
            written(ours[size]) + (f" (paper: {written(theirs[size])})" if ours[size] != theirs[size] else "")
            for size in theirs
        ]
        rows.append([name, *cells, *(written(ours[size]) for size in ("trajectory", "steps", "unsolved"))])
        smaller += [name] * any(ours[size] != theirs[size] for size in theirs)
    caption = "All are the paper's."
    if smaller:
        caption = (
            f"Smaller than the paper's on {' and '.join(smaller)}, so that two cores finish within an hour: results "
            "there are not like for like. The option --full gives the paper's sizes."
        )
    headings = "Problem", "Dataset", "Validation", "One network's hidden layers", "Outputs", "Steps", "Unsolved samples"
    return section("Sizes", caption, table(headings, rows), wide=True)


def _rows(rows: Mapping[str, Mapping[str, float | None]]) -> Html:
    """Each measure that some row has, and after it the paper's value."""
    columns = [
        (key, text, unit, decimals)
        for measure, (heading, unit, decimals) in COLUMNS.items()
        for key, text in ((measure, heading), (f"paper_{measure}", "Paper's"))
        if any(row.get(key) or (row.get(key) == 0 and key != "untracked") for row in rows.values())
    ]

    def cell(value: float | None, unit: int, decimals: int) -> str:
        return "–" if value is None else f"{value * unit:,.{decimals}f}"

    lines = ([name, *(cell(row.get(key), *form) for key, _, *form in columns)] for name, row in rows.items())
    return table(["Method", *(text for _, text, _, _ in columns)], lines)
