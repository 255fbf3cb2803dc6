"""What RViz draws: the robot, its path, its goal and the obstacles."""

from collections.abc import Mapping
from math import ceil

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseStamped, Vector3
from nav_msgs.msg import Path
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from nmoe_planner.arrays import Array
from nmoe_planner.control.chassis import Chassis
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.ros.conversions import write_pose, write_xyz
from nmoe_planner.trajectory import Trajectory

PATH_POINTS = 100
MOST_OBSTACLES, MOST_RETURNS = 500, 1000  # drawn; the planner still avoids them all
LINE_WIDTH, DISC_HEIGHT = 0.06, 0.2  # metres
COLORS = {
    "robot": ColorRGBA(r=1.0, g=0.6, b=0.1, a=1.0),
    "path": ColorRGBA(r=0.3, g=0.7, b=1.0, a=1.0),
    "goal": ColorRGBA(r=0.3, g=0.9, b=0.4, a=0.8),
    "obstacles": ColorRGBA(r=0.9, g=0.3, b=0.3, a=0.5),
    "returns": ColorRGBA(r=0.9, g=0.3, b=0.3, a=1.0),
}


class Scene:
    """Draws from the problem's outline and pose. With neither, its first two states are the coordinates."""

    def __init__(self, formulation: Formulation) -> None:
        self._formulation = formulation
        self._trajectory: Trajectory | None = None
        self._plan_markers: list[Marker] = []

    def draw(
        self,
        header: Header,
        state: Array | None,
        trajectory: Trajectory | None,
        obstacles: Obstacles,
        parameters: Mapping[str, float],
    ) -> MarkerArray:
        """The whole scene, which replaces the one before."""
        values = [parameters[name] for name in self._formulation.parameter_names]
        if trajectory is not self._trajectory:
            self._trajectory, self._plan_markers = trajectory, self._plan(trajectory, values) if trajectory else []
        markers = [Marker(action=Marker.DELETEALL), *self._plan_markers]
        if state is not None:
            markers.append(_shape("robot", self._outline(state, values)))
        small = obstacles.radii < LINE_WIDTH
        if small.any():  # a marker for each of a scan's returns would take longer than planning does
            markers.append(_returns(obstacles.centers[small][:: ceil(small.sum() / MOST_RETURNS)]))
        for index in np.flatnonzero(~small)[:MOST_OBSTACLES].tolist():
            markers.append(_obstacle(index, obstacles.centers[index], float(obstacles.radii[index])))
        for marker in markers:
            marker.header = header
        return MarkerArray(markers=markers)

    def _plan(self, trajectory: Trajectory, parameters: list[float]) -> list[Marker]:
        states, position = (
            trajectory.state(np.linspace(0, trajectory.duration, PATH_POINTS)),
            self._formulation.position,
        )
        path = [
            position(x, parameters).full().ravel() if position else self._outline(x, parameters)[-1] for x in states
        ]
        return [_shape("path", np.array(path)), _shape("goal", self._outline(states[-1], parameters))]

    def _outline(self, state: Array, parameters: list[float]) -> Array:
        points = self._formulation.outline or self._formulation.position
        return points(state, parameters).full().T if points else state[None, :2]


def draw_path(header: Header, chassis: Chassis, trajectory: Trajectory | None) -> Path:
    states = trajectory.state(trajectory.breaks) if trajectory else np.empty((0, 0))
    poses = (write_pose(each.position, each.yaw or 0.0) for each in map(chassis.kinematics, states))
    return Path(header=header, poses=[PoseStamped(header=header, pose=pose) for pose in poses])


def _shape(name: str, points: Array) -> Marker:
    """A line through the points, or a ball if there is only one."""
    kind, size = (Marker.LINE_STRIP, LINE_WIDTH) if len(points) > 1 else (Marker.SPHERE_LIST, 4 * LINE_WIDTH)
    scale = Vector3(x=size, y=size, z=size)
    return Marker(
        ns=name, type=kind, points=[write_xyz(Point, each) for each in points], scale=scale, color=COLORS[name]
    )


def _returns(points: Array) -> Marker:
    marker = _shape("returns", points)
    marker.type = Marker.SPHERE_LIST
    return marker


def _obstacle(index: int, center: Array, radius: float) -> Marker:
    kind, height = (Marker.SPHERE, 2 * radius) if len(center) == 3 else (Marker.CYLINDER, DISC_HEIGHT)
    pose, scale = Pose(position=write_xyz(Point, center)), Vector3(x=2 * radius, y=2 * radius, z=height)
    return Marker(ns="obstacles", id=index, type=kind, pose=pose, scale=scale, color=COLORS["obstacles"])
