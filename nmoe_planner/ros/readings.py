"""From standard messages to the library's values. A malformed message raises a ValueError that names the field."""

from importlib import import_module
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import LaserScan, PointCloud2, PointField

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.world.grids import Grid
from nmoe_planner.world.sweeps import MAX_POINTS, Fan, Scan
from nmoe_planner.world.transforms import Motion, Sample, checked, placement, require_earthly

FLOATS = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}


def interface(name: str) -> Any:
    """A stack's type, such as nav2_msgs/action/FollowPath, which is imported only when it is needed."""
    package, folder, kind = name.split("/")
    try:
        return getattr(import_module(f"{package}.{folder}"), kind)
    except ImportError:
        raise ValueError(f"these parameters need {name}: install the ROS package {package}") from None


def read_xyz(vector: Point | Vector3) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def read_sample(position: Point | Vector3, turn: Quaternion) -> Sample:
    return *read_xyz(position), turn.x, turn.y, turn.z, turn.w


def read_pose(label: str, pose: Pose) -> Array:
    return placement(checked(label, read_sample(pose.position, pose.orientation)))


def read_odometry(message: Odometry, twist_in_world: bool) -> Motion:
    pose, twist = read_pose("pose", message.pose.pose), message.twist.twist
    velocities = finite_array("twist", [read_xyz(twist.linear), read_xyz(twist.angular)])
    require_earthly("twist", np.abs(velocities).max())
    return Motion(pose, *(velocities @ pose[:3, :3] if twist_in_world else velocities))


def read_scan(message: LaserScan, sight: float, no_return_is_free: bool) -> Scan:
    fan = Fan(message.angle_min, message.angle_increment, message.range_min, message.range_max, message.time_increment)
    scan = Scan(np.frombuffer(message.ranges, np.float32), fan, no_return_is_free)
    if fan.range_max < sight - 1e-3:
        raise ValueError(f"range_max is {fan.range_max:g} m, so sight must not be {sight:g} m: lower that parameter")
    return scan


def read_cloud(message: PointCloud2) -> Array:
    """The points (k, 3), valid or not."""
    rows, columns, step = message.height, message.width, message.point_step
    if rows * columns > MAX_POINTS:
        raise ValueError(f"the cloud has {rows * columns:,} points, but at most {MAX_POINTS:,} are taken")
    if not rows * columns:
        return np.empty((0, 3), np.float32)
    stride = max(message.row_step, columns * step) if rows > 1 else columns * step
    if len(message.data) < (size := (rows - 1) * stride + columns * step):
        raise ValueError(f"data has {len(message.data):,} bytes, but its points need {size:,}")
    fields, axes = {field.name: field for field in message.fields}, []
    for name in "xyz":
        if name not in fields or fields[name].datatype not in FLOATS:
            raise ValueError(f"the cloud needs a float field {name}; its fields are {list(fields)!r:.80}")
        kind = np.dtype(("<", ">")[message.is_bigendian] + FLOATS[fields[name].datatype])
        if fields[name].offset + kind.itemsize > step:
            raise ValueError(f"the field {name} lies beyond point_step, {step}")
        axes.append(np.ndarray((rows, columns), kind, message.data, fields[name].offset, (stride, step)))
    return np.stack(axes).reshape(3, -1).T


def read_grid(message: OccupancyGrid, occupied: int, unknown_is_free: bool) -> Grid:
    info = message.info
    if len(message.data) != info.height * info.width:
        raise ValueError(f"data has {len(message.data):,} cells, but info says {info.width} by {info.height}")
    cells = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    return Grid(cells, info.resolution, read_pose("origin", info.origin), occupied, unknown_is_free)
