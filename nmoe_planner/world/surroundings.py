"""Every sensor's obstacles as one set in the fixed frame, and whether that set can be trusted."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles
from nmoe_planner.ocp.requests import NO_OBSTACLES
from nmoe_planner.world.grids import Grid
from nmoe_planner.world.memory import Memory, Sensing
from nmoe_planner.world.sweeps import Sweep
from nmoe_planner.world.transforms import IDENTITY, Frames, carry, require_earthly

MAX_TRACKED = 100_000
PATIENCE = 0.5  # seconds for which a source that has no timeout may send nothing but refused messages


@dataclass
class Health:
    timeout: float
    required: bool  # whether the robot waits for a first message
    heard: float = -inf  # the stamp of the last good message
    refused: float = inf  # when the first of the bad ones since came
    complaint: str = ""


class Surroundings:
    """`timeouts` names each source, with the seconds that it may stay silent: inf if it sends only changes, and None
    if it need never send at all."""

    def __init__(self, frames: Frames, sensing: Sensing, timeouts: Mapping[str, float | None]) -> None:
        self.frames, self.sensing = frames, sensing
        self._health = {name: Health(timeout or inf, timeout is not None) for name, timeout in timeouts.items()}
        self._memories: dict[str, Memory] = {}
        self._grids: dict[str, tuple[Grid, str]] = {}
        self._tracked: dict[str, tuple[Obstacles, float]] = {}

    def see(self, source: str, sweep: Sweep, frame: str, stamp: float) -> None:
        """Take a scan or a cloud. A blind one raises a ValueError, though what it did meet is kept."""
        if not frame.lstrip("/"):  # elsewhere that means the fixed frame, which would move the returns off their places
            raise ValueError("its frame_id is empty, but must name the sensor's frame")
        body, mount = self.frames.body(stamp), self.frames.mount(frame, stamp)
        if source not in self._memories:
            self._memories[source] = Memory(self.sensing)
        if blindness := self._memories[source].take(sweep, stamp, body, mount):
            raise ValueError(blindness)
        self._accept(source, stamp)

    def chart(self, source: str, grid: Grid, frame: str, now: float) -> None:
        """Take a grid. It stays in its own frame, so it moves with every correction of the localisation."""
        self._grids[source] = grid, frame
        self._accept(source, now)

    def track(self, source: str, obstacles: Obstacles, frame: str, stamp: float) -> None:
        """Take obstacles as they were at `stamp`."""
        size = obstacles.dimension
        if len(obstacles) > MAX_TRACKED:
            raise ValueError(f"there are {len(obstacles):,} obstacles, but at most {MAX_TRACKED:,} are taken")
        if len(obstacles) and size != self.sensing.dimension:
            raise ValueError(f"obstacles have {size} coordinates, but the position has {self.sensing.dimension}")
        require_earthly("obstacles", np.abs(obstacles.table).max(initial=0))
        if (matrix := self.frames.place(frame, stamp)) is not IDENTITY:
            centers = carry(matrix, np.pad(obstacles.centers, ((0, 0), (0, 3 - size))))[:, :size]
            obstacles = Obstacles(centers, obstacles.radii, obstacles.velocities @ matrix[:size, :size].T)
        self._tracked[source] = obstacles, stamp
        self._accept(source, stamp)

    def refuse(self, source: str, complaint: str, now: float) -> None:
        health = self._health[source]
        health.refused, health.complaint = min(health.refused, now), complaint

    def fault(self, now: float) -> str:
        """Why the robot must not move, or ""."""
        for source, health in self._health.items():
            if health.complaint and (health.heard == -inf or now - health.refused > min(health.timeout, PATIENCE)):
                return f"{source} is unusable: {health.complaint}"
            if health.required and health.heard == -inf:
                return f"nothing has arrived on {source} yet"
            if now - health.heard > health.timeout:
                silence = f"{source} has been silent for over {health.timeout:g} s"
                return f"{source} is unusable: {health.complaint}" if health.complaint else silence
        return ""

    def obstacles(self, now: float) -> Obstacles:
        """All of them, as they are now. A grid that cannot be placed is a fault."""
        parts = [memory.obstacles for memory in self._memories.values()]
        parts += [known.after(now - stamp) for known, stamp in self._tracked.values()]
        for source, (grid, frame) in self._grids.items():
            health = self._health[source]
            try:
                body = self.frames.body(self.frames.newest).pose
                parts.append(grid.obstacles(self.frames.place(frame, now), body, self.sensing))
            except ValueError as error:
                health.refused, health.complaint = -inf, str(error)
            else:
                if health.refused == -inf:
                    health.refused, health.complaint = inf, ""
        parts, size = [part for part in parts if len(part)], self.sensing.dimension
        if len(parts) < 2:
            return parts[0] if parts else NO_OBSTACLES
        table = np.vstack([part.table for part in parts])
        return Obstacles(table[:, :size], table[:, -2], table[:, size:-2])

    def viewpoint(self) -> Array | None:
        """Where the robot was at the oldest of its range sensors' latest readings."""
        oldest = min(self._memories, key=lambda source: self._health[source].heard, default=None)
        return None if oldest is None else self._memories[oldest].viewpoint

    def forget(self) -> None:
        """Drop what is remembered. The robot then waits for each range sensor's next reading."""
        for source in self._memories:
            self._health[source].heard = -inf
        self._memories.clear()

    def rewind(self, before: float, now: float) -> None:
        """The clock has jumped back. Grids and tracked obstacles stay as they were."""
        self.forget()
        self._tracked = {source: (known, stamp + now - before) for source, (known, stamp) in self._tracked.items()}
        for health in self._health.values():
            health.heard, health.refused = health.heard + now - before, health.refused + now - before

    def _accept(self, source: str, stamp: float) -> None:
        health = self._health[source]
        health.heard, health.refused, health.complaint = stamp, inf, ""
