"""The page of a drive through clutter."""

import numpy as np
import plotly.graph_objects as go

from nmoe_planner.arrays import Array
from nmoe_planner.evaluation.results import format_seconds
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.planning.driving import heading_entry
from nmoe_planner.report.motion import FRAMES, player
from nmoe_planner.report.page import page, plot, section, tiles, verdict
from nmoe_planner.report.style import GOAL, INK, PLANNED, SERIES, TRACKED, new_figure, number
from nmoe_planner.report.views import obstacle_corners, obstacle_trace, path_view
from nmoe_planner.simulation.drives import Drive

HEIGHT = 620  # pixels
MOST_DRAWN = {2: 60, 3: 6}  # by dimension: more moving obstacles than this are animated as their centres
MOST_SPHERES = 200  # still ones, likewise


def drive_page(formulation: Formulation, drive: Drive) -> str:
    figures = {
        "Drive": verdict("arrived" if drive.arrived else str(drive.statuses[-1]), drive.arrived),
        "Duration": f"{number(drive.duration, 3)} s",
        "Least clearance": verdict(f"{number(drive.clearance, 2)} m", drive.clearance > 0),
        "Certified plans": len({plan.id for plan in drive.plans if plan}),
        "Median cycle": format_seconds(float(np.median(drive.seconds[:, 1]))),
    }
    caption = "Each cycle's plan is proved clear of every obstacle in sight, as it moves, and ends at rest."
    parts = [tiles(figures), section("Motion", caption, plot(_motion(formulation, drive)), wide=True)]
    speeds = (
        np.linalg.norm(np.diff(drive.states[:, formulation.position_entries], axis=0), axis=1) / drive.options.period
    )
    for title, caption, values, unit in (
        ("Speed", "It slows where there is little room.", speeds, "m/s"),
        ("Cycle time", "Of the processor. The peaks are searches for a route.", 1e3 * drive.seconds[:, 1], "ms"),
    ):
        figure = new_figure(240).add_scatter(x=drive.times[: len(values)], y=values, line_color=SERIES[0])
        parts.append(section(title, caption, plot(figure.update_layout(xaxis_title="time (s)", yaxis_title=unit))))
    summary = f"Among {len(drive.course.obstacles)} obstacles, which it sees within {drive.options.sight:g} m."
    return page(f"{formulation.name} through clutter", summary, parts)


def body_outline(formulation: Formulation, drive: Drive, tick: int) -> Array:
    """A line round the robot. On a disc it also runs in to the centre, along the heading."""
    state, footprint = drive.states[tick], drive.options.footprint
    corners = drive.options.body.radius * np.append(0, np.exp(2j * np.pi * np.linspace(0, 1, 25)))
    if footprint is not None:
        corners = np.array([*footprint, footprint[0]]) @ [1, 1j]
    corners = corners * np.exp(1j * state[heading_entry(formulation)].sum())
    offsets = np.column_stack([corners.real, corners.imag, np.zeros(len(corners))])
    return state[formulation.position_entries] + offsets[:, : formulation.dimension]


def planned_path(formulation: Formulation, drive: Drive, tick: int) -> Array:
    if not (plan := drive.plans[tick]):
        return drive.states[tick : tick + 1, formulation.position_entries]
    times = np.linspace(drive.times[tick], plan.end, 30) - plan.start
    return plan.trajectory.state(times)[:, formulation.position_entries]


def _motion(formulation: Formulation, drive: Drive) -> go.Figure:
    view, size = path_view(formulation, np.zeros(len(formulation.parameters))), formulation.dimension
    positions, goal, every = (
        drive.states[:, formulation.position_entries],
        drive.course.goal[None, :size],
        drive.course.obstacles,
    )
    moves = every.velocities.any(axis=1)
    still, moving = (Obstacles(every.centers[own], every.radii[own], every.velocities[own]) for own in (~moves, moves))

    def drawn(obstacles: Obstacles, time: float, most: float) -> go.Scatter:
        if 0 < len(obstacles) <= most:
            return obstacle_trace(obstacles, time)
        centers = obstacles.after(time).centers.reshape(-1, size)
        return view.trace(centers, mode="markers", marker={"color": INK, "size": 3}, showlegend=False)

    def moment(tick: int) -> list[go.Scatter]:
        return [
            drawn(moving, drive.times[tick], MOST_DRAWN[size]),
            view.trace(planned_path(formulation, drive, tick), name="plan", line={"color": PLANNED, "width": 6}),
            view.trace(body_outline(formulation, drive, tick), name="robot", line={"color": INK, "width": 2}),
        ]

    figure = view.figure(np.concatenate([positions, goal, obstacle_corners(every).reshape(-1, size)]), HEIGHT)
    figure.add_traces([*moment(0), drawn(still, 0, MOST_SPHERES if size == 3 else np.inf)])
    figure.add_trace(view.trace(positions, name="path", line={"color": TRACKED, "width": 1.8}))
    figure.add_trace(view.trace(goal, mode="markers", name="goal", marker={"color": GOAL, "symbol": "diamond"}))
    ticks = np.unique(np.linspace(0, len(positions) - 1, FRAMES).round().astype(int))
    figure.frames = [go.Frame(name=str(index), data=moment(tick), traces=[0, 1, 2]) for index, tick in enumerate(ticks)]
    return figure.update_layout(player(drive.times[ticks], redraw=True))
