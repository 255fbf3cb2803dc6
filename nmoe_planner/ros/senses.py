"""The planner's sensor topics."""

from collections import deque
from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import LaserScan, PointCloud2

from nmoe_msgs import msg
from nmoe_planner.planning.reckoning import CLOCK_SKEW, require_past
from nmoe_planner.ros import conversions, readings
from nmoe_planner.ros.managed_node import ManagedNode
from nmoe_planner.ros.problem_node import NEWEST
from nmoe_planner.ros.settings import SensorSettings
from nmoe_planner.world.memory import Sensing
from nmoe_planner.world.surroundings import Surroundings
from nmoe_planner.world.sweeps import Cloud
from nmoe_planner.world.transforms import Frames, inverse

BEYOND_SIGHT = 0.5  # metres kept past the robot's edge at the end of the longest plan
FORESIGHT = 0.06  # seconds by which odometry is extrapolated to place a reading; a later one waits for it
MOST_WAITING = 50
NEWEST_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

Reader = Callable[[str, Any, float, float], None]  # takes the topic, a message, its stamp and the time


class Senses:
    """Holds messages until `update`, and calls `hurry` with the time when one arrives."""

    def __init__(self, node: ManagedNode[Any], frames: Frames, hurry: Callable[[float], None]) -> None:
        self._node, self._frames, self._hurry = node, frames, hurry
        self._settings: SensorSettings = node.settings
        settings, dimension = self._settings, node.formulation.dimension
        if settings.grid_topic and dimension != 2:
            raise ValueError(f"a grid is flat, but {node.formulation.name} flies: clear grid_topic")
        sources = [
            *((LaserScan, topic, self._read_scan, settings.sensor_timeout) for topic in settings.scan_topics or ()),
            *((PointCloud2, topic, self._read_cloud, settings.sensor_timeout) for topic in settings.cloud_topics or ()),
            (OccupancyGrid, settings.grid_topic, self._read_grid, settings.grid_timeout or inf),
            (msg.Obstacles, "obstacles", self._read_tracked, settings.obstacles_timeout),
        ]
        timeouts = {topic: timeout for _, topic, _, timeout in sources if topic}
        if settings.odom_topic and list(timeouts.values()) == [None]:
            node.get_logger().warning("no scan_topics, cloud_topics or grid_topic is set: it avoids only `obstacles`")
        self.surroundings = Surroundings(frames, sensing_of(settings, dimension), timeouts)
        self._waiting: dict[tuple[str, Reader], deque[tuple[float, Any]]] = {}
        for kind, topic, read, _ in sources:
            if topic:
                qos = NEWEST_LATCHED if kind is OccupancyGrid else NEWEST
                queue = self._waiting[topic, read] = deque(maxlen=MOST_WAITING)
                node.listen(kind, topic, partial(self._hold, queue), qos, any_frame=True)

    def update(self, now: float) -> None:
        """Read each topic's newest message that need not wait for the odometry."""
        for (topic, read), queue in self._waiting.items():
            message = None
            while queue and not self._is_early(*queue[0], now):
                message = queue.popleft()[1]
            if message is not None:
                self._node.deliver(topic, partial(self._take, topic, read), True, message)

    def rewind(self, before: float, now: float) -> None:
        self.surroundings.rewind(before, now)
        for queue in self._waiting.values():
            if queue and not isinstance(queue[0][1], OccupancyGrid):
                queue.clear()

    def _is_early(self, arrival: float, message: Any, now: float) -> bool:
        needs_odometry = isinstance(message, LaserScan | PointCloud2) or self._frames.rides(message.header.frame_id)
        stamp, is_patient = conversions.read_time(message.header.stamp), now - arrival < self._settings.sensor_timeout
        # One from a clock that is ahead is refused at once: waiting for its time would place it wrongly.
        return needs_odometry and is_patient and self._frames.newest + FORESIGHT < stamp <= arrival + CLOCK_SKEW

    def _hold(self, queue: deque[tuple[float, Any]], message: Any, stamp: float, now: float) -> None:
        message.header.stamp = conversions.write_time(stamp)
        queue.append((now, message))
        self._hurry(now)

    def _take(self, topic: str, read: Reader, message: Any, stamp: float, now: float) -> None:
        try:
            with np.errstate(invalid="ignore", over="ignore"):
                read(topic, message, stamp, now)
        except ValueError as error:
            self.surroundings.refuse(topic, str(error), now)
            raise

    def _read_scan(self, topic: str, message: LaserScan, stamp: float, now: float) -> None:
        require_past("the scan", stamp, now)
        scan = readings.read_scan(message, self._settings.sight, self._settings.no_return_is_free)
        self.surroundings.see(topic, scan, message.header.frame_id, stamp)

    def _read_cloud(self, topic: str, message: PointCloud2, stamp: float, now: float) -> None:
        require_past("the cloud", stamp, now)
        frame, points = message.header.frame_id, readings.read_cloud(message)
        # A cloud in a frame of the world does not say where its sensor was, so the base stands for that.
        viewpoint = np.zeros(3) if self._frames.rides(frame) else inverse(self._frames.mount(frame, stamp))[:3, 3]
        self.surroundings.see(topic, Cloud(points, viewpoint, self._settings.no_return_is_free), frame, stamp)

    def _read_grid(self, topic: str, message: OccupancyGrid, stamp: float, now: float) -> None:
        grid = readings.read_grid(message, self._settings.occupied, self._settings.unknown_is_free)
        self.surroundings.chart(topic, grid, message.header.frame_id, now)

    def _read_tracked(self, topic: str, message: msg.Obstacles, stamp: float, now: float) -> None:
        require_past("obstacles", stamp, now)
        self.surroundings.track(topic, conversions.read_obstacles(message), message.header.frame_id, stamp)


def sensing_of(settings: SensorSettings, dimension: int) -> Sensing:
    footprint = None if settings.footprint is None else np.reshape(settings.footprint, (-1, 2))
    extent = Sensing(dimension, 0, radius=settings.radius or 0, footprint=footprint).extent
    return Sensing(
        dimension,
        settings.sight + extent + BEYOND_SIGHT,
        settings.resolution,
        settings.radius or 0,
        footprint,
        settings.min_height,
        settings.max_height,
        inf if settings.memory is None else settings.memory,
    )
