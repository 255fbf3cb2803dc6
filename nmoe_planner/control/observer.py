"""Estimating a robot's state, and how its actuators respond, from noisy states and the controls that were sent."""

from bisect import bisect_right
from collections.abc import Mapping
from functools import lru_cache
from itertools import product
from math import ceil, expm1, inf

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding, compile_functions, kernel
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.angles import difference
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.ocp.integration import rk4
from nmoe_planner.planning.reckoning import MAX_STATE_AGE, DeadReckoning

DELAYS = np.linspace(0, 0.35, 8)  # seconds
LAGS = (1e-6, 0.1, 0.2, 0.35)  # seconds: the time constant of a first-order lag
# A lag, and the share of a command that is delivered. Weak actuators get few lags, since they are driven gently anyway.
ACTUATORS = [*product(LAGS, [1.0]), *product(LAGS[::2], [0.6, 0.3, 0.15])]
RESPONSES = np.array([(delay, *actuator) for delay in DELAYS for actuator in ACTUATORS])
QUICKEST = 0.07  # seconds: commands are exaggerated until a lag is this short
STEP = 0.051  # seconds: the longest integration step
FILTER, MEMORY = 0.12, 3.0  # seconds over which the state, and the evidence on the response, are averaged
QUIET, JUMP = 1e-3, 0.1  # of a state's scale: errors that are no evidence, and errors that no response explains
CONVINCING = 0.3  # the log-likelihood ratio, for each sample, that changes its mind


def reckoner(formulation: Formulation, parameters: Mapping[str, float]) -> DeadReckoning:
    """An Observer for a robot that can be driven, and else plain dead reckoning."""
    return (Observer if formulation.homing else DeadReckoning)(formulation, parameters)


