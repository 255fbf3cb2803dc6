"""Pictures of where the robot goes: its animated motion, and the paths that the planner weighed."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Formulation
from nmoe_planner.planning import Candidate, Plan
from nmoe_planner.report.style import GOAL, INK, MUTED, PLANNED, SERIES, TRACKED, label, series_color
from nmoe_planner.report.views import View, bodies, motion_view, obstacle_corners, obstacle_trace, path_view
from nmoe_planner.simulation import Rollout

HEIGHT = 480  # pixels
FRAMES = 120
GHOSTS = 9  # poses left standing along the plan
FRAME_MILLISECONDS = (20, 100)  # the motion plays in real time if its frames fit these
FARTHEST = 1e12  # a rollout that diverges is drawn until a state passes this


def motion_figure(formulation: Formulation, plan: Plan, rollout: Rollout) -> go.Figure:
    """The tracked motion over the plan, with a play button and a slider."""
    view, obstacles = motion_view(formulation, plan.parameters), plan.obstacles
    sound = np.logical_and.accumulate((np.abs(rollout.states) < FARTHEST).all(axis=1))
    times, states = rollout.times[sound], rollout.states[sound]
    tracked = view.place(times, states)
    planned = view.path(plan.trajectory) if plan.trajectory else tracked[:1]
    scene = np.concatenate([tracked, planned, *([obstacle_corners(obstacles)] if obstacles else [])])
    ticks = np.unique(np.linspace(0, len(times) - 1, FRAMES).round().astype(int))
    poses, zoom = bodies(formulation, plan.parameters, states[ticks], tracked[ticks], np.ptp(scene, axis=0).max() or 1)

    figure = view.figure(np.concatenate([scene, *poses]), HEIGHT)
    thick = 2 if len(view.axes) == 3 else 1  # lines in space come out thinner
    if obstacles:
        figure.add_trace(obstacle_trace(obstacles, 0))
    if poses.shape[1] > 1:
        ghosts = poses[times[ticks].searchsorted(np.linspace(0, min(plan.duration, times[-1]), GHOSTS))]
        apart = np.concatenate([ghosts, np.full_like(ghosts[:, :1], np.nan)], axis=1).reshape(-1, len(view.axes))
        line = {"color": MUTED, "width": thick}
        figure.add_trace(view.trace(apart, line=line, opacity=0.7, showlegend=False, hoverinfo="skip"))
    figure.add_trace(view.trace(planned, name="planned", line={"color": PLANNED, "width": 6 / thick}))
    figure.add_trace(view.trace(tracked, name="tracked", line={"color": TRACKED, "width": 1.8 * thick**1.5}))
    _show_ends(figure, view, planned)
    style: dict[str, Any] = {"line": {"color": INK, "width": 2.5 * thick}, "marker": {"color": INK, "size": 12 / thick}}
    style |= {"mode": "lines" if poses.shape[1] > 1 else "markers", "hoverinfo": "skip"}
    figure.add_trace(view.trace(poses[0], name="robot" if zoom == 1 else f"robot, {zoom} times its size", **style))

    frames = []
    for index, (time, pose) in enumerate(zip(times[ticks], poses, strict=True)):
        changed = {len(figure.data) - 1: view.trace(pose, mode=style["mode"])}
        if obstacles and obstacles.velocities.any():
            changed[0] = obstacle_trace(obstacles, time)
        frames.append(go.Frame(name=str(index), data=list(changed.values()), traces=list(changed)))
    figure.frames = frames
    return figure.update_layout(player(times[ticks], redraw=len(view.axes) == 3))


def ranked(plan: Plan) -> list[Candidate]:
    """The chosen candidate, then the others from the cheapest."""
    return sorted(plan.candidates, key=lambda each: (each.outcome != "chosen", each.trajectory is None, each.cost))


def candidates_figure(formulation: Formulation, plan: Plan) -> go.Figure:
    """Each candidate's guess, dotted, and the path that it was refined to."""
    view, traces, points = path_view(formulation, plan.parameters), [], []
    thick = 2 if len(view.axes) == 3 else 1
    for index, candidate in reversed(list(enumerate(ranked(plan)))):  # the best on top
        color, width = series_color(index), 4 if candidate.outcome == "chosen" else 2
        for trajectory, dash, weight in ((candidate.guess, "dot", 1.5), (candidate.trajectory, "solid", width)):
            if trajectory is not None:
                path = view.path(trajectory)
                points += [path] if index < len(SERIES) else []  # the also-rans may leave the frame
                listed = index < len(SERIES) and (dash == "solid" or candidate.trajectory is None)
                line = {"color": color, "dash": dash, "width": weight * thick}
                name = label(candidate.source)
                traces.append(view.trace(path, name=name, legendgroup=str(index), showlegend=listed, line=line))
                traces[-1].legendrank = index
    if plan.obstacles:
        points.append(obstacle_corners(plan.obstacles))
        traces.insert(0, obstacle_trace(plan.obstacles, 0))
    figure = view.figure(np.concatenate(points), HEIGHT).add_traces(traces)
    if plan.trajectory:
        _show_ends(figure, view, view.path(plan.trajectory))
    return figure


def _show_ends(figure: go.Figure, view: View, path: Array) -> None:
    for name, point, color, symbol in (("start", path[:1], INK, "circle"), ("end", path[-1:], GOAL, "diamond")):
        marker = {"color": color, "symbol": symbol, "size": 4 if len(view.axes) == 3 else 10}
        figure.add_trace(view.trace(point, mode="markers", name=name, marker=marker))
    if len(view.axes) == 3:  # seen from the side, since obstacles stand between the ends
        side = np.arctan2(*(path[-1] - path[0])[1::-1]) + np.pi / 2
        camera = {"eye": {"x": 1.9 * np.cos(side), "y": 1.9 * np.sin(side), "z": 0.6}, "center": {"z": -0.12}}
        figure.update_layout(scene_camera=camera)


def player(times: Array, redraw: bool) -> dict[str, Any]:
    def pace(milliseconds: float) -> dict[str, Any]:
        frame = {"duration": milliseconds, "redraw": redraw}
        return {"mode": "immediate", "fromcurrent": True, "frame": frame, "transition": {"duration": 0}}

    real_time = float(np.clip(1000 * times[-1] / len(times), *FRAME_MILLISECONDS))
    buttons = [
        {"label": "Play", "method": "animate", "args": [None, pace(real_time)]},
        {"label": "Pause", "method": "animate", "args": [[None], pace(0)]},
    ]
    steps = [
        {"label": f"{time:.3g}", "method": "animate", "args": [[str(index)], pace(0)]}
        for index, time in enumerate(times)
    ]
    below = {"y": 0, "yanchor": "top", "xanchor": "left", "bordercolor": MUTED}
    slider = {"steps": steps, "x": 0.26, "len": 0.74, "pad": {"t": 30}, "ticklen": 0, "minorticklen": 0}
    slider |= {"font": {"color": "rgba(0,0,0,0)", "size": 1}, "tickwidth": 0, "transition": {"duration": 0}}
    slider |= {
        "currentvalue": {"prefix": "t = ", "suffix": " s", "xanchor": "right", "font": {"color": INK, "size": 13}}
    }
    menu = {"type": "buttons", "direction": "left", "buttons": buttons, "showactive": False, "x": 0, "pad": {"t": 46}}
    return {"updatemenus": [menu | below], "sliders": [slider | below], "margin": {"b": 85}}
