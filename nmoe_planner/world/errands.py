"""A goal as a caller gave it, in a frame that may move, and the watch on the robot's progress towards it."""

from math import inf, remainder, tau

import numpy as np

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.world.transforms import Frames, carry, heading, require_earthly

MAX_POSES = 20_000
SHIFT = 0.01  # metres and radians by which a goal must have moved before it is planned for again


class Errand:
    """`path` (k, 3) ends at the goal, whose orientation is `facing`: a placement, or None for any heading.

    Given in a frame that rides on the robot, it stays where it was at `stamp`. In any other it follows its frame.
    """

    def __init__(self, frames: Frames, frame: str, now: float, path: Array, facing: Array | None, stamp: float) -> None:
        self._frames, self._frame, self._path, self._facing = frames, frame, finite_array("position", path), facing
        require_earthly("position", np.abs(self._path).max())
        self._height: float | None = None
        self._follows = not frames.rides(frame)
        self._anchor = frames.place(frame, now if self._follows else stamp)
        self._place()

    def start_from(self, position: Array) -> None:
        """A goal whose height is exactly zero, which is all that RViz sends, takes a drone's present height."""
        if len(position) == 3 and self._path[-1, 2] == 0 and self._height is None:
            self._height = position[2]
            self._place()

    def update(self, now: float) -> bool:
        """Follow the frame, and say whether that has moved the goal."""
        if not self._follows:
            return False
        anchor = self._frames.place(self._frame, now)
        turned = np.abs(anchor[:3, :3] - self._anchor[:3, :3]).max()
        if max(turned, np.abs(carry(anchor - self._anchor, self._path[-1])).max()) < SHIFT:
            return False
        self._anchor = anchor
        self._place()
        return True

    def misses(self, position: Array, yaw: float | None) -> tuple[float, float]:
        """Metres and radians from the goal."""
        offset = self.path[-1, : len(position)] - position
        turn = 0.0 if yaw is None or self.yaw is None else abs(remainder(yaw - self.yaw, tau))
        return float(np.linalg.norm(offset)), turn

    def remaining(self, position: Array) -> float:
        """Metres to the nearest point of the path, and from there along it."""
        path = self.path[:, : len(position)]
        gaps = np.linalg.norm(path - position, axis=1)
        return float(gaps.min() + np.linalg.norm(np.diff(path[gaps.argmin() :], axis=0), axis=1).sum())

    def _place(self) -> None:
        self.path = carry(self._anchor, self._path)
        if self._height is not None:
            self.path[:, 2] = self._height
        self.yaw = None if self._facing is None else heading(self._anchor @ self._facing)


class Watchdog:
    """Progress is leaving a circle of `distance` within `seconds`, as in Nav2's simple progress checker."""

    def __init__(self, distance: float, seconds: float) -> None:
        self._distance, self._seconds = distance, seconds
        self.reset()

    def reset(self) -> None:
        self._mark: Array | None = None
        self._since = inf

    def is_stuck(self, now: float, position: Array | None) -> bool:
        self._since = min(self._since, now)
        if position is not None and (self._mark is None or np.linalg.norm(position - self._mark) > self._distance):
            self._mark, self._since = position, now
        return now - self._since > self._seconds
