"""Keeping a route to the goal round the still obstacles that have been seen, so that dead ends are left."""

from math import inf

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles
from nmoe_planner.world.paths import Path
from nmoe_planner.world.search import Terrain, search

STILL = 0.1  # metres per second: slower obstacles shape the route, and faster ones only the plans
REVIEW, REFRESH = 0.2, 1.5  # seconds between looks at the route, and between searches for a better one
CELLS_PER_RADIUS, FINEST = 3.8, 0.04  # the grid's cell, against the robot's radius and margin; its least, in metres
MEMORY, RANGES = 3.0, (10.0, 100.0)  # how far off obstacles are remembered: in sights, and its bounds in metres
STRAYED = 1.0  # metres from the route, past which it is searched again
WORSE = 0.02  # metres of clearance that a tight route may lose before it is searched again


class Router:
    """`route` leads from near the robot, whose place on it is `mark`, to the goal; unless `open`, only towards it."""

    def __init__(self, dimension: int, radius: float, room: float, sight: float) -> None:
        """`radius` is the robot's with its margin, and `room` the clearance beyond which more is worth nothing."""
        self._radius, self._room, self._sight = radius, room, sight
        self._cell, self._range = max(radius / CELLS_PER_RADIUS, FINEST), min(max(MEMORY * sight, RANGES[0]), RANGES[1])
        self._known = np.zeros((0, dimension + 1))  # centres and radii
        self.route: Path | None = None
        self.mark, self.open = 0.0, True
        self._found = np.zeros(2), np.zeros(2)  # marks along a searched route, and their clearance at the time
        self.aim(np.zeros(dimension), None)

    def aim(self, goal: Array, guide: Array | None) -> None:
        """Head for a goal: along a guide, except where that is blocked."""
        self._goal, self._guide = goal, None if guide is None else Path(np.vstack([guide, goal]))
        self._progress: float | None = None  # along the guide
        self._reviewed = self._searched = -inf

    def forget(self) -> None:
        self._known, self._reviewed, self._searched = self._known[:0], -inf, -inf
        self.route = None

    def update(self, time: float, here: Array, obstacles: Obstacles, origin: Array, bounds: Array) -> Path:
        """The route from `here`. `obstacles` were seen from `origin`; `bounds` are the position's limits."""
        distance = inf
        if self.route:
            self.mark, distance = self.route.locate(here, self.mark, self.mark + 2 * STRAYED)
        if self.route is None or time >= self._reviewed + REVIEW:
            self._reviewed = time
            self._remember(obstacles, origin)
            terrain = Terrain(self._known[:, :-1], self._known[:, -1] + self._radius, self._room)
            self._review(time, here, terrain, bounds, distance > STRAYED)
        assert self.route
        return self.route

    def _remember(self, obstacles: Obstacles, origin: Array) -> None:
        squares = ((self._known[:, :-1] - origin) ** 2).sum(axis=1)
        # What is in sight is as it is reported now. The rim is kept, since it may have been seen from a step away.
        kept = self._known[(squares > (0.9 * self._sight) ** 2) & (squares < self._range**2)]
        table = obstacles.table
        near = ((obstacles.centers - origin) ** 2).sum(axis=1) < (self._range + obstacles.radii) ** 2
        table = table[near & ((obstacles.velocities**2).sum(axis=1) < STILL**2)]
        known = np.vstack([table[:, [*range(len(origin)), -2]], kept])
        keys = np.floor(known / self._cell * 2) @ np.pi ** (3 * np.arange(known.shape[1]))
        self._known = known[np.unique(keys, return_index=True)[1]]

    def _review(self, time: float, here: Array, terrain: Terrain, bounds: Array, strayed: bool) -> None:
        given, begin = self._guide or Path(np.array([here, self._goal])), 0.0
        if self._guide:
            window = (0, inf) if self._progress is None else (self._progress, self._progress + self._sight)
            begin = self._progress = given.locate(here, *window)[0]
        direct = Path(np.vstack([here, given.at(np.array([begin])), given.points[given.marks > begin]]))
        marks, points = direct.between(0, min(direct.length, self._range), self._cell)
        gaps = terrain.clearance(points)
        # A guide is followed wherever it can be; the straight line only where it is no tighter than its ends.
        blocked = marks[gaps < (min(0, gaps[0]) if self._guide else min(self._room / 2, gaps[0], gaps[-1]) - 1e-9)]
        if not len(blocked) and gaps[-1] > -self._cell:
            self.route, self.mark, self.open, self._searched = direct, 0.0, True, -inf
        elif strayed or time >= self._searched + REFRESH or self._has_narrowed(terrain):
            rejoin = min(blocked.max(initial=0) + STRAYED, direct.length) if self._guide else direct.length
            self._search(terrain, direct, rejoin, bounds)
            self._searched = time

    def _has_narrowed(self, terrain: Terrain) -> bool:
        assert self.route
        marks, before = (each[self._found[0] >= self.mark] for each in self._found)
        return bool((terrain.clearance(self.route.at(marks)) < np.minimum(before - WORSE, self._room / 4)).any())

    def _search(self, terrain: Terrain, direct: Path, rejoin: float, bounds: Array) -> None:
        ends, pad = direct.at(np.array([0, rejoin])), terrain.radii[:, None] + 2 * self._room
        corners = np.vstack([terrain.centers - pad, terrain.centers + pad, ends - self._room, ends + self._room])
        box = np.array([corners.min(axis=0), corners.max(axis=0)]).clip(ends[0] - self._range, ends[0] + self._range)
        way, self.open = search(terrain, ends, box.clip(*bounds), self._cell, self.route or self._guide)
        onward = [ends[1], direct.points[direct.marks > rejoin]] if self.open else []
        self.route, self.mark = Path(np.vstack([way, *onward])), 0.0
        marks, points = self.route.between(0, min(self.route.length, 2 * self._range), self._cell)
        self._found = marks, terrain.clearance(points)
