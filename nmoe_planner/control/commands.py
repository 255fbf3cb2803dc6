"""From a tracker's controls to what a base or a flight controller takes."""

from math import atan2, dist, pi, remainder

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding
from nmoe_planner.control.chassis import Chassis, Kinematics

LONGEST_LAG = 0.4  # seconds of full effort by which a command may run ahead of the base
TURNED_BY_HAND = 0.5  # radians from its setpoint at which a hovering drone is taken to be in a pilot's hands
FLOWN_BY_HAND = 0.5  # metres, likewise
SWING = 1.0  # seconds in which a drone's yaw reaches its fastest rate
TRAVELLING = 0.3  # metres a second from which a drone faces the way it flies


class Throttle:
    """Integrates accelerations into the speeds that a base is told to keep.

    Adding each to the measured speed instead would lose most of it, braking included, on a base that lags.
    """

    def __init__(self, chassis: Chassis, period: float) -> None:
        self._chassis, self._period, self._dynamics = chassis, period, Binding(chassis.formulation.dynamics)
        self._driven = np.isin(np.arange(len(chassis.formulation.states)), chassis.placing, invert=True)
        self._parameters: list[float] | None = None
        self.release()

    def release(self) -> None:
        """The base has been told to stop, and may then be driven by another."""
        self.command: Array | None = None  # a whole state, whose speeds and steering are the command
        self._rate, self._until = np.zeros(len(self._driven)), 0.0

    def push(self, now: float, state: Array, control: Array) -> Array:
        """The command for the period from `now`."""
        if self._parameters != self._chassis.values:
            self._parameters = self._chassis.values
            self._limits, efforts = np.hsplit(
                self._chassis.formulation.limits(np.array(self._parameters)), [len(state)]
            )
            self._slack = LONGEST_LAG * np.abs(self._rates(state, efforts[1]))
        # The last command looked a whole period ahead, which may not be what has passed.
        begun = state if self.command is None else self.command + self._rate * min(now - self._until, self._period)
        self._rate, self._until = self._rates(state, control), now + self._period
        leash = np.minimum(state - self._slack, 0), np.maximum(state + self._slack, 0)  # slowing is always allowed
        wanted = (begun + self._rate * self._period).clip(*leash).clip(*self._limits)
        self._rate = (wanted - begun) / self._period
        self.command = np.where(self._driven, wanted, state)
        return self.command

    def _rates(self, state: Array, control: Array) -> Array:
        return self._dynamics(0, state, control, self._parameters)[0]


class Nose:
    """A drone's yaw, which its plans leave free: it turns towards its way, so that a camera sees what lies ahead."""

    def __init__(self, fastest: float) -> None:
        self._fastest, self._time, self._rate = fastest, 0.0, 0.0
        self._yaw: float | None = None

    def turn(self, now: float, velocity: Array, measured: float) -> tuple[float, float]:
        """The yaw and its rate."""
        seconds, self._time = min(max(now - self._time, 0), LONGEST_LAG), now
        travelling = np.hypot(*velocity[:2]) >= TRAVELLING
        if self._yaw is None or (not travelling and abs(remainder(measured - self._yaw, 2 * pi)) > TURNED_BY_HAND):
            self._yaw = measured
        error = remainder(atan2(velocity[1], velocity[0]) - self._yaw, 2 * pi) if travelling else 0.0
        # Rotors have little authority in yaw: a jump of its rate saturates them, and the drone leaves its path.
        wanted, most = min(max(error / SWING, -self._fastest), self._fastest), self._fastest / SWING * seconds
        self._rate += min(max(wanted - self._rate, -most), most)
        self._yaw = remainder(self._yaw + self._rate * seconds, 2 * pi)
        return self._yaw, self._rate


class Hover:
    """A drone's setpoint when it has no plan: it brakes in a straight line from the last one, and stays.

    If the drone is far from it, someone else is flying. The setpoint then comes along, so that handing the drone
    over does not send it back.
    """

    def __init__(self, chassis: Chassis) -> None:
        self._chassis, self._time = chassis, 0.0
        self.last: Kinematics | None = None

    def leave(self, now: float, setpoint: Kinematics) -> None:
        self.last, self._time = setpoint, now

    def keep(self, now: float, measured: Array, is_recent: bool) -> Kinematics:
        last, seconds, still = self.last, max(now - self._time, 0), np.zeros(3)
        if last is None or (is_recent and dist(last.position, measured) > FLOWN_BY_HAND + LONGEST_LAG * last.speed):
            last = Kinematics(measured, still, still, None, 0.0)
        elif last.speed:
            top_speed, stopping_time = self._chassis.formulation.pace(self._chassis.values).full().ravel()  # type: ignore[misc]
            left = last.speed * stopping_time / top_speed
            braking, seconds = -last.velocity / left, min(seconds, left)
            position = last.position + last.velocity * seconds + braking * seconds**2 / 2
            last = Kinematics(position, last.velocity * (1 - seconds / left), braking * (seconds < left), None, 0.0)
        self.leave(now, last)
        return last
