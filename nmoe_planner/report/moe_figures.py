"""Tang and Hauser's Figures 1 and 3 to 7, drawn from our own measurements."""

from collections.abc import Iterable, Sequence
from math import ceil, pi
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from nmoe_planner.arrays import Array
from nmoe_planner.evaluation.papers import moe_benchmarks as paper
from nmoe_planner.evaluation.papers.moe import Comparison
from nmoe_planner.ocp import Obstacles
from nmoe_planner.ocp.angles import wrap
from nmoe_planner.report.style import GOAL, INK, MUTED, SERIES, TRACKED, new_figure
from nmoe_planner.report.views import evaluate, obstacle_trace

PANEL_HEIGHT = 310  # pixels
DRAWN_OPTIMA, NEIGHBOURS = 150, 20
ARROW = 1.0  # metres
EXPERT_COLORS = qualitative.D3
OPTIMUM = {"color": INK, "width": 2}
PREDICTION = {"color": TRACKED, "width": 2.5, "dash": "dash"}
MEASURES = {"success": ("success (%)", 100), "penetration": ("mean worst penetration (mm)", 1000)}


def final_angle_errors(comparison: Comparison, name: str) -> Array:
    """For each validation sample, how far a row's predicted final angle is from the nearest goal."""
    samples = comparison.samples
    states = samples.dataset.problem.formulation.states
    index, goal = next((index, each.goal[0]) for index, each in enumerate(states) if each.wraps and each.goal)
    angles = _predicted(comparison, name)[: len(samples.validation), -1, index]
    return np.abs(wrap(angles - goal))


def swing_figure(comparison: Comparison) -> go.Figure:
    """Figure 1, in the plane of the first two states."""
    mixture, worst = _chosen(comparison), _worst(comparison)
    titles = "(a) optimal trajectories", f"(b) {paper.ONE_NETWORK}", f"(c) by expert of {mixture}", f"(d) {mixture}"
    figure, optima = _panels(titles, 2), _optima(comparison, comparison.samples.validation)
    drawn = np.flatnonzero(_solved(comparison))[:DRAWN_OPTIMA]
    figure.add_trace(_lines(optima[drawn], line={"color": SERIES[0], "width": 1}, opacity=0.6), 1, 1)
    experts = comparison.rows[mixture].arrays["experts"][drawn]
    for expert in np.unique(experts):
        line = {"color": _expert_color(expert), "width": 1}
        figure.add_trace(_lines(optima[drawn[experts == expert]], line=line, opacity=0.8), 2, 1)
    for row, name in enumerate((paper.ONE_NETWORK, mixture), start=1):
        figure.add_trace(_lines(optima[[worst]], "optimal", row == 1, line=OPTIMUM), row, 2)
        predicted = _predicted(comparison, name)[[worst]]
        figure.add_trace(_lines(predicted, "predicted", row == 1, mode="lines+markers", line=PREDICTION), row, 2)
    rings = {"symbol": "circle-open", "size": 12, "color": GOAL, "line_width": 2.5}
    for column, shown in enumerate((drawn, np.array([worst])), start=1):
        goals = np.unique(optima[shown, -1].round(2), axis=0)
        figure.add_trace(_lines(goals[None], mode="markers", marker=rings), "all", column)
    return _name_axes(figure, comparison.samples.dataset.problem.formulation.state_names)


def error_figure(comparison: Comparison) -> go.Figure:
    """Figure 3."""
    errors = {name: final_angle_errors(comparison, name) for name in _learned(comparison)}
    figure = _start_maps(comparison, {name: {"color": each, "coloraxis": "coloraxis"} for name, each in errors.items()})
    scale = [(0, "#dfe4ea"), (0.15, "#f08c00"), (1, "#7a0019")]
    return figure.update_layout(coloraxis={"colorscale": scale, "cmin": 0, "cmax": pi, "colorbar_title_text": "rad"})


