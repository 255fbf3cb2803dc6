"""Finding an equilibrium near a state, and the feedback that keeps it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding
from nmoe_planner.control.kernels import tracking_kernels
from nmoe_planner.control.regulator import NEGLIGIBLE, Regulator, design_regulator
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.scales import Scales

STILL = 1e-8  # scales per typical duration: rates below this are an equilibrium's
NEWTON_STEPS = 20
CONTROL_EASE = 1e3  # how much more readily the search moves a control than a state
SLOPE_DECIMALS = 7  # linearisations that agree this far share one design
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
    stable: bool  # a lasting equilibrium, to which the feedback returns every state


class RestFinder:
    """Works in units of the scales and of the typical duration, like the weights `q` and `r` that it is given."""

    def __init__(self, formulation: Formulation, scales: Scales, q: Array, r: Array, step: float) -> None:
        self._formulation, self._scales, self._n = formulation, scales, len(formulation.states)
        self._q, self._r, self._step = q, r, step / scales.duration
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
            return Rest(point, self._regulator_at(point, setting), stable=False)
        regulator = self._regulator_at(found, setting)
        return Rest(found, regulator, regulator.stabilizing and self._lasts(found, setting))

    def ahead(self, state: Array, setting: Setting) -> Rest:
        """The equilibrium that is cheapest to stop at, so that a moving robot brakes and need not come back."""
        rest, n, spread = self.near(state, setting), self._n, self._scales.spread
        _, strengths, directions = np.linalg.svd(self._linearize(rest.point, setting.time, setting)[1])
        along = directions[(strengths > NEGLIGIBLE).sum() :, :n].T  # the states of neighbouring equilibria
        pull = along.T @ rest.regulator.cost
        with np.errstate(all="ignore"):
            shift = np.linalg.pinv(pull @ along, NEGLIGIBLE**2) @ pull @ ((state - rest.point[:n]) / spread[:n])
            stop = rest.point[:n] + spread[:n] * (along @ shift)
        lower, upper = (side.full().ravel() for side in self._formulation.state_limits(setting.parameters))
        return self.near(stop.clip(lower, upper), setting) if np.isfinite(stop).all() else rest

    def _linearize(self, point: Array, time: float, setting: Setting) -> tuple[Array, Array]:
        rates, slopes = self._slopes(time, point, setting.parameters)
        slopes[~(np.abs(slopes) < 1 / STILL**2)] = 0  # undefined, as that of |v| v can be at rest
        return rates * self._scales.duration, slopes.reshape(self._n, -1) * self._scales.duration

    def _settle(self, point: Array, setting: Setting, ease: Array) -> Array | None:
        point = point.copy()
        return point if self._newton(point, setting, ease) else None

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

    def _regulator_at(self, point: Array, setting: Setting) -> Regulator:
        slopes = self._linearize(point, setting.time, setting)[1]
        return self._regulator((slopes.round(SLOPE_DECIMALS) + 0.0).tobytes())  # adding zero clears the sign of -0.0

    def _design(self, key: bytes) -> Regulator:
        a, b = np.hsplit(np.frombuffer(key).reshape(self._n, -1), [self._n])
        # A system may be too weakly actuated for the Riccati solver. Stopping must not fail, so it then gets its trim.
        with suppress(np.linalg.LinAlgError, ValueError), np.errstate(all="ignore"):
            return design_regulator(a, b, self._q, self._r, self._step)
        return design_regulator(a, 0 * b, self._q, self._r, self._step)
