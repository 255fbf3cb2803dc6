"""Charts of quantities: states and controls over time, and timings."""

from collections.abc import Mapping
from math import ceil

import numpy as np
import plotly.graph_objects as go

from nmoe_planner.arrays import Array
from nmoe_planner.evaluation.results import format_seconds
from nmoe_planner.ocp import Formulation
from nmoe_planner.report.style import INK, MUTED, PLANNED, SERIES, TRACKED, label, new_figure
from nmoe_planner.report.views import CURVE_POINTS, time_label
from nmoe_planner.simulation import Rollout
from nmoe_planner.trajectory import Trajectory

ROW_HEIGHT = 180  # pixels
MOST_TICKS = 2000  # drawn of one rollout


def signals_figure(formulation: Formulation, trajectory: Trajectory, parameters: Array, rollout: Rollout) -> go.Figure:
    """One panel for each state and control: planned against tracked, with its limits."""
    names = formulation.state_names + formulation.control_names
    columns = min(len(names), 4 if len(names) > 6 else 3)
    rows = ceil(len(names) / columns)
    figure = new_figure(ROW_HEIGHT * rows + 90).set_subplots(
        rows, columns, subplot_titles=[label(name) for name in names], vertical_spacing=0.36 / rows
    )
    breaks = trajectory.breaks  # drawn from both sides, since controls jump there
    times = np.sort(np.concatenate([np.linspace(0, breaks[-1], CURVE_POINTS), breaks, np.nextafter(breaks, 0)]))
    planned = np.hstack([trajectory.state(times), trajectory.control(times)])
    shown = slice(None, None, ceil(len(rollout.times) / MOST_TICKS))
    tracked = np.hstack([rollout.states, rollout.controls])[shown]
    sides = zip(formulation.state_limits(parameters), formulation.control_limits(parameters), strict=True)
    limits = np.hstack([np.vstack([states.full(), controls.full()]) for states, controls in sides])
    listed = set()
    for index in range(len(names)):
        curves = [
            ("planned", times, planned[:, index], {"color": PLANNED, "width": 5}),
            ("tracked", rollout.times[shown], tracked[:, index], {"color": TRACKED, "width": 1.5}),
        ]
        for limit in limits[index][np.isfinite(limits[index])]:
            line = {"color": INK, "width": 1, "dash": "dash"}
            curves.append(("limit", rollout.times[[0, -1]], np.full(2, limit), line))
        for name, x, y, line in curves:
            trace = go.Scatter(x=x, y=y, mode="lines", name=name, legendgroup=name, line=line)
            figure.add_trace(trace.update(showlegend=name not in listed), index // columns + 1, index % columns + 1)
            listed.add(name)
    figure.update_xaxes(matches="x").update_xaxes(matches=None, row=1, col=1)
    figure.update_xaxes(title_text=label(time_label(formulation)), title_font_size=13, row=rows).update_annotations(
        font_size=14
    )
    return figure.update_layout(margin_t=55, legend={"yref": "container", "y": 1, "yanchor": "top"})


def timings_figure(timings: Mapping[str, float]) -> go.Figure:
    """Seconds by name, as bars on a logarithmic axis."""
    seconds = np.array(list(timings.values()), dtype=float)
    bars = go.Bar(
        x=seconds,
        y=[label(name) for name in timings],
        text=[format_seconds(value) for value in seconds],
        orientation="h",
        textposition="outside",
        cliponaxis=False,
        marker_color=SERIES[0],
        hoverinfo="skip",
    )
    figure = new_figure(36 * len(timings) + 70).add_trace(bars).update_layout(margin={"t": 5, "r": 60})
    decades = 10.0 ** np.arange(-7, 5)
    figure.update_xaxes(type="log", tickvals=decades, ticktext=list(map(format_seconds, decades)), tickfont_color=MUTED)
    return figure.update_yaxes(type="category", autorange="reversed", ticksuffix="  ")
