"""The planner's one goal, from whichever topic or action it came, until it is reached or given up."""

from math import inf
from typing import Any

from nmoe_planner.arrays import Array
from nmoe_planner.control.chassis import Chassis, Kinematics
from nmoe_planner.planning.driver import Driver
from nmoe_planner.planning.replanner import NO_GOAL, Replanner
from nmoe_planner.planning.situation import Progress
from nmoe_planner.ros.actions import Outcome, Ticket
from nmoe_planner.ros.conversions import read_time
from nmoe_planner.ros.settings import PlannerSettings
from nmoe_planner.world.errands import Errand, Watchdog
from nmoe_planner.world.transforms import Frames

LONGEST_STOP = 5.0  # seconds for which an action's result waits for the robot to come to rest


class Mission:
    """An action's result is sent once the robot is at rest, so that its client may take the base over at once."""

    def __init__(
        self,
        replanner: Replanner,
        driver: Driver | None,
        frames: Frames,
        chassis: Chassis | None,
        settings: PlannerSettings,
    ) -> None:
        self._driver = driver
        self._replanner, self._frames, self._chassis, self._settings = replanner, frames, chassis, settings
        self._watchdog = Watchdog(settings.progress_distance, settings.progress_time)
        self._errand: Errand | None = None
        self._ticket: Ticket | None = None
        self._ending: tuple[Outcome, str] | None = None
        self._ended = inf
        self._aimed = self._arrived = False  # `_aimed`: the replanner has been given the errand

    @property
    def has_goal(self) -> bool:
        return self._replanner.has_goal or self._errand is not None

    def pursue(self, goal: Any, parameters: dict[str, float]) -> None:
        """Take a goal as `Planner.plan` does. Here and in `visit`, a ValueError changes nothing."""
        self._replanner.set_goal(goal, parameters)
        self._replace()

    def visit(self, header: Any, path: Array, facing: Array | None, now: float, ticket: Ticket | None = None) -> None:
        if self._chassis is None:
            raise ValueError("this problem declares no pose, so its goals must come on the goal topic")
        errand = Errand(self._frames, header.frame_id, now, path, facing, read_time(header.stamp) or now)
        # Nav2 sends a new path every second, which must not pass for progress.
        if self._ticket is None or self._ending:
            self._watchdog.reset()
        self._replace()
        self._errand, self._ticket = errand, ticket

    def accept(self, ticket: Ticket, now: float) -> None:
        """Take an action's goal. A bad one is aborted, and stops the robot, since its client has left the last."""
        outcome = Outcome.MALFORMED
        try:
            request = ticket.dialect.read(ticket.handle.request)
            outcome = Outcome.UNPLACED
            self.visit(*request, now, ticket)
        except ValueError as error:
            self._replace()
            self._ticket = ticket
            self.give_up(outcome, str(error), now)

    def give_up(self, outcome: Outcome, text: str, now: float) -> None:
        self._replanner.cancel()
        self._errand, self._ending, self._ended = None, (outcome, text), now

    def abandon(self, text: str, now: float) -> None:
        """Give up, and tell the client at once."""
        self.give_up(Outcome.INTERRUPTED, text, now)
        self._close()

    def steer(self, now: float, state: Array | None, status: str) -> None:
        """Keep the replanner's goal up to date, and its client informed. `state` is None if it is not known."""
        replanner, chassis = self._replanner, self._chassis
        if self._ticket and self._ticket.handle.is_cancel_requested and not self._ending:
            self.give_up(Outcome.CANCELLED, "cancelled", now)
        motion = chassis.kinematics(state) if chassis and state is not None else None
        if self._errand and motion and state is not None:
            self._follow(now, self._errand, state, motion, status)
        elif self._driver and replanner.has_goal and replanner.status is Progress.ARRIVED:
            self._arrive(now)
        if self._ticket and not self._ending and self._watchdog.is_stuck(now, motion.position if motion else None):
            self.give_up(Outcome.STUCK, f"no progress for {self._settings.progress_time:g} s: {status}", now)
        overdue = now > self._ended + LONGEST_STOP
        if self._ending and (motion is None or motion.is_still or overdue):
            self._close()
        # Once it has stopped, a robot without a goal must be left alone: another node may be driving it.
        if self._driver and replanner.plan and not self.has_goal and (now >= replanner.plan.end or overdue):
            replanner.withdraw("it has arrived" if self._arrived else NO_GOAL)

    def _follow(self, now: float, errand: Errand, state: Array, motion: Kinematics, status: str) -> None:
        assert self._chassis
        status = status if self._aimed else "accepted"  # until then it tells of an earlier goal, or of none
        try:
            errand.start_from(motion.position)
            if errand.update(now) or not self._aimed:
                guide = errand.path[:, : len(motion.position)] if len(errand.path) > 1 else None
                self._replanner.set_goal(self._chassis.goal(errand.path[-1], errand.yaw, state), guide=guide)
                self._aimed = True
        except ValueError as error:
            self.give_up(Outcome.UNPLACED, str(error), now)
            raise
        distance, turn = errand.misses(motion.position, motion.yaw)
        if distance <= self._settings.tolerance and turn <= self._settings.yaw_tolerance and motion.is_still:
            self._arrive(now)
        elif self._ticket:
            along = self._driver.remaining(motion.position) if self._driver else inf
            left = max(along, distance) if along < inf else errand.remaining(motion.position)
            self._ticket.handle.publish_feedback(self._ticket.dialect.feedback(float(left), motion.speed, status))

    def _arrive(self, now: float) -> None:
        if self._driver:
            self._replanner.cancel()
        self._errand, self._ending, self._ended, self._arrived = None, (Outcome.ARRIVED, "arrived"), now, True

    def _replace(self) -> None:
        self._ending = self._ending or (Outcome.REPLACED, "a newer goal has replaced it")
        self._close()
        self._errand, self._aimed, self._arrived = None, False, False

    def _close(self) -> None:
        if self._ticket and self._ending:
            self._ticket.close(*self._ending)
        self._ticket = self._ending = None
