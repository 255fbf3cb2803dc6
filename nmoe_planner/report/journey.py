"""The page of a journey on a receding horizon."""

import numpy as np
import plotly.graph_objects as go

from nmoe_planner.evaluation.results import format_seconds
from nmoe_planner.ocp import Formulation
from nmoe_planner.report.motion import FRAMES, player
from nmoe_planner.report.page import page, plot, section, tiles, verdict
from nmoe_planner.report.style import FAINT, GOAL, INK, PLANNED, SERIES, TRACKED, new_figure, number
from nmoe_planner.report.views import obstacle_corners, obstacle_trace, path_view
from nmoe_planner.simulation.fields import in_sight
from nmoe_planner.simulation.journeys import Journey

HEIGHT = 520  # pixels
KINDS = {False: ("prediction", SERIES[0]), True: ("solver", SERIES[4])}  # of a plan, by whether it was refined


def journey_page(formulation: Formulation, journey: Journey) -> str:
    refined = [plan.refined for _, plan in journey.plans]
    figures = {
        "Journey": verdict("arrived" if journey.arrived else "missed", journey.arrived),
        "Duration": f"{number(journey.times[-1], 3)} s",
        "Least clearance": verdict(f"{number(journey.clearance, 2)} m", journey.clearance > 0),
        "Plans": len(refined),
        "With no solver": refined.count(False),
        "Median search": format_seconds(float(np.median(journey.seconds))),
    }
    caption = "Discs are filled once they are in sight. Each plan ends at a local goal, towards the real one."
    parts = [tiles(figures), section("Motion", caption, plot(journey_figure(formulation, journey)), wide=True)]
    if journey.plans:
        caption = "Each is certified against every disc in sight. The solver runs only where the prediction fails that."
        parts.append(section("Plans", caption, plot(_plans_figure(journey)), wide=True))
    summary = f"Across a field of {len(journey.field.obstacles)} discs, which appear within {journey.sight:g} m."
    return page(f"{formulation.name} on a receding horizon", summary, parts)


def journey_figure(formulation: Formulation, journey: Journey) -> go.Figure:
    """The whole path, and an animation of the plan in force and the discs in sight."""
    discs, positions, starts = journey.field.obstacles, journey.positions, [start for start, _ in journey.plans]
    view = path_view(formulation, journey.plans[0][1].parameters if starts else np.zeros(len(formulation.parameters)))
    paths = [view.path(plan.trajectory)[::5] for _, plan in journey.plans if plan.trajectory]

    def moment(tick: int) -> list[go.Scatter]:
        newest = np.searchsorted(starts, journey.times[tick], "right") - 1
        line, marker = {"color": PLANNED, "width": 6}, {"color": INK, "size": 11}
        return [
            obstacle_trace(in_sight(discs, positions[tick], journey.sight), 0),
            view.trace(paths[newest] if newest >= 0 else positions[:1], name="plan in force", line=line),
            view.trace(positions[tick : tick + 1], mode="markers", name="robot", marker=marker),
        ]

    figure = view.figure(np.concatenate([positions, obstacle_corners(discs)]), HEIGHT)
    outlines = obstacle_trace(discs, 0)
    figure.add_trace(outlines.update(fill="none", line_color=FAINT) if discs.dimension == 2 else outlines)
    seen, planned, robot = moment(0)
    figure.add_traces([seen, planned, view.trace(positions, name="path", line={"color": TRACKED, "width": 1.8}), robot])
    figure.add_trace(
        view.trace(positions[-1:], mode="markers", name="end", marker={"color": GOAL, "symbol": "diamond"})
    )
    ticks = np.unique(np.linspace(0, len(positions) - 1, FRAMES).round().astype(int))
    figure.frames = [go.Frame(name=str(index), data=moment(tick), traces=[1, 2, 4]) for index, tick in enumerate(ticks)]
    return figure.update_layout(player(journey.times[ticks], redraw=True))


def _plans_figure(journey: Journey) -> go.Figure:
    figure = new_figure(240)
    for refined, (name, color) in KINDS.items():
        pairs = [(start, plan.duration) for start, plan in journey.plans if plan.refined == refined]
        x, y = np.reshape(pairs, (-1, 2)).T
        figure.add_trace(go.Scatter(x=x, y=y, mode="markers", name=name, marker_color=color, showlegend=True))
    return figure.update_layout(xaxis_title="time (s)", yaxis_title="plan's duration (s)")
