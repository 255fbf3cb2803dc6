"""A problem's dynamics, with imperfect sensors and actuators."""

from collections import deque
from dataclasses import dataclass
from math import ceil, expm1
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding
from nmoe_planner.control.arguments import Arguments, read_number, read_vector
from nmoe_planner.control.kernels import plant_kernels
from nmoe_planner.ocp import Problem

LONGEST_STEP = 0.01  # seconds of one Runge-Kutta step
MAX_STEPS = 1_000_000  # in one call
SLIVER = 1e-6  # of a step: what is left over by rounding, and is not worth another


@dataclass(frozen=True)
class Disturbances:
    noise: float = 0.0  # standard deviation of the measurement of each state
    delay: float = 0.0  # seconds from a command to its effect; the very first acts at once
    gain: float = 1.0  # what the actuators deliver, as a share of the saturated command
    lag: float = 0.0  # seconds: the time constant with which the actuators follow their command, from zero

    def __post_init__(self) -> None:
        for name in ("noise", "delay", "gain", "lag"):
            object.__setattr__(self, name, read_number(name, getattr(self, name), least=0))


UNDISTURBED = Disturbances()


def read_disturbances(given: Any) -> Disturbances:
    if not isinstance(given, Disturbances):
        raise ValueError(f"disturbances must be a Disturbances, such as Disturbances(noise=0.01), not {given!r:.80}")
    return given


def count_steps(seconds: float, longest: float) -> int:
    """How many steps of at most `longest` cover `seconds`."""
    if seconds / longest > MAX_STEPS:
        raise ValueError(f"{seconds:g} seconds need over {MAX_STEPS:,} steps of {longest:g}: simulate less at once")
    return ceil(seconds / longest - SLIVER)


class Plant:
    """The simulated robot. `state` is the truth, and `time` the seconds since it began."""

    def __init__(
        self,
        problem: Problem,
        state: ArrayLike,
        parameters: Any = None,
        disturbances: Disturbances = UNDISTURBED,
        seed: int = 0,
    ) -> None:
        if not isinstance(problem, Problem):
            raise ValueError(f"problem must be a Problem, such as planner.problem, not {problem!r:.80}")
        self.formulation, self.disturbances = problem.formulation, read_disturbances(disturbances)
        arguments = Arguments(self.formulation)
        self.state = arguments.requests.vector("state", state)
        self.parameters = arguments.parameters(parameters)
        self.time = 0.0
        self.time_zero = 0.0  # the moment from which time-varying dynamics count
        self._rng = np.random.default_rng(seed)
        self._advance = Binding(plant_kernels(self.formulation)["advance"])
        self._limits = self.formulation.limits(self.parameters)[:, len(self.state) :]
        self._acting = np.zeros(len(self.formulation.controls))
        self._commands: deque[tuple[float, Array]] = deque()  # with the time from which each acts; the first is acting

    def step(self, control: ArrayLike, seconds: float) -> None:
        """Send a command, and let `seconds` pass."""
        command = read_vector("control", control, self.formulation.control_names)
        seconds = read_number("seconds", seconds, least=0)
        count_steps(seconds, LONGEST_STEP)  # refuse before anything changes
        commands, end = self._commands, self.time + seconds
        commands.append((self.time + self.disturbances.delay, command))
        while len(commands) > 1 and commands[1][0] <= end:
            self._run(commands.popleft()[1], until=commands[0][0])
        self._run(commands[0][1], until=end)

    def measure(self) -> Array:
        """The state as a noisy sensor reports it."""
        return self.state + self.disturbances.noise * self._rng.standard_normal(len(self.state))

    def _run(self, command: Array, until: float) -> None:
        if until <= self.time:
            return
        count = max(1, count_steps(until - self.time, LONGEST_STEP))
        seconds, gain = (until - self.time) / count, self.disturbances.gain
        for index in range(count):
            mean, time = command, self.time + index * seconds - self.time_zero
            if lag := self.disturbances.lag:
                wanted = command.clip(*self._limits)
                change = (self._acting - wanted) * expm1(-seconds / lag)
                mean, self._acting = wanted - change * lag / seconds, self._acting + change
            (self.state,) = self._advance(self.state, mean, time, seconds, gain, self.parameters)
        self.time = until
