"""Getting on along the route: where each cycle aims, and which candidates it tries."""

from collections.abc import Callable
from math import dist, inf

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.planning.contest import Contest
from nmoe_planner.planning.driving import ROOM, Destination, Driving
from nmoe_planner.planning.guesses import Guesses
from nmoe_planner.planning.local import LocalSolver, Task, Trial
from nmoe_planner.planning.situation import Progress, Situation
from nmoe_planner.solvers.homing import WAYPOINTS
from nmoe_planner.world.paths import Path
from nmoe_planner.world.router import Router

PACES = (0.7, 0.35, 1.0)  # of the top speed, at which the route is chased for a guess
SHARES = np.linspace(0, 1, WAYPOINTS)
SHORT = 0.15  # of the horizon: a plan that misses its target by more has the route tried beside it
PATIENCE, SOMEWHERE = 10.0, 0.5  # it is blocked after these seconds without moving these metres
RESTLESS, MOST_URGE = 2.0, 6.0  # seconds without that, past which the pull grows; and by how many times at most
CRUISE, CRAWL = 1.2, 6.0  # seconds at top speed that a horizon holds beyond the stop, and at most for a slow robot


class Advance:
    def __init__(self, solver: LocalSolver, guesses: Guesses, options: Driving) -> None:
        self._solver, self._guesses, self._tolerance = solver, guesses, options.tolerance
        self._entries, self._reach, self._extent = (
            solver.formulation.position_entries,
            options.reach,
            solver.body.extent,
        )
        self.router = Router(len(self._entries), solver.body.radius + options.margin, ROOM, options.sight)
        self.forget()

    def forget(self) -> None:
        self.router.forget()
        self._cycles = 0
        self.be_patient()

    def be_patient(self) -> None:
        """Count the time without progress afresh."""
        self._milestone = inf, np.full(len(self._entries), inf)

    def horizon(self, destination: Destination) -> float:
        """Metres along the route to the target: enough to reach top speed, and to see round the next obstacle."""
        speed, corner = destination.top_speed, 4 * self._extent + SOMEWHERE
        return min(self._reach, max(speed * (CRUISE + destination.stopping_time), min(corner, CRAWL * speed)))

    def fill(
        self, contest: Contest, situation: Situation, destination: Destination, ask: Callable[..., Task]
    ) -> tuple[Progress, str]:
        """Enter plans along the route, and say how things stand. `ask(request, target, urge)` makes a task."""
        router, here, origin = self.router, situation.state[self._entries], situation.origin
        assert origin is not None
        route = router.update(situation.time, here, situation.obstacles, origin, destination.limits[:, self._entries])
        end, waypoints = self._stretch(route, min(router.mark + self.horizon(destination), route.length), origin)
        last, cause = router.open and end == route.length, "it is at the edge of what has been seen"
        if last or dist(waypoints[-1], here) > self._tolerance + self._solver.body.radius / 3:
            cause, self._cycles = "no plan along the route is certified", self._cycles + 1
            urge = self._urge(situation.time, end - router.mark, dist(waypoints[-1], here))
            for request in (destination.exact, destination.rest)[not last :]:
                if not contest.best:
                    self._compete(contest, destination, ask(request, waypoints[-1], urge), waypoints)
            if not contest.best and (pinch := ask(destination.rest).pinch):
                task, straight = ask(destination.rest, pinch.way_out), np.linspace(here, pinch.way_out, WAYPOINTS)
                contest.enter(self._guesses.along(straight, PACES[1], destination, task), task)
        if dist(here, self._milestone[1]) > SOMEWHERE:
            self._milestone = situation.time, here
        if not router.open:
            return Progress.BLOCKED, "no route leads to the goal"
        if situation.time > self._milestone[0] + PATIENCE:
            return Progress.BLOCKED, f"it has got nowhere for {PATIENCE:g} s"
        return (Progress.DRIVING, "") if contest.best else (Progress.WAITING, cause)

    def _urge(self, time: float, along: float, straight: float) -> float:
        """The factor on the target's pull, so that standing still is never the cheapest plan for long.

        The pull counts the straight distance, which round a hairpin is far less than the way that is left.
        """
        winding = max(along / (straight + self._tolerance), 1)
        return min(winding * max((time - self._milestone[0]) / RESTLESS, 1), MOST_URGE)

    def _stretch(self, route: Path, end: float, origin: Array) -> tuple[float, Array]:
        """The route's waypoints up to a mark, or up to where it leaves what has been seen; and the mark reached."""
        marks = self.router.mark + (end - self.router.mark) * SHARES
        waypoints = route.at(marks)
        beyond = np.sqrt(((waypoints - origin) ** 2).sum(axis=1)) - self._reach
        if beyond.max() <= 0:
            return end, waypoints
        first = int((beyond > 0).argmax())
        pair = slice(max(first - 1, 0), first + 1)
        end = float(np.interp(0, beyond[pair], marks[pair]))
        return end, route.at(self.router.mark + (end - self.router.mark) * SHARES)

    def _compete(self, contest: Contest, destination: Destination, task: Task, waypoints: Array) -> None:
        guesses, target = self._guesses, waypoints[-1]
        first = guesses.remainder(task)
        contest.enter(first, task)
        paces = [PACES[(self._cycles + turn) % len(PACES)] for turn in range(len(PACES))]
        if not first or (contest.has_time and self._miss(contest.best, target) > SHORT * self.horizon(destination)):
            contest.enter(chased := guesses.along(waypoints, paces.pop(0), destination, task), task)
            first = first or chased
        # One expert a cycle, the likeliest every other time. When nothing holds, the rest and the other paces too.
        ranks = list(range(guesses.experts))
        if ranks and contest.has_time:
            rank = ranks.pop(0 if self._cycles % 2 else self._cycles // 2 % len(ranks))
            contest.enter(guesses.expert(rank, target, first, task), task)
        contest.enter_until_one_wins((guesses.expert(rank, target, first, task) for rank in ranks), task)
        contest.enter_until_one_wins((guesses.along(waypoints, pace, destination, task) for pace in paces), task)

    def _miss(self, trial: Trial | None, target: Array) -> float:
        return dist(trial.end[self._entries], target) if trial else inf
