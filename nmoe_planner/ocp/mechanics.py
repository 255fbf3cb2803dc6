"""A fully actuated mechanical system, read off a problem's dynamics.

With coordinates q, momenta p and kinetic energy T, those must be q' = v = M(q)⁻¹ p and
p' = -∂T/∂q - g(q) + B(q) u + friction, where B is invertible and friction adds no energy.
"""

from math import pi

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import kernel
from nmoe_planner.ocp.formulation import Formulation
from nmoe_planner.ocp.variables import Variable

POSES = 4096  # at which the structure is checked and the load on the actuators measured
REACH = 3.0  # times its declared range: how far a coordinate without limits is taken to go
ROUNDING = 1e-9  # relative
LOAD_MARGIN = 0.02  # of the greatest load found, for the poses between those that were tried


class Mechanics:
    """The structure for one set of `parameters`. Raises ValueError, naming the cause, if the problem lacks it.

    Its functions take the state x. `motion` gives v, T, and the actuators' own velocities Bᵀv. `supply` gives the
    control that cancels g and leaves a given force on the coordinates. `mobility` is Bᵀ M⁻¹ B.
    """

    def __init__(self, formulation: Formulation, parameters: Array) -> None:
        if formulation.mechanical is None:
            raise ValueError(f"{formulation.name} is not declared mechanical: call mechanical(q=[...], p=[...]) on it")
        self.formulation, self.parameters = formulation, parameters
        self.q, self.p = formulation.mechanical
        self.size = n = len(self.q)
        self.coordinates = [formulation.states[index] for index in self.q]
        self._require(len(formulation.states) == 2 * n, "it has states that are neither coordinates nor momenta")
        self._require(len(formulation.controls) == n, f"it needs one control for each of its {n} coordinates")
        self.limits = formulation.limits(parameters)
        self.control_limits = self.limits[:, 2 * n :]
        self.center, self.spread = np.array([self._range(each) for each in self.coordinates]).T

        t, x, u, p = formulation.dynamics.sx_in()
        rates = formulation.dynamics(t, x, u, p)
        velocity, actuation = rates[self.q], ca.jacobian(rates[self.p], u)
        self._require(not ca.depends_on(rates, t), "its dynamics depend on time")
        self._require(not ca.depends_on(velocity, u), "a control acts on a coordinate, and not on its momentum")
        self._require(not ca.depends_on(actuation, ca.vertcat(u, x[self.p])), "its forces are not B(q) u")
        self._require(ca.sprank(actuation) == n, "its controls do not reach every momentum")
        self.felt = [index for index in self.q if ca.depends_on(rates, x[index])]  # coordinates that the rates use
        drift = ca.substitute(rates[self.p], u, 0 * u)
        load, kinetic = -ca.substitute(drift, x[self.p], ca.SX.zeros(n)), ca.dot(x[self.p], velocity) / 2
        friction = drift + load + ca.gradient(kinetic, x)[self.q]
        force = ca.SX.sym("force", n)

        def function(name: str, inputs: list[ca.SX], *outputs: ca.SX) -> ca.Function:
            return kernel(name, inputs, ca.substitute(list(outputs), [p], [ca.SX(parameters.reshape(-1, 1))]))

        self.rates = function("rates", [x, u], rates)
        self.motion = function("motion", [x], velocity, kinetic, actuation.T @ velocity)
        self.supply = function("supply", [x, force], ca.solve(actuation, load + force))
        inverse_inertia = ca.jacobian(velocity, x[self.p])
        self.mobility = function("mobility", [x], actuation.T @ inverse_inertia @ actuation)
        self._measure(function("parts", [x], inverse_inertia, actuation, velocity, load, friction, drift))

    def at_rest(self, coordinates: Array) -> Array:
        """The states, one a row, that stand still at these coordinates."""
        states = np.zeros((*coordinates.shape[:-1], 2 * self.size))
        states[..., self.q] = coordinates
        return states

    def spare_force(self) -> Array:
        """For each coordinate, a force that the actuators can add to the load, all at once and in any pose."""
        lower, upper = self.control_limits
        inverse = np.linalg.inv(self._actuation)
        holding = np.einsum("kij,kj->ki", inverse, self._load)
        room = np.minimum(upper - holding, holding - lower) - LOAD_MARGIN * np.ptp(holding, axis=0) / 2
        if room.min() <= 0:
            pose, control = np.unravel_index(room.argmin(), room.shape)
            place = ", ".join(
                f"{each.name} = {q:.3g}" for each, q in zip(self.coordinates, self._poses[pose], strict=True)
            )
            raise ValueError(
                f"{self.formulation.control_names[control]} is too weak for energy shaping: holding still at {place} "
                f"takes {holding[pose, control]:.3g}, which leaves it nothing to spare. Use a Planner to swing there"
            )
        with np.errstate(invalid="ignore"):  # zero times an absent limit
            forces = np.nansum(np.abs(self._actuation) * room[:, None], axis=2).min(axis=0)
            taken = np.nansum(np.abs(inverse) * np.where(np.isfinite(forces), forces, 0), axis=2)
            if np.isinf(forces).any() and (np.isfinite(room) & (inverse[:, :, np.isinf(forces)] != 0).any(2)).any():
                raise ValueError("controls that act on the same coordinates must all have limits, or none of them")
        return forces / max(1.0, (taken / room).max())

    def _range(self, coordinate: Variable) -> tuple[float, float]:
        ends = [*(coordinate.start or ()), *(coordinate.goal or ())]
        spread = coordinate.scale or np.ptp(ends or [0]) / 2
        self._require(bool(ends) and spread > 0, f"{coordinate.name} needs a range of starts")
        return (min(ends) + max(ends)) / 2, spread

    def _measure(self, parts: ca.Function) -> None:
        """Check the structure at poses all over the reach, and keep what was found there."""
        rng, n = np.random.default_rng(0), self.size
        wraps = np.array([each.wraps for each in self.coordinates])
        reach = self.center + np.outer([-1, 1], np.where(wraps, pi, REACH * self.spread))
        low, high = np.where(np.isfinite(self.limits[:, self.q]) & ~wraps, self.limits[:, self.q], reach)
        # Some are drawn beyond the ends and moved back, since a spring's load is greatest there.
        self._poses = (low + (high - low) * rng.uniform(-0.05, 1.05, (POSES, n))).clip(low, high)
        states = self.at_rest(self._poses)
        states[:, self.p] = momenta = rng.normal(size=(POSES, n)) * 10 ** rng.uniform(-3, 3, (POSES, 1))
        found = [each.full().T for each in parts.map(POSES)(states.T)]
        self._require(all(np.isfinite(each).all() for each in found), "its dynamics are undefined in some poses")
        mobility, self._actuation = (each.reshape(POSES, n, n).transpose(0, 2, 1) for each in found[:2])
        velocity, self._load, friction, drift = found[2:]
        mismatch = np.linalg.norm(np.einsum("kji,kj->ki", mobility, momenta) - velocity, axis=1)
        linear = (mismatch <= ROUNDING * np.linalg.norm(velocity, axis=1)).all()
        self._require(linear and np.linalg.eigvalsh(mobility).min() > 0, "its q' is not p over a positive inertia")
        signs = np.sign(np.linalg.det(self._actuation))
        self._require(abs(signs.sum()) == POSES, "in some poses its controls cannot move every coordinate")
        gained, handled = (velocity * friction).sum(1), (np.abs(velocity) * (np.abs(drift) + np.abs(self._load))).sum(1)
        self._require((gained <= ROUNDING * handled).all(), "it gains energy by itself, so is p the momentum?")
        self.inertia = 1 / mobility.diagonal(0, 1, 2).mean(axis=0)  # typical, at each coordinate
        felt = self._actuation.transpose(0, 2, 1) @ mobility @ self._actuation
        self.actuator_inertia = 1 / felt.diagonal(0, 1, 2).mean(axis=0)

    def _require(self, holds: object, otherwise: str) -> None:
        if not holds:
            raise ValueError(f"{self.formulation.name} is no fully actuated mechanical system: {otherwise}")
