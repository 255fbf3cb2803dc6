"""Frames: rigid placements, the tree that tf describes, and where each frame lies in the fixed one.

A placement is a 4 by 4 matrix that carries a frame's coordinates into its parent's. The tree is kept here because a
look-up in pytransform3d's temporal manager costs about a millisecond, and cannot tell that a link has gone stale.
"""

from bisect import bisect_left, insort
from dataclasses import dataclass
from math import atan2, hypot, inf, isfinite
from operator import itemgetter

import numpy as np

from nmoe_planner.arrays import Array

HISTORY = 100  # samples kept of each link and of the odometry
STALE = 0.25  # seconds from its nearest sample within which a moving part of the robot is still placed
MAX_FRAMES = 1000
FARTHEST = 1e9  # metres, or metres or radians a second: more is a corrupt message, and its square may overflow
IDENTITY = np.eye(4)
IDENTITY.flags.writeable = False

Sample = tuple[float, ...]  # x, y, z and a quaternion x, y, z, w


def require_earthly(label: str, largest: float) -> None:
    if largest > FARTHEST:
        raise ValueError(f"{label} holds a number of size {largest:.3g}, which is beyond the limit of {FARTHEST:g}")


def checked(label: str, sample: Sample) -> Sample:
    if not isfinite(sum(sample[:3])):
        raise ValueError(f"{label}: position holds NaN or infinity")
    require_earthly(f"{label}: position", max(map(abs, sample[:3])))
    if not 0.9 < hypot(*sample[3:]) < 1.1:
        raise ValueError(f"{label}: orientation must be a unit quaternion, not {sample[3:]}")
    return sample


def placement(sample: Sample) -> Array:
    """Written out, since scipy's Rotation takes several times as long, and each cycle makes several."""
    east, north, up, x, y, z, w = sample
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), east],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), north],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), up],
            [0, 0, 0, 1],
        ]
    )


def inverse(matrix: Array) -> Array:
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = matrix[:3, :3].T, -matrix[:3, 3] @ matrix[:3, :3]
    return result


def carry(matrix: Array, points: Array) -> Array:
    """Points (k, 3) in the parent's coordinates. Each coordinate is contiguous, which numpy is far faster on."""
    return (matrix[:3, :3] @ points.T).T + matrix[:3, 3]


def squares(points: Array) -> Array:
    """Each point's squared distance from the origin."""
    return np.einsum("ij,ij->j", points.T, points.T)


def select(points: Array, wanted: Array) -> Array:
    return points if wanted.all() else points.T.compress(wanted, axis=1).T


def heading(matrix: Array) -> float:
    return atan2(matrix[1, 0], matrix[0, 0])


def cross_matrix(vector: Array) -> Array:
    x, y, z = vector.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


@dataclass(frozen=True, eq=False)
class Motion:
    """A body's placement, and its velocities in its own axes."""

    pose: Array
    linear: Array
    angular: Array

    def after(self, seconds: float) -> "Motion":
        """If the velocities last. The chord points half-way round the turn."""
        half = *(self.angular * seconds / 4).tolist(), 1.0  # as a quaternion, to second order in the angle
        step = placement((0, 0, 0, *half)) @ placement((*(self.linear * seconds).tolist(), *half))
        return Motion(self.pose @ step, self.linear, self.angular)

    def of_part(self, mount: Array) -> "Motion":
        """The motion of a frame that is fixed to the body at `mount`."""
        axes = mount[:3, :3]
        linear = self.linear + cross_matrix(self.angular) @ mount[:3, 3]
        return Motion(self.pose @ mount, linear @ axes, self.angular @ axes)


class Link:
    """A frame's placements in its parent over time. A static one has the time `inf`."""

    def __init__(self, parent: str) -> None:
        self.parent = parent
        self.samples: list[tuple[float, Sample]] = []

    def at(self, time: float) -> tuple[Array, float]:
        """The placement, which stands still outside the samples, and the seconds by which `time` lies outside them."""
        index = bisect_left(self.samples, time, key=itemgetter(0))
        if index in (0, len(self.samples)):
            stamp, sample = self.samples[min(index, len(self.samples) - 1)]
            return placement(sample), 0.0 if stamp == inf else abs(time - stamp)
        (early, first), (late, second) = self.samples[index - 1 : index + 1]
        start, end = np.array(first), np.array(second)
        end[3:] *= 1 if start[3:] @ end[3:] >= 0 else -1
        return placement(tuple(start + (end - start) * (time - early) / (late - early))), 0.0


