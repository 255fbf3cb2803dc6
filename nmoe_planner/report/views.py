"""Where a state is drawn: in the plane, in space, or in a phase plot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np
import plotly.graph_objects as go

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.report.style import MUTED, label, new_figure
from nmoe_planner.trajectory import Trajectory

CURVE_POINTS = 200
PADDING = 0.06  # of the scene's size
LEAST_BODY = 0.1  # of the scene's size: a smaller robot is drawn enlarged
LEAST_SIDE = 0.4  # of the longest side of a scene in space


@dataclass(frozen=True)
class View:
    axes: tuple[str, ...]
    place: Callable[[Array, Array], Array]  # (times, states) -> one point a row
    physical: bool  # the axes are lengths, so they share a scale

    def path(self, trajectory: Trajectory) -> Array:
        times = np.linspace(0, trajectory.duration, CURVE_POINTS)
        return self.place(times, trajectory.state(times))

    def trace(self, points: Array, **style: Any) -> go.Scatter | go.Scatter3d:
        kind = go.Scatter3d if len(self.axes) == 3 else go.Scatter
        return kind(**dict(zip("xyz", points.T, strict=False)), **{"mode": "lines", **style})

    def figure(self, points: Array, height: int) -> go.Figure:
        """Empty axes that hold these points, and stay put during an animation."""
        low, high = points.min(axis=0), points.max(axis=0)
        sides = np.where(high > low, high - low, 0 if self.physical and (high > low).any() else 1)
        if self.physical:
            sides = np.maximum(sides, LEAST_SIDE * sides.max())
        sides = sides + 2 * PADDING * (sides.max() if self.physical else sides)
        axes: dict[str, Any] = {
            f"{letter}axis": {"title": {"text": label(name)}, "range": [middle - side / 2, middle + side / 2]}
            for letter, name, middle, side in zip("xyz", self.axes, (low + high) / 2, sides, strict=False)
        }
        if len(self.axes) == 3:
            ratio = dict(zip("xyz", 1.15 * sides / sides.max(), strict=True))
            scene = {**axes, "aspectmode": "manual", "aspectratio": ratio}
            return new_figure(height).update_layout(scene=scene, uirevision="kept", margin={"l": 0, "r": 0, "b": 0})
        if self.physical:
            axes["yaxis"]["scaleanchor"] = "x"
        return new_figure(height).update_layout(axes)


def evaluate(function: ca.Function, states: Array, parameters: Array) -> Array:
    """A function of (x, p) at each row of `states`: shape (rows, its columns, its rows)."""
    values = function.map(len(states))(states.T, parameters).full()
    return values.T.reshape(len(states), function.size2_out(0), function.size1_out(0))


def time_label(formulation: Formulation) -> str:
    return "time (s)" if formulation.horizon is None else formulation.parameter_names[formulation.horizon]


def path_view(formulation: Formulation, parameters: Array) -> View:
    """The position if there is one; else the first two states, or the only one against time."""
    if position := formulation.position:
        axes = tuple("xyz"[: formulation.dimension])
        return View(axes, lambda _, states: evaluate(position, states, parameters)[:, 0], physical=True)
    if len(formulation.states) > 1:
        return View(formulation.state_names[:2], lambda _, states: states[:, :2], physical=False)
    return View(
        (time_label(formulation), *formulation.state_names), lambda *columns: np.column_stack(columns), physical=False
    )


def motion_view(formulation: Formulation, parameters: Array) -> View:
    """Like `path_view`, but a robot with only an outline is traced by that outline's last point."""
    if formulation.position or not (outline := formulation.outline):
        return path_view(formulation, parameters)
    axes = tuple("xyz"[: outline.size1_out(0)])
    return View(axes, lambda _, states: evaluate(outline, states, parameters)[:, -1], physical=True)


def bodies(
    formulation: Formulation, parameters: Array, states: Array, places: Array, size: float
) -> tuple[Array, float]:
    """The line that draws the robot at each state, and how many times it is enlarged to show in a scene of `size`."""
    centers, dimension = places[:, None], places.shape[1]
    if formulation.outline:
        lines = evaluate(formulation.outline, states, parameters)[..., :dimension]
        lines = np.concatenate(
            [lines, np.broadcast_to(centers, (*lines.shape[:2], dimension))[..., lines.shape[2] :]], 2
        )
        extent = np.ptp(lines[0], axis=0).max()
        zoom = max(1, round(LEAST_BODY * size / extent)) if extent and formulation.position else 1
        return centers + zoom * (lines - centers), zoom
    if formulation.heading:
        angles = evaluate(formulation.heading, states, parameters) + np.array([[0], [2.5], [-2.5], [0]])
        arrow = np.concatenate([np.cos(angles), np.sin(angles), 0 * angles], axis=2)[..., :dimension]
        return centers + LEAST_BODY / 2 * size * arrow, 1
    return centers, 1


def obstacle_corners(obstacles: Obstacles) -> Array:
    return np.concatenate([obstacles.centers + sign * obstacles.radii[:, None] for sign in (-1, 1)])


def obstacle_trace(obstacles: Obstacles, time: float) -> go.Scatter | go.Mesh3d:
    """All the discs or spheres, where they are at this time."""
    centers, radii = (obstacles.centers + time * obstacles.velocities)[:, None], obstacles.radii[:, None, None]
    around = np.linspace(0, 2 * np.pi, 49)
    common = {"name": "obstacles", "hoverinfo": "skip", "showlegend": False}
    if obstacles.dimension == 2:
        ring = np.vstack([np.column_stack([np.cos(around), np.sin(around)]), [np.nan, np.nan]])  # NaN lifts the pen
        x, y = (centers + radii * ring).reshape(-1, 2).T
        return go.Scatter(x=x, y=y, mode="lines", fill="toself", fillcolor="#dfe4ea", line_color=MUTED, **common)
    turn, tilt = np.meshgrid(around, np.linspace(0, np.pi, 25))
    ball = np.stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)], axis=-1).reshape(-1, 3)
    x, y, z = (centers + radii * ball).reshape(-1, 3).T
    grid = np.arange(len(x)).reshape(-1, *turn.shape)
    a, b, c, d = (part.ravel() for part in (grid[:, :-1, :-1], grid[:, :-1, 1:], grid[:, 1:, 1:], grid[:, 1:, :-1]))
    return go.Mesh3d(x=x, y=y, z=z, i=np.r_[a, a], j=np.r_[b, c], k=np.r_[c, d], color=MUTED, opacity=0.35, **common)
