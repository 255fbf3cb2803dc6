"""Finding an equilibrium near a state, and the feedback that keeps it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding
from nmoe_planner.control.kernels import plant_kernels, tracking_kernels
from nmoe_planner.control.reference import resting_piece
from nmoe_planner.control.regulator import NEGLIGIBLE, Regulator, design_regulator
from nmoe_planner.control.scan import Scan
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.angles import difference
from nmoe_planner.ocp.scales import Scales

STILL = 1e-8  # scales per typical duration: rates below this are an equilibrium's
NEWTON_STEPS = 20
CONTROL_EASE = 1e3  # how much more readily the search moves a control than a state
POLE = 1e3  # dynamics this much steeper where the search ends than where it began are singular there
SLOPE_DECIMALS = 7  # linearisations that agree this far share one design
DESIGN_TICKS = 4  # gains are designed for commands held this many periods, so they bear a delay of a few
STRETCHES = (1, 2, 3, 5, 8, 13)  # of the cheapest stopping distance
REHEARSAL = 8.0  # typical durations
MOST_REHEARSED_TICKS = 1000
LATER = (0.37, 1.0)  # typical durations after which a time-varying system must still be at rest


@dataclass(frozen=True, eq=False)
class Setting:
    """When and with what the system is to rest."""

    time: float
    parameters: Array
    limits: Array  # (2, controls)


@dataclass(frozen=True, eq=False)
class Rest:
    point: Array  # the state, then its trim control
    regulator: Regulator  # in units of the scales
    gain: Array  # the regulator's in the problem's units, row by row
    stable: bool  # a lasting equilibrium, to which the feedback returns every state


class RestFinder:
    """Works in units of the scales and of the typical duration, like the weights `q` and `r` that it is given."""

    def __init__(self, formulation: Formulation, scales: Scales, q: Array, r: Array, period: float) -> None:
        self._formulation, self._scales, self._n = formulation, scales, len(formulation.states)
        self._q, self._r, self._step = q, r, DESIGN_TICKS * period / scales.duration
        self._rehearse = Scan(_resting_tick(formulation, period), chunk=100)
        self._ticks = period * np.arange(min(ceil(REHEARSAL * scales.duration / period), MOST_REHEARSED_TICKS))[:, None]
        self._slopes = Binding(tracking_kernels(formulation)["slopes"])
        self._slopes.inputs[3][:] = scales.spread
        self._regulator = lru_cache(maxsize=64)(self._design)
        self._ease = np.where(np.arange(len(scales.spread)) < self._n, 1, CONTROL_EASE)
        self._varies = formulation.dynamics.sparsity_jac(0, 0).nnz() > 0
        self._felt = np.unique(formulation.dynamics.sparsity_jac(1, 0).get_col()).astype(int)

    def near(self, state: Array, setting: Setting) -> Rest:
        """The nearest equilibrium. Where none is found, the state itself, under the control that moves it least."""
        n = self._n
        point = np.concatenate([state, self._scales.center[n:].clip(*setting.limits)])
        found = self._settle(point, setting, self._ease)
        if found is None:  # as from an overturned drone: keep only the states that the dynamics do not feel
            upright = point.copy()
            upright[self._felt] = self._scales.center[self._felt]
            found = self._settle(upright, setting, self._ease)
        if found is None:
            self._newton(point, setting, self._ease * (np.arange(len(point)) >= n))
            return self._rest_at(point, setting, lasting=False)
        return self._rest_at(found, setting, self._lasts(found, setting))

    def ahead(self, state: Array, setting: Setting) -> Rest:
        """The equilibrium that is cheapest to stop at, so that a moving robot brakes and need not come back.

        Braking too hard can leave the linear model behind and overturn a drone. So each stop is rehearsed on the
        true dynamics, and moved farther ahead until it works.
        """
        nearest, n, spread = self.near(state, setting), self._n, self._scales.spread
        _, strengths, directions = np.linalg.svd(self._linearize(nearest.point, setting.time, setting)[1])
        along = directions[(strengths > NEGLIGIBLE).sum() :, :n].T  # the states of neighbouring equilibria
        pull = along.T @ nearest.regulator.cost
        lower, upper = (side.full().ravel() for side in self._formulation.state_limits(setting.parameters))
        tried = []
        with np.errstate(all="ignore"):  # the state may be absurd, and a rehearsal may diverge
            shift = along @ np.linalg.pinv(pull @ along, NEGLIGIBLE**2) @ pull @ self._error(state, nearest)
            for stretch in STRETCHES:
                stop = (nearest.point[:n] + stretch * spread[:n] * shift).clip(lower, upper)
                tried.append(self.near(stop, setting) if np.isfinite(stop).all() else nearest)
                if self._draws_in(tried[-1], state, setting):
                    return tried[-1]
        return tried[0]

    def _error(self, state: Array, rest: Rest) -> Array:
        return difference(self._formulation, state, rest.point[: self._n]) / self._scales.spread[: self._n]

    def _draws_in(self, rest: Rest, state: Array, setting: Setting) -> bool:
        constants = [resting_piece(0, rest.point)[0], rest.gain, setting.limits.ravel(), setting.parameters]
        (states,) = self._rehearse(state, np.concatenate(constants), setting.time + self._ticks)
        before, after = (
            error @ rest.regulator.cost @ error for error in self._error(np.array([state, states[-1]]), rest)
        )
        return bool(after <= before + STILL)

    def _linearize(self, point: Array, time: float, setting: Setting) -> tuple[Array, Array]:
        rates, slopes = self._slopes(time, point, setting.parameters)
        slopes[~(np.abs(slopes) < 1 / STILL**2)] = 0  # undefined, as that of |v| v can be at rest
        return rates * self._scales.duration, slopes.reshape(self._n, -1) * self._scales.duration

    def _settle(self, point: Array, setting: Setting, ease: Array) -> Array | None:
        found = point.copy()
        settled = self._newton(found, setting, ease) and is_regular(
            lambda each: self._linearize(each, setting.time, setting)[0], point, found, self._scales.spread
        )
        return found if settled else None

    def _newton(self, point: Array, setting: Setting, ease: Array) -> bool:
        """Move `point` in place by least steps towards zero rates, and say whether it got there."""
        n, ease = self._n, ease.copy()
        for _ in range(NEWTON_STEPS):
            rates, slopes = self._linearize(point, setting.time, setting)
            worst = np.abs(rates).max()
            if not STILL < worst < 1 / STILL**2:
                return bool(worst <= STILL)
            point -= self._scales.spread * ease * np.linalg.lstsq(slopes * ease, rates, rcond=None)[0]
            allowed = point[n:].clip(*setting.limits)
            ease[n:] *= allowed == point[n:]  # a control that reaches its limit stays, and the states give way
            point[n:] = allowed
        return False

    def _lasts(self, point: Array, setting: Setting) -> bool:
        times = [setting.time + share * self._scales.duration for share in LATER if self._varies]
        return all(np.abs(self._linearize(point, time, setting)[0]).max() <= NEGLIGIBLE for time in times)

    def _rest_at(self, point: Array, setting: Setting, lasting: bool) -> Rest:
        slopes = self._linearize(point, setting.time, setting)[1]
        regulator = self._regulator((slopes.round(SLOPE_DECIMALS) + 0.0).tobytes())  # adding 0 clears the sign of -0.0
        gain = self._scales.spread[self._n :, None] * regulator.gain / self._scales.spread[: self._n]
        return Rest(point, regulator, gain.ravel(), lasting and regulator.stabilizing)

    def _design(self, key: bytes) -> Regulator:
        a, b = np.hsplit(np.frombuffer(key).reshape(self._n, -1), [self._n])
        # A system may be too weakly actuated for the Riccati solver. Stopping must not fail, so it then gets its trim.
        with suppress(np.linalg.LinAlgError, ValueError), np.errstate(all="ignore"):
            return design_regulator(a, b, self._q, self._r, self._step)
        return design_regulator(a, 0 * b, self._q, self._r, self._step)


def is_regular(rates: Callable[[Any], Any], first: Any, found: Any, spread: Array) -> Any:
    """Whether `found` is no pole of the dynamics, where a rocket with no mass hovers on no thrust. It takes graphs too.

    Steepness is measured by a finite step, since the slopes at a pole are undefined.
    """
    before, after = (ca.norm_inf(rates(each + NEGLIGIBLE * spread) - rates(each)) for each in (first, found))
    return after <= POLE * ca.fmax(before, NEGLIGIBLE)


def _resting_tick(formulation: Formulation, period: float) -> ca.Function:
    """(x, the law's piece, gain and limits and then the parameters, t) -> x one period later."""
    law = tracking_kernels(formulation)["law"]
    time, state, *design = (ca.MX.sym("input", law.numel_in(index)) for index in range(law.n_in()))
    parameters = ca.MX.sym("parameters", len(formulation.parameters))
    after = plant_kernels(formulation)["advance"](state, law(0, state, *design)[0], time, period, 1, parameters)
    return ca.Function("resting_tick", [state, ca.vertcat(*design, parameters), time], [after])