class Frames:
    """Places any frame in the `fixed` one. A frame that it cannot place raises a ValueError that says why.

    What rides on the robot is placed by the odometry, and by tf only from the robot's base on. Obstacles then lie
    where they should as seen from the robot, even if tf has another opinion of where the robot is.
    """

    def __init__(self, fixed: str, base: str = "") -> None:
        self.fixed, self.base, self._given_base = fixed, base, base
        self._links: dict[str, Link] = {}
        self._odometry: list[tuple[float, Motion]] = []
        self._world = {fixed}

    def link(self, parent: str, child: str, time: float | None, sample: Sample) -> None:
        """Take a transform. Without a time it is static."""
        parent, child, stamp = parent.lstrip("/"), child.lstrip("/"), inf if time is None else time
        checked(f"the transform to {child:.80}", sample)
        if child not in self._links and len(self._links) >= MAX_FRAMES:
            raise ValueError(f"tf has over {MAX_FRAMES:,} frames")
        link = self._links.get(child)
        if link is None or link.parent != parent or inf in (stamp, link.samples[-1][0]):
            link = self._links[child] = Link(parent)
        insort(link.samples, (stamp, sample), key=itemgetter(0))
        del link.samples[:-HISTORY]

    def move(self, parent: str, child: str, time: float, motion: Motion) -> Motion:
        """Take the odometry of `child` in `parent`, and return the base's motion in the fixed frame."""
        parent, child = parent.lstrip("/") or self.fixed, child.lstrip("/") or self._given_base or "base_link"
        base = self._given_base or child
        if child != base:
            motion = motion.of_part(self._between(child, base, time, STALE))
        if parent != self.fixed:
            motion = Motion(self._between(self.fixed, parent, time, inf) @ motion.pose, motion.linear, motion.angular)
        self.base, self._world = base, {self.fixed, parent}
        insort(self._odometry, (time, motion), key=itemgetter(0))
        del self._odometry[:-HISTORY]
        return motion

    def rewind(self) -> None:
        """The clock has jumped back, so only what is static still holds."""
        self._odometry.clear()
        self._links = {child: link for child, link in self._links.items() if link.samples[-1][0] == inf}

    @property
    def newest(self) -> float:
        """The stamp of the last odometry."""
        return self._odometry[-1][0] if self._odometry else -inf

    def body(self, time: float) -> Motion:
        """The base's motion in the fixed frame."""
        if not self._odometry:
            raise ValueError("no odometry has arrived yet")
        after = bisect_left(self._odometry, time, key=itemgetter(0))
        stamp, motion = min(self._odometry[max(after - 1, 0) : after + 1], key=lambda each: abs(each[0] - time))
        if abs(time - stamp) > STALE:
            raise ValueError(f"the nearest odometry is stamped {abs(time - stamp):.3g} s away")
        return motion if time == stamp else motion.after(time - stamp)

    def rides(self, frame: str) -> bool:
        """Whether the frame is a part of the robot."""
        if not self._odometry:
            return False
        own, other = self._ancestry(self.base), self._ancestry(frame.lstrip("/"))
        fork = next((each for each in other if each in own), None)
        return fork is not None and self._world.isdisjoint(own[: own.index(fork) + 1] + other[: other.index(fork)])

    def mount(self, frame: str, time: float) -> Array:
        """The frame's placement in the base's."""
        if self.rides(frame):
            return self._between(self.base, frame.lstrip("/"), time, STALE)
        return inverse(self.body(time).pose) @ self._between(self.fixed, frame.lstrip("/") or self.fixed, time, STALE)

    def place(self, frame: str, time: float) -> Array:
        """The frame's placement in the fixed one. An empty name means the fixed one itself."""
        if frame.lstrip("/") in ("", self.fixed):
            return IDENTITY
        if self.rides(frame):
            return self.body(time).pose @ self.mount(frame, time)
        return self._between(self.fixed, frame.lstrip("/"), time, inf)

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def _between(self, target: str, source: str, time: float, stale: float) -> Array:
        chains = self._ancestry(target), self._ancestry(source)
        fork = next((each for each in chains[1] if each in chains[0]), None)
        if fork is None:
            raise ValueError(f"its frame is {source!r:.80}, which tf does not join to {target!r:.80}")
        placements = [IDENTITY, IDENTITY]
        for side, chain in enumerate(chains):
            for frame in chain[: chain.index(fork)]:
                matrix, gap = self._links[frame].at(time)
                if gap > stale:
                    raise ValueError(f"the nearest transform to {frame!r:.80} is stamped {gap:.3g} s away")
                placements[side] = matrix @ placements[side]
        return inverse(placements[0]) @ placements[1]
