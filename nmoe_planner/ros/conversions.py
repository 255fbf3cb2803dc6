"""Between nmoe_msgs and the library's values. A malformed message raises a ValueError that names the field."""

from array import array
from collections.abc import Sequence
from math import cos, sin
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion
from numpy.typing import ArrayLike
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from nmoe_msgs import msg
from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.ocp import Formulation, Obstacles
from nmoe_planner.planning.replanner import ScheduledPlan
from nmoe_planner.trajectory import Trajectory


def read_time(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def write_time(seconds: float) -> Time:
    whole, fraction = divmod(seconds, 1)
    return Time(sec=int(whole), nanosec=min(round(fraction * 1e9), 999_999_999))


def flat(values: ArrayLike) -> array:
    """Row-major, in the type that a float64[] field takes without checking each number."""
    return array("d", np.asarray(values, dtype=float).tobytes())


def write_xyz(kind: type, coordinates: Array) -> Any:
    """A Point or a Vector3 from two or three coordinates."""
    return kind(**dict(zip("xyz", coordinates.tolist(), strict=False)))


def write_pose(position: Array, yaw: float) -> Pose:
    return Pose(position=write_xyz(Point, position), orientation=Quaternion(z=sin(yaw / 2), w=cos(yaw / 2)))


def write_cloud(header: Header, points: Array) -> PointCloud2:
    fields = [
        PointField(name=name, offset=4 * "xyz".index(name), datatype=PointField.FLOAT32, count=1) for name in "xyz"
    ]
    cloud = PointCloud2(header=header, height=1, width=len(points), fields=fields, point_step=12)
    cloud.row_step, cloud.data = 12 * len(points), array("B", points.astype("<f4").tobytes())
    return cloud


def read_named(label: str, names: Sequence[str], values: Sequence[float]) -> dict[str, float]:
    if len(names) != len(values):
        raise ValueError(f"{label} has {len(names)} names but {len(values)} values")
    if len(set(names)) != len(names):
        raise ValueError(f"{label} gives a name twice: {list(names)!r:.80}")
    return dict(zip(names, finite_array(label, values).tolist(), strict=True))


def read_vector(label: str, names: Sequence[str], values: Sequence[float], declared: Sequence[str]) -> Array:
    """All of the `declared` variables, from values in that order or in the order of `names`."""
    if not names and len(values) != len(declared):
        raise ValueError(f"{label} has {len(values)} values, but needs {len(declared)}: {', '.join(declared)}")
    named = read_named(label, names or declared, values)
    if named.keys() != set(declared):
        raise ValueError(f"{label} names {', '.join(names):.200}, but needs exactly: {', '.join(declared) or 'none'}")
    return np.array([named[name] for name in declared])


def read_goal(message: msg.Goal) -> tuple[Any, dict[str, float]]:
    """The `goal` and `parameters` of `Planner.plan`."""
    goal = read_named("goal", message.names, message.values) if message.names else list(message.values) or None
    return goal, read_named("parameters", message.parameter_names, message.parameter_values)


def write_goal(request: Array, formulation: Formulation) -> msg.Goal:
    """The goal and the parameters in a request vector."""
    layout = formulation.request
    wanted = np.flatnonzero(request[layout["wanted"]])
    return msg.Goal(
        names=[formulation.state_names[index] for index in wanted],
        values=flat(request[layout["goal"]][wanted]),
        parameter_names=formulation.parameter_names,
        parameter_values=flat(request[layout["parameters"]]),
    )


def read_obstacles(message: msg.Obstacles) -> Obstacles:
    count, size = len(message.radii), len(message.centers)
    if size not in (2 * count, 3 * count):
        raise ValueError(f"centers has {size} values, but needs 2 or 3 for each of the {count} radii")
    if len(message.velocities) not in (0, size):
        raise ValueError(f"velocities has {len(message.velocities)} values, but needs {size} like centers, or none")
    shape = (count, size // count if count else 3)
    velocities = np.reshape(message.velocities, shape) if len(message.velocities) else None
    return Obstacles(np.reshape(message.centers, shape), message.radii, velocities)


def write_obstacles(obstacles: Obstacles) -> msg.Obstacles:
    return msg.Obstacles(
        centers=flat(obstacles.centers), radii=flat(obstacles.radii), velocities=flat(obstacles.velocities)
    )


def read_plan(message: msg.Trajectory, formulation: Formulation) -> ScheduledPlan | None:
    """None if the message says that there is no plan."""
    if not len(message.breaks):
        return None
    points = []
    for kind, declared in (("state", formulation.state_names), ("control", formulation.control_names)):
        names, degree, values = (getattr(message, f"{kind}_{field}") for field in ("names", "degree", "points"))
        if tuple(names) != declared:
            raise ValueError(f"{kind}_names are {list(names)!r:.200}, but {formulation.name} has {list(declared)}")
        shape = (len(message.breaks) - 1, degree + 1, len(declared))
        if len(values) != np.prod(shape):
            raise ValueError(f"{kind}_points has {len(values)} values, but needs the shape {shape}")
        points.append(np.reshape(values, shape))
    goal = np.array(message.goal)
    if goal.shape != (len(formulation.states),) or np.isinf(goal).any():
        raise ValueError(f"goal must be {len(formulation.states)} numbers, each finite or NaN, not {goal!r:.80}")
    names = formulation.parameter_names
    values = read_vector("parameters", message.parameter_names, message.parameter_values, names)
    parameters = dict(zip(names, values.tolist(), strict=True))
    trajectory = Trajectory(np.array(message.breaks), *points)
    return ScheduledPlan(message.id, read_time(message.start), trajectory, goal, parameters, message.cost)


def write_plan(plan: ScheduledPlan, formulation: Formulation) -> msg.Trajectory:
    trajectory = plan.trajectory
    return msg.Trajectory(
        id=plan.id,
        start=write_time(plan.start),
        state_names=formulation.state_names,
        control_names=formulation.control_names,
        breaks=flat(trajectory.breaks),
        state_degree=trajectory.state_points.shape[1] - 1,
        state_points=flat(trajectory.state_points),
        control_degree=trajectory.control_points.shape[1] - 1,
        control_points=flat(trajectory.control_points),
        goal=flat(plan.goal),
        parameter_names=list(plan.parameters),
        parameter_values=flat(list(plan.parameters.values())),
        cost=float(plan.cost),
    )
