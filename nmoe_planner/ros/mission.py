"""The planner's one goal, from whichever topic or action it came, until it is reached or given up."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

from nmoe_planner.arrays import Array
from nmoe_planner.control.chassis import Chassis
from nmoe_planner.planning.replanner import Replanner
from nmoe_planner.ros.actions import Outcome, Ticket
from nmoe_planner.ros.conversions import read_time
from nmoe_planner.ros.settings import PlannerSettings
from nmoe_planner.world.errands import Errand, Watchdog
from nmoe_planner.world.transforms import Frames

LONGEST_STOP = 5.0  # seconds for which an action's result waits for the robot to come to rest


class Mission:
    """An action's result is sent once the robot is at rest, so that its client may take the base over at once."""

    def __init__(self, replanner: Replanner, frames: Frames, chassis: Chassis | None, settings: PlannerSettings) -> None:
        self._replanner, self._frames, self._chassis, self._settings = replanner, frames, chassis, settings
        self._watchdog = Watchdog(settings.progress_distance, settings.progress_time)
        self._errand: Errand | None = None
        self._ticket: Ticket | None = None
        self._ending: tuple[Outcome, str] | None = None
        self._ended = inf
        self._aim: Callable[[Array], None] | None = None  # gives the replanner the goal, from a state
        self._aimed = False

    @property
    def has_goal(self) -> bool:
        return self._aim is not None

    def pursue(self, goal: Any, parameters: dict[str, float]) -> None:
        """Take a goal as `Planner.plan` does. Here and in `visit`, a ValueError changes nothing."""
        self._replanner.set_goal(goal, parameters)
        self._replace(lambda _: self._replanner.set_goal(goal))
        self._aimed = True

    def visit(self, header: Any, path: Array, facing: Array | None, now: float, ticket: Ticket | None = None) -> None:
        if self._chassis is None:
            raise ValueError("this problem declares no pose, so its goals must come on the goal topic")
        errand = Errand(self._frames, header.frame_id, now, path, facing, read_time(header.stamp) or now)
        # Nav2 sends a new path every second, which must not pass for progress.
        if self._ticket is None or self._ending:
            self._watchdog.reset()
        self._replace(partial(self._aim_at, errand, self._chassis))
        self._errand, self._ticket = errand, ticket

    def accept(self, ticket: Ticket, now: float) -> None:
        """Take an action's goal. A bad one is aborted, and stops the robot, since its client has left the last."""
        outcome = Outcome.MALFORMED
        try:
            request = ticket.dialect.read(ticket.handle.request)
            outcome = Outcome.UNPLACED
            self.visit(*request, now, ticket)
        except ValueError as error:
            self._replace(None)
            self._ticket = ticket
            self.give_up(outcome, str(error), now)

    def give_up(self, outcome: Outcome, text: str, now: float) -> None:
        self._replanner.cancel()
        self._finish(outcome, text, now)

    def abandon(self, text: str, now: float) -> None:
        """Give up, and tell the client at once."""
        self.give_up(Outcome.INTERRUPTED, text, now)
        self._close()

    def steer(self, now: float, state: Array | None, fault: str, status: str) -> None:
        """Keep the replanner's goal up to date. While there is a `fault` it has none, and so stops the robot."""
        if self._ticket and self._ticket.handle.is_cancel_requested and not self._ending:
            self.give_up(Outcome.CANCELLED, "cancelled", now)
        if fault and self._aimed:
            self._replanner.cancel()
            self._aimed = False
        if self._aim and not fault and state is not None:
            try:
                if (self._errand and self._errand.update(now)) or not self._aimed:
                    self._aim(state)
                    self._aimed = True
            except ValueError as error:
                self.give_up(Outcome.UNPLACED, str(error), now)
                raise
        self._watch(now, state, status)

    def _watch(self, now: float, state: Array | None, status: str) -> None:
        if self._aimed and not self._errand and self._replanner.arrived(now):
            self._finish(Outcome.ARRIVED, "arrived", now)
        if not (self._errand or self._ticket):
            return
        motion = self._chassis.kinematics(state) if self._chassis and state is not None else None
        if self._errand and motion:
            distance, turn = self._errand.misses(motion.position, motion.yaw)
            near = distance <= self._settings.tolerance and turn <= self._settings.yaw_tolerance
            if near and (motion.is_still or (self._aimed and self._replanner.arrived(now))):
                self._finish(Outcome.ARRIVED, "arrived", now)
            elif self._ticket:
                remaining = self._replanner.remaining if self._aimed else distance
                feedback = self._ticket.dialect.feedback(max(distance, remaining % inf), motion.speed, status)
                self._ticket.handle.publish_feedback(feedback)
        if self._ticket and not self._ending and self._watchdog.is_stuck(now, motion.position if motion else None):
            self.give_up(Outcome.STUCK, f"no progress for {self._settings.progress_time:g} s: {status}", now)
        if self._ending and (motion is None or motion.is_still or now > self._ended + LONGEST_STOP):
            self._close()

    def _aim_at(self, errand: Errand, chassis: Chassis, state: Array) -> None:
        errand.start_from(chassis.kinematics(state).position)
        guide = errand.path[:, : chassis.dimension] if len(errand.path) > 1 else None
        self._replanner.set_goal(chassis.goal(errand.path[-1], errand.yaw, state), guide=guide)

    def _replace(self, aim: Callable[[Array], None] | None) -> None:
        self._ending = self._ending or (Outcome.REPLACED, "a newer goal has replaced it")
        self._close()
        self._aim, self._aimed, self._errand = aim, False, None

    def _finish(self, outcome: Outcome, text: str, now: float) -> None:
        self._aim, self._aimed, self._errand = None, False, None
        self._ending, self._ended = (outcome, text), now

    def _close(self) -> None:
        if self._ticket and self._ending:
            self._ticket.close(*self._ending)
        self._ticket = self._ending = None