class Observer(DeadReckoning):
    """Runs a filter for each of RESPONSES, and believes the one that has lately predicted best."""

    def __init__(self, formulation: Formulation, parameters: Mapping[str, float]) -> None:
        self._formulation, self._n = formulation, len(formulation.states)
        self._scales = estimate_scales(formulation).spread[: self._n]
        self._all, self._one = map(Binding, _kernels(formulation))
        self._all.inputs[2][:], self._chosen, self._period = RESPONSES[:, 1:].ravel(), 0, 0.05
        self._errors = np.zeros((len(RESPONSES), self._n))
        super().__init__(formulation, parameters)

    @property
    def response(self) -> list[float]:
        """The delay and the lag, in seconds, and the share of a command that is delivered."""
        return RESPONSES[self._chosen].tolist()

    def reset(self) -> None:
        super().reset()
        self._filters = np.zeros((len(RESPONSES), self._n + len(self._formulation.controls)))  # states and actuators
        self._forecast: tuple[float, Array] | None = None

    def observe(self, stamp: float, state: Array, now: float) -> None:
        before = self._stamp
        super().observe(stamp, state, now)
        if stamp < before:
            return
        self._forecast, states = None, self._filters[:, : self._n]
        if not 0 < stamp - before < MAX_STATE_AGE / 2:
            states[:] = state
            return
        self._filters[:] = self._run(self._all, self._filters, before - DELAYS, stamp - before)
        gaps = difference(self._formulation, state, states)
        errors = (gaps / self._scales) ** 2
        if not errors.max(axis=1).min() < JUMP**2:  # a NaN too
            states[:] = state
            return
        states[:] = state - gaps * (1 + expm1((before - stamp) / FILTER))
        self._errors -= expm1((before - stamp) / MEMORY) * (errors - self._errors)
        misfits = np.log(self._errors + QUIET**2).sum(axis=1)
        if misfits.min() < misfits[self._chosen] - CONVINCING:
            self._chosen = int(misfits.argmin())
            delay, lag, self.authority = self.response
            self.lead = delay + QUICKEST * (lag > QUICKEST)

    def apply(self, time: float, control: Array) -> None:
        if self._switches and time > self._switches[-1]:
            self._period = min(time - self._switches[-1], FILTER)
        super().apply(time, control)
        self._forecast = None

    def state(self, now: float) -> Array | None:
        return None if self._state is None else self._at(now)[: self._n]

    def ahead(self, now: float) -> Array | None:
        if self._state is None:
            return None
        if not self._forecast or self._forecast[0] != now:
            value, beyond = self._at(now + self.response[0]), self.lead - self.response[0]
            if beyond:
                (value,) = self._one(value, value[self._n :], 1, beyond, self._values)
            self._forecast = now, value
        return self._forecast[1][: self._n]

    def command(self, control: Array) -> Array:
        _, lag, share = self.response
        if lag > QUICKEST and self._forecast:
            acting = self._forecast[1][self._n :]
            control = acting + (control - acting) * expm1(-self._period / QUICKEST) / expm1(-self._period / lag)
        return control if share == 1 else control / share

    def _at(self, time: float) -> Array:
        delay, *self._one.inputs[2][:] = self.response
        seconds = min(time - self._stamp, 2 * MAX_STATE_AGE)
        if seconds > MAX_STATE_AGE / 2 + delay:  # states have ceased, and the controls of that time will be forgotten
            self._filters[:] = self._run(self._all, self._filters, self._stamp - DELAYS, seconds / 2)
            self._stamp, seconds = time - seconds / 2, seconds / 2
        return self._run(self._one, self._filters[self._chosen], np.array([self._stamp - delay]), seconds)

    def _run(self, binding: Binding, values: Array, begins: Array, seconds: float) -> Array:
        """Values some seconds later, under the controls that were sent from each of `begins` on."""
        if seconds <= 0:
            return values.copy()
        count = ceil(seconds / STEP)
        binding.inputs[0][:], binding.inputs[4][:] = values.ravel(), self._values
        binding.inputs[3][0] = seconds / count
        for means in self._means(begins + seconds / count * np.arange(count + 1)[:, None]):
            binding.inputs[1].reshape(len(begins), -1, means.shape[1])[:] = means[:, None]
            binding.run()
            binding.inputs[0][:] = binding.outputs[0]
        return binding.inputs[0].reshape(values.shape).copy()

    def _means(self, edges: Array) -> Array:
        """The mean control between each row of times and the next. Before the first was sent, it was zero."""
        if not self._switches:
            return np.zeros((len(edges) - 1, edges.shape[1], len(self._formulation.controls)))
        first = max(bisect_right(self._switches, edges[0, -1]) - 1, 0)
        times, controls = np.array(self._switches[first:]), np.array(self._controls[first:])
        held = np.minimum(np.maximum(edges[..., None], times), np.array([*self._switches[first + 1 :], inf]))
        return (held[1:] - held[:-1]) @ controls / max(edges[1, 0] - edges[0, 0], 1e-9)


@lru_cache(maxsize=16)
def _kernels(formulation: Formulation) -> list[ca.Function]:
    """(state and actuators, command, lag and share, seconds, p) -> those later: for every response, and for one."""
    _, x, command, p = formulation.dynamics.sx_in()
    acting, lag, seconds = ca.SX.sym("acting", command.numel()), ca.SX.sym("lag"), ca.SX.sym("seconds")
    left, wanted = ca.exp(-seconds / lag), (share := ca.SX.sym("share")) * command
    mean = wanted + (acting - wanted) * lag / seconds * (1 - left)
    after = rk4(lambda _, value: formulation.dynamics(0, value, mean, p), x, seconds)
    inputs = [ca.vertcat(x, acting), command, ca.vertcat(lag, share), seconds, p]
    one = kernel("respond", inputs, [ca.vertcat(after, wanted + (acting - wanted) * left)])
    every = one.map("respond_all", "serial", len(RESPONSES), [3, 4], [])
    return list(compile_functions([every, one]).values())
