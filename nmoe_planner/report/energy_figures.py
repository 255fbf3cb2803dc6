"""Plots of a feedback law's runs, and of the potential that an energy policy has learned."""

from collections.abc import Mapping
from math import ceil

import numpy as np
import plotly.graph_objects as go

from nmoe_planner.arrays import Array
from nmoe_planner.control import EnergyPolicy
from nmoe_planner.evaluation.papers.energy import SCENARIOS, scenario
from nmoe_planner.ocp import Formulation
from nmoe_planner.report.style import GOAL, INK, SERIES, TRACKED, label, new_figure, series_color
from nmoe_planner.simulation.regulation import Runs

POINTS = 100  # drawn of one run
GRID_POINTS = 61  # along each coordinate of the potential
ROW_HEIGHT = 170  # pixels
LEAST = 1e-12  # drawn on a logarithmic scale


def potential_figure(policy: EnergyPolicy, goal: Array, runs: Runs) -> go.Figure:
    """V over the first two coordinates, with the others at the goal, under the runs' paths."""
    shown, names = policy.mechanics.q[:2], policy.formulation.state_names
    paths = _thinned(goal + runs.errors)[..., shown]
    reach = 1.15 * np.maximum(np.nanmax(np.abs(paths - goal[shown]), axis=(0, 1)), policy.mechanics.spread[:2])
    axes = goal[shown, None] + np.outer(reach, np.linspace(-1, 1, GRID_POINTS))
    states = np.tile(goal, (GRID_POINTS,) * len(shown) + (1,))
    states[..., shown] = np.stack(np.meshgrid(*axes), axis=-1)
    heights = np.apply_along_axis(policy.energy, -1, states, goal)
    figure = new_figure(480).update_xaxes(title_text=label(names[shown[0]]))
    if len(shown) == 1:
        return figure.add_scatter(x=axes[0], y=heights, mode="lines", name="V").update_yaxes(title_text="V")
    shading = {"colorscale": "Blues", "ncontours": 20, "line_width": 0.3, "colorbar": {"title": "V", "thickness": 12}}
    figure.add_contour(x=axes[0], y=axes[1], z=heights, name="V", **shading)
    figure.add_trace(_curves(paths[..., 0], paths[..., 1], TRACKED).update(name="runs", showlegend=True, opacity=1))
    figure.add_scatter(x=paths[0, :, 0], y=paths[0, :, 1], mode="markers", name="starts", marker_color=TRACKED)
    figure.add_scatter(
        x=goal[shown[:1]], y=goal[shown[1:]], mode="markers", name="goal", marker_color=GOAL, marker_size=11
    )
    return figure.update_xaxes(range=axes[0, [0, -1]]).update_yaxes(
        title_text=label(names[shown[1]]), range=axes[1, [0, -1]]
    )


def energy_figure(policy: EnergyPolicy, goal: Array, runs: Runs) -> go.Figure:
    energies = np.apply_along_axis(policy.energy, -1, _thinned(runs.states), goal)
    figure = new_figure(480).add_trace(_curves(_thinned(runs.times)[:, None], np.maximum(energies, LEAST), SERIES[0]))
    return figure.update_xaxes(title_text="time (s)").update_yaxes(title_text="H", type="log", exponentformat="power")


def trajectories_figure(formulation: Formulation, runs: Mapping[str, Runs], goal: Array) -> go.Figure:
    """Figure 2, with the controls too: a row for each variable, and a column for each controller."""
    names = formulation.state_names + formulation.control_names
    figure = new_figure(ROW_HEIGHT * len(names) + 70).set_subplots(
        len(names),
        len(runs),
        shared_xaxes=True,
        shared_yaxes=True,
        column_titles=list(runs),
        vertical_spacing=0.2 / len(names),
    )
    for column, each in enumerate(runs.values(), start=1):
        controls = np.concatenate([each.controls, each.controls[-1:]])
        values = np.concatenate([_thinned(goal + each.errors), _thinned(controls)], axis=2)
        for index in range(len(names)):
            curves = _curves(_thinned(each.times)[:, None], values[..., index], series_color(column - 1))
            figure.add_trace(curves, index + 1, column)
        for index, value in enumerate(goal):
            line = go.Scatter(x=each.times[[0, -1]], y=[value] * 2, mode="lines", line={"color": INK, "width": 1})
            figure.add_trace(line.update(name="goal", showlegend=False), index + 1, column)
    for index, name in enumerate(names):
        figure.update_yaxes(title_text=label(name), row=index + 1, col=1)
    return figure.update_xaxes(title_text="time (s)", row=len(names)).update_annotations(font_size=14)


def errors_figure(policy: EnergyPolicy, runs: Mapping[str, Runs]) -> go.Figure:
    """Figure 1: a row for each scenario, over its starting momenta where it starts with no deflection."""
    mechanics, names = policy.mechanics, policy.formulation.state_names
    figure = new_figure(280 * len(SCENARIOS) + 60).set_subplots(
        len(SCENARIOS), len(runs), shared_yaxes=True, column_titles=list(runs), vertical_spacing=0.08
    )
    for row, shown in enumerate((mechanics.q, mechanics.p, mechanics.q), start=1):
        for column, each in enumerate(runs.values(), start=1):
            part = scenario(each, row - 1)
            marker = {"color": np.log10(np.maximum(part.final_errors, LEAST)), "coloraxis": "coloraxis", "size": 7}
            x, y = part.states[0][:, shown].T
            hover = {"customdata": part.final_errors, "hovertemplate": "%{customdata:.2e}<extra></extra>"}
            figure.add_scatter(x=x, y=y, mode="markers", marker=marker, showlegend=False, row=row, col=column, **hover)
        figure.update_xaxes(title_text=label(names[shown[0]]), row=row)
        figure.update_yaxes(title_text=f"scenario {row}: {label(names[shown[1]])}", row=row, col=1)
    powers = np.arange(-12, 2)
    bar = {"title": "final error", "thickness": 12, "tickvals": powers, "ticktext": [f"1e{each}" for each in powers]}
    return figure.update_layout(coloraxis={"colorscale": "Viridis", "colorbar": bar}).update_annotations(font_size=14)


def _thinned(values: Array) -> Array:
    return values[np.unique([*range(0, len(values), ceil((len(values) - 1) / POINTS)), len(values) - 1])]


def _curves(x: Array, y: Array, color: str) -> go.Scatter:
    """One trace of all the columns, which draws far faster than one trace each."""
    gap = np.full((1, y.shape[1]), np.nan)
    x, y = (np.vstack([np.broadcast_to(each, y.shape), gap]).T.ravel().astype(np.float32) for each in (x, y))
    width = 1.2 if gap.size < 50 else 0.4
    return go.Scatter(x=x, y=y, mode="lines", line={"color": color, "width": width}, opacity=0.8, showlegend=False)
