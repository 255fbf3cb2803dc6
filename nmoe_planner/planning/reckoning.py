"""The state now, from states that arrive late."""

from bisect import bisect_right
from collections.abc import Mapping
from math import ceil, inf

import casadi as ca

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.integration import rk4

MAX_STATE_AGE = 2.0  # seconds: the furthest that a state is rolled forward at once
ROLL_STEP = 0.02  # seconds: the longest integration step when rolling forward
CLOCK_SKEW = 0.25  # seconds by which a stamp may lie in the future


def require_past(label: str, stamp: float, now: float) -> None:
    if stamp > now + CLOCK_SKEW:
        raise ValueError(f"{label} is stamped {stamp - now:.3g} s in the future: put every node on the same clock")


class DeadReckoning:
    """The state now: the newest measurement, rolled forward from its stamp under the controls applied since."""

    lead, authority = 0.0, 1.0  # seconds that the actuators take to respond, and the share that they deliver

    def __init__(self, formulation: Formulation, parameters: Mapping[str, float]) -> None:
        t, x, u, p = formulation.dynamics.sx_in()
        seconds = ca.SX.sym("seconds")
        after = rk4(lambda share, value: formulation.dynamics(t + share * seconds, value, u, p), x, seconds)
        self._advance = Binding(ca.Function("advance", [t, x, u, p, seconds], [ca.densify(after)]))
        self._parameter_names = formulation.parameter_names
        self.parameters = parameters
        self.time_zero = 0.0  # the moment from which time-varying dynamics count
        self.reset()

    @property
    def _values(self) -> list[float]:
        return [self.parameters[name] for name in self._parameter_names]

    def reset(self) -> None:
        """Forget every measurement and control."""
        self.arrival = self._stamp = self._time = -inf  # `arrival` is when the newest measurement came in
        self._state: Array | None = None
        self._switches: list[float] = []
        self._controls: list[Array] = []

    def observe(self, stamp: float, state: Array, now: float) -> None:
        """Take a state that was measured at `stamp`. One that a newer has overtaken is ignored."""
        require_past("state", stamp, now)
        if now - stamp > MAX_STATE_AGE:
            raise ValueError(f"state is {now - stamp:.3g} s old, but may be at most {MAX_STATE_AGE:g} s old")
        if stamp >= self._stamp:
            self.arrival, self._stamp, self._time, self._state = now, stamp, stamp, state

    def apply(self, time: float, control: Array) -> None:
        """Note a control that acts from `time` until the next."""
        index = bisect_right(self._switches, time)
        self._switches.insert(index, time)
        self._controls.insert(index, control)
        expired = max(bisect_right(self._switches, time - MAX_STATE_AGE) - 1, 0)
        del self._switches[:expired], self._controls[:expired]

    def state(self, now: float) -> Array | None:
        """None before the first measurement. Over a time when no control is known, the state is taken to stand."""
        if self._state is None:
            return None
        parameters = self._values
        self._time = max(self._time, now - MAX_STATE_AGE)
        while self._time < now:
            index = bisect_right(self._switches, self._time)
            until = min([now, *self._switches[index : index + 1]])
            steps = ceil((until - self._time) / ROLL_STEP) if index else 0
            for step in range(steps):
                seconds = (until - self._time) / steps
                time = self._time + step * seconds - self.time_zero
                (self._state,) = self._advance(time, self._state, self._controls[index - 1], parameters, seconds)
            self._time = until
        return self._state

    def ahead(self, now: float) -> Array | None:
        """The state `lead` seconds on, which is when a control that is sent now takes effect."""
        return self.state(now)

    def command(self, control: Array) -> Array:
        """What to send for a control to take effect."""
        return control