def regions_figure(comparison: Comparison) -> go.Figure:
    """Figure 4."""
    names = paper.MOE_I, paper.MOE_II, *map(paper.k_means, comparison.benchmark.clusters)
    colors = {name: list(map(_expert_color, comparison.rows[name].arrays["experts"])) for name in names}
    return _start_maps(comparison, {name: {"color": each} for name, each in colors.items()})


def parking_figure(comparison: Comparison) -> go.Figure:
    """Figure 5."""
    samples, worst = comparison.samples, _worst(comparison)
    requests, number = samples.dataset.requests, samples.validation[worst]
    spread = requests[samples.training].std(axis=0)
    distances = np.linalg.norm((requests[samples.training] - requests[number]) / np.where(spread, spread, 1), axis=1)
    near = _positions(comparison, _optima(comparison, samples.training[distances.argsort()[:NEIGHBOURS]]))
    figure = new_figure(480).add_trace(_lines(near, "neighbours' optima", True, line={"color": MUTED, "width": 1}))
    curves = [("optimal", _optima(comparison, samples.validation[[worst]]), OPTIMUM)]
    for name, color in ((paper.ONE_NETWORK, TRACKED), (_chosen(comparison), SERIES[0])):
        curves.append((name, _predicted(comparison, name)[[worst]], {**PREDICTION, "color": color}))
    for name, states, line in curves:
        path = _positions(comparison, states)
        heading = evaluate(samples.dataset.problem.formulation.heading, states[:, -1], np.zeros(0)).item()
        arrow = path[:, -1:] + ARROW * np.outer([0, 1], [np.cos(heading), np.sin(heading)])
        head = {"symbol": "arrow", "angleref": "previous", "size": [0, 14], "opacity": 1}
        figure.add_trace(_lines(path, name, True, line=line))
        figure.add_trace(_lines(arrow, name, mode="lines+markers", line_color=line["color"], marker=head))
    return _name_axes(figure.update_yaxes(scaleanchor="x"), ("x (m)", "y (m)"))


def sweep_figure(comparison: Comparison) -> go.Figure:
    """Figure 6, seen along the y axis."""
    samples, spheres = comparison.samples, comparison.benchmark.sweep[0]["obstacles"]
    paths = {paper.OPTIMAL: _optima(comparison, np.intersect1d(samples.sweep, samples.dataset.solved))}
    for name in (paper.ONE_NETWORK, _chosen(comparison)):
        paths[name] = _predicted(comparison, name)[len(samples.validation) :]
    figure = _panels(list(paths), len(paths), height=400)
    for column, states in enumerate(paths.values(), start=1):
        positions = _positions(comparison, states)
        depths = spheres.radii - np.linalg.norm(positions[:, :, None] - spheres.centers, axis=3)
        texts = [f"deepest knot: {1000 * max(depth, 0):.0f} mm" for depth in depths.max(axis=(1, 2))]
        figure.add_trace(obstacle_trace(Obstacles(spheres.centers[:, ::2], spheres.radii), 0), 1, column)
        for path, text in zip(positions, texts, strict=True):
            line = {"color": (INK, TRACKED, SERIES[0])[column - 1], "width": 1.5}
            figure.add_trace(_lines(path[None, :, ::2], line=line, hoverinfo="text", hovertext=text), 1, column)
        figure.update_yaxes(scaleanchor=f"x{column if column > 1 else ''}", col=column)
    return _name_axes(figure, ("x (m)", "z (m)"))


