"""The life cycle of the planner and the controller, and the pace of their work."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any, TypeVar

from rclpy.exceptions import InvalidTopicNameException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNodeMixin, TransitionCallbackReturn

from nmoe_planner.ros.problem_node import ERROR, OK, ProblemNode
from nmoe_planner.ros.settings import RobotSettings

BRISK = 0.95  # of a period: the least mean time between cycles that news starts
GRACE = 1.5  # periods for which the next news is waited for

R = TypeVar("R", bound=RobotSettings)


class ManagedNode(LifecycleNodeMixin, ProblemNode[R]):
    """Configuring loads and compiles. Only an active node listens, or publishes anything but diagnostics."""

    def __init__(self, name: str, settings: type[R], **options: Any) -> None:
        ProblemNode.__init__(self, name, settings, **options)
        LifecycleNodeMixin.__init__(self)
        self.active, self._configured, self._mistake = False, False, ""
        (service,) = (each for each in self.services if each.srv_name.endswith("/change_state"))
        service.callback = partial(_refusing, service.callback)

    def prepare(self) -> None:
        """Do all that is slow."""
        raise NotImplementedError

    def connect(self) -> None:
        """Start afresh, with subscriptions and timers."""
        raise NotImplementedError

    def halt(self) -> None:
        """Stop the robot."""
        raise NotImplementedError

    def begin(self) -> None:
        if self.settings.autostart:
            for transition in (self.trigger_configure, self.trigger_activate):
                if transition() != TransitionCallbackReturn.SUCCESS:
                    raise ValueError(self._mistake)

    def end(self) -> None:
        if self.active:
            self.halt()
        self.active = False
        self.disconnect()

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        # Parameters cannot change, so what was prepared before a clean-up still serves.
        if not self._configured and not self._attempt(self.prepare):
            return TransitionCallbackReturn.FAILURE
        self._configured = True
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        self.active = self._attempt(self.connect)
        return TransitionCallbackReturn.SUCCESS if self.active else TransitionCallbackReturn.FAILURE

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        self.end()
        self.report(OK, "inactive")
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_deactivate

    def _attempt(self, step: Callable[[], None]) -> bool:
        try:
            step()
        except Exception as error:  # rclpy would swallow it without a word
            known = isinstance(error, ValueError | OSError | InvalidTopicNameException)
            self._mistake = str(error) if known else repr(error)
            self.disconnect()
            if not self.settings.autostart:
                self.report(ERROR, self._mistake)
            return False
        return True


class Pace:
    """Runs `cycle` once a period: as soon as news arrives, or by a timer that runs out only when none has."""

    def __init__(self, node: ProblemNode, rate: float, cycle: Callable[[float], None]) -> None:
        self._clock, self._period, self._cycle = node.now, 1 / rate, cycle
        self._hurried = self._due = -inf
        self._timer, self._waiting = node.repeat(rate, self._tick), False

    def hurry(self, now: float) -> None:
        """News that comes faster than the rate waits its turn, but news that merely jitters does not."""
        if now >= self._due or now < self._hurried:
            self._hurried, self._due = now, max(min(self._due, now) + BRISK * self._period, now)
            self._wait(True)
            self._cycle(now)

    def _tick(self) -> None:
        if self._waiting:
            self._wait(False)
        self._cycle(self._clock())

    def _wait(self, for_news: bool) -> None:
        self._waiting, self._timer.timer_period_ns = for_news, round(1e9 * self._period * (GRACE if for_news else 1))
        self._timer.reset()


def _refusing(change_state: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
    """rclpy ends the process when it is asked for a transition that the present state does not have."""
    try:
        return change_state(request, response)
    except rclpy_implementation.RCLError:
        response.success = False
        return response
