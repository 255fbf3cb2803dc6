"""The page that sets our run of MacLin and others' experiments beside their own results."""

from collections.abc import Callable, Mapping

import numpy as np
import plotly.graph_objects as go

from nmoe_planner.evaluation.papers.transformer import DESCENT, PAPER, PASSAGE, Reproduction
from nmoe_planner.evaluation.results import format_seconds
from nmoe_planner.planning import Plan, Planner
from nmoe_planner.problems.brachistochrone import cycloid, depths
from nmoe_planner.report.journey import journey_figure
from nmoe_planner.report.page import Html, page, plot, section, table
from nmoe_planner.report.style import INK, MUTED, SERIES, new_figure, number, series_color
from nmoe_planner.report.views import CURVE_POINTS, obstacle_trace, path_view

GOALS = ((10, 1.5), (9, 5), (6, 3), (7, 9), (2, 7))  # of the curves in Figure 2
SNAPSHOTS = 3


def _percent(share: float) -> str:
    return f"{number(100 * share, 4 if share > 0.1 else 2)}%"


def _count(value: float) -> str:
    return f"{value:,.0f}"


# Each measure's heading, and how it is written.
MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "mean squared error": ("Mean squared error of predict (m²)", lambda value: f"{value:.2e}"),
    "predict mean excess": ("Mean excess time of predict", _percent),
    "predict worst excess": ("Worst excess time of predict", _percent),
    "plan mean excess": ("Mean excess time of plan", _percent),
    "optimal": ("Certified, within 1% of the exact time", _percent),
    "optimal, dead ahead": ("The same, with the disc dead ahead", _percent),
    "no solver": ("Certified with no solver, within 5%", _percent),
    "no solver, blocked": ("The same, with the disc in the way", _percent),
    "no solver, dead ahead": ("The same, with the disc dead ahead", _percent),
    "predict seconds": ("Latency of predict", format_seconds),
    "torch seconds": ("The same weights in PyTorch's loop", format_seconds),
    "quick seconds": ("Latency of plan, optimal=False", format_seconds),
    "plan seconds": ("Latency of plan", format_seconds),
    "weights": ("Weights", _count),
    "training seconds": ("Training, in processor time", format_seconds),
}
FIELD_MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "fields": ("Fields", _count),
    "arrived": ("Reached the goal", _count),
    "touched": ("Touched a disc", _count),
    "least clearance": ("Least clearance (m)", number),
    "mean detour": ("Mean length over the straight line's", _percent),
    "plans": ("Plans", _count),
    "refusals": ("Searches with no plan", _count),
    "no solver": ("Plans with no solver", _percent),
    "median seconds": ("Median search", format_seconds),
    "p99 seconds": ("99th percentile", format_seconds),
    "worst seconds": ("Longest search", format_seconds),
}
Table = tuple[list[str], list[list[str]]]


def tables(numbers: Mapping) -> dict[str, Table]:
    """The headings and the rows of each table, by its title."""

    def written(columns: Mapping[str, Mapping[str, float]], measures: Mapping) -> Table:
        rows = [
            [heading, *(write(column[key]) if key in column else "–" for column in columns.values())]
            for key, (heading, write) in measures.items()
            if any(key in column for column in columns.values())
        ]
        return ["", *columns], rows

    return {
        "Table II: the brachistochrone": written({"paper": PAPER, **numbers[DESCENT]}, MEASURES),
        "One disc": written(numbers[PASSAGE], MEASURES),
        "Fields of discs": written({"receding horizon": numbers["fields"]}, FIELD_MEASURES),
    }


def transformer_page(result: Reproduction) -> str:
    formulation, journey = result.planners[PASSAGE].formulation, result.journey
    captions = (
        "Excess time is a bead's along the curve, over the cycloid's. The paper's ranges and hardware are not ours.",
        "Against two tangents and an arc. In every tenth draw the disc lies dead ahead.",
        "The closed loop, in simulation. Clearance is from every disc, seen or not.",
    )
    parts: list[Html] = [
        section(title, caption, table(*contents), wide=True)
        for (title, contents), caption in zip(tables(result.numbers).items(), captions, strict=True)
    ]
    parts += [
        section(
            "Figure 2: descents",
            "Predictions, with the cycloids dashed.",
            plot(_descents(result.planners[DESCENT])),
            wide=True,
        ),
        section(
            "Figure 3: a receding horizon",
            "The field with the longest detour.",
            plot(journey_figure(formulation, journey)),
            wide=True,
        ),
    ]
    predicted = sorted((plan for _, plan in journey.plans[:-1] if not plan.refined), key=lambda plan: -plan.duration)
    for index in np.unique(np.linspace(0, len(predicted) - 1, min(SNAPSHOTS, len(predicted)), dtype=int)):
        caption = "A certified prediction from that journey. The dashed line is the plan without the discs."
        parts.append(
            section("Figure 4: one step", caption, plot(_snapshot(result.planners[PASSAGE], predicted[index])))
        )
    summary = f"Their experiments, run again on {result.numbers['draws']:,} fresh draws. Latencies are medians."
    return page("MacLin and others: Transformer and Bernstein polynomials", summary, parts)


def _descents(planner: Planner) -> go.Figure:
    figure = new_figure(460)
    for index, goal in enumerate(GOALS):
        x, line = goal[0] * np.linspace(0, 1, CURVE_POINTS) ** 2, {"color": series_color(index), "width": 4}
        y = planner.predict(goal=goal).state(x)[:, 0]
        figure.add_trace(go.Scatter(x=x, y=y, mode="lines", name=f"to {goal}", line=line))
        exact, line = depths(cycloid(*np.array(goal))[0], x), {"color": INK, "width": 1, "dash": "dash"}
        figure.add_trace(go.Scatter(x=x, y=exact, mode="lines", name="cycloid", showlegend=not index, line=line))
    return figure.update_layout(
        xaxis_title="x (m)", yaxis={"title": "y (m)", "autorange": "reversed", "scaleanchor": "x"}
    )


def _snapshot(planner: Planner, plan: Plan) -> go.Figure:
    assert plan.trajectory
    view = path_view(planner.formulation, plan.parameters)
    path = view.path(plan.trajectory)
    figure = view.figure(np.concatenate([path - 1, path + 1]), 320).add_trace(obstacle_trace(plan.obstacles, 0))
    figure.add_trace(view.trace(path[[0, -1]], name="no obstacle", line={"color": MUTED, "dash": "dash"}))
    return figure.add_trace(view.trace(path, name="prediction", line={"color": SERIES[0], "width": 3}))