def clusters_figure(comparisons: Sequence[Comparison]) -> go.Figure:
    """Figure 7. One network stands at one expert."""
    figure = _panels([each.benchmark.problem for each in comparisons], len(comparisons), height=380)
    for column, comparison in enumerate(comparisons, start=1):
        benchmark, first = comparison.benchmark, column == 1
        measure = "penetration" if comparison.samples.dataset.problem.formulation.slots else "success"
        title, unit = MEASURES[measure]
        counts, names = (1, *benchmark.clusters), (paper.ONE_NETWORK, *map(paper.k_means, benchmark.clusters))
        ours = {name: row.summary[measure] for name, row in comparison.rows.items()}
        theirs = benchmark.published.get(measure, {})
        for name, values, style in (
            ("ours", [ours[each] for each in names], {"mode": "lines+markers", "line_color": SERIES[0]}),
            ("paper", [theirs.get(each) for each in names], {"mode": "markers", "marker": _diamond()}),
            (paper.SHIPPED, [ours[paper.SHIPPED]] * len(names), {"line": {"color": SERIES[4], "dash": "dash"}}),
            (paper.REFINED, [ours[paper.REFINED]] * len(names), {"line": {"color": GOAL, "dash": "dot"}}),
        ):
            points = np.column_stack([counts, unit * np.array(values, dtype=float)])
            figure.add_trace(_lines(points[None], name, first, hoverinfo="y+name", **style), 1, column)
        figure.update_xaxes(type="log", tickvals=counts, title_text="experts", col=column)
        figure.update_yaxes(title_text=title, col=column)
    return figure


def _diamond() -> dict[str, Any]:
    return {"symbol": "diamond-open", "size": 10, "color": INK, "line_width": 1.5}


def _chosen(comparison: Comparison) -> str:
    return paper.k_means(comparison.benchmark.chosen)


def _learned(comparison: Comparison) -> list[str]:
    return [name for name, row in comparison.rows.items() if row.arrays]


def _solved(comparison: Comparison) -> Array:
    return np.isfinite(comparison.samples.dataset.costs[comparison.samples.validation])


def _worst(comparison: Comparison) -> int:
    """The solved validation sample whose final angle the one network misses most."""
    return int(np.argmax(final_angle_errors(comparison, paper.ONE_NETWORK) * _solved(comparison)))


def _predicted(comparison: Comparison, name: str) -> Array:
    return comparison.samples.dataset.grid.unpack(comparison.rows[name].arrays["solutions"])[1]


def _optima(comparison: Comparison, numbers: Array) -> Array:
    dataset = comparison.samples.dataset
    return dataset.grid.unpack(dataset.solutions[numbers])[1]


def _positions(comparison: Comparison, states: Array) -> Array:
    position = comparison.samples.dataset.problem.formulation.position
    return evaluate(position, np.vstack(list(states)), np.zeros(0)).reshape(*states.shape[:2], -1)


def _expert_color(expert: int) -> str:
    return EXPERT_COLORS[expert % len(EXPERT_COLORS)]


def _panels(titles: Sequence[str], columns: int, height: int = PANEL_HEIGHT) -> go.Figure:
    rows = ceil(len(titles) / columns)
    spacing = {"horizontal_spacing": 0.065, "vertical_spacing": 0.3 / rows}
    figure = new_figure(height * rows).set_subplots(rows, columns, subplot_titles=titles, **spacing)
    legend = {"yref": "container", "y": 1, "yanchor": "top"}
    return figure.update_annotations(font_size=14).update_layout(margin_t=55, legend=legend)


def _lines(paths: Iterable[Array], name: str = "", listed: bool = False, **style: Any) -> go.Scatter:
    """One trace of several paths, from the first two columns of each."""
    x, y = np.vstack([part for path in paths for part in (path[:, :2], [np.nan, np.nan])])[:-1].T  # NaN lifts the pen
    style = {"mode": "lines", "hoverinfo": "skip", **style}
    return go.Scatter(x=x, y=y, name=name, legendgroup=name, showlegend=listed, **style)


def _start_maps(comparison: Comparison, markers: dict[str, dict[str, Any]]) -> go.Figure:
    """A panel of the validation starts for each row."""
    samples, columns = comparison.samples, ceil(len(markers) / 2)
    figure, starts = _panels(list(markers), columns), samples.dataset.requests[samples.validation]
    for index, marker in enumerate(markers.values()):
        trace = _lines(starts[None], mode="markers", marker={"size": 6, **marker})
        figure.add_trace(trace, index // columns + 1, index % columns + 1)
    return _name_axes(figure, samples.dataset.problem.formulation.state_names)


def _name_axes(figure: go.Figure, names: Sequence[str]) -> go.Figure:
    return figure.update_xaxes(title_text=names[0]).update_yaxes(title_text=names[1])
