"""The energy-shaping law as a graph, which both the policy and its training run.

B u = g(q) - ∇V(q - goal) - B K Bᵀ v, so the shaped energy H = T + V changes at -vᵀ B K Bᵀ v, or less with friction.
V's slope is bounded by the force that the actuators have to spare. So their limits cut only into the damping, which
keeps its sign, and H does not rise under saturation either.
"""

import casadi as ca
import numpy as np

from nmoe_planner.codegen import kernel
from nmoe_planner.control.feedback import saturate
from nmoe_planner.networks.energy import EnergyNetwork, Objective
from nmoe_planner.ocp.angles import difference
from nmoe_planner.ocp.mechanics import Mechanics

HARDEST = 1.5  # the share of a velocity that damping may remove in one held step; from 2 on, it chatters
TIME_CONSTANTS = 10  # in the objective's duration: the networks' unit of time


class Shaping:
    """Its methods take states and goal states as columns, and weights that `constrain` has made."""

    def __init__(self, mechanics: Mechanics, objective: Objective, width: int, depth: int) -> None:
        self.mechanics, n, seconds = mechanics, mechanics.size, objective.seconds / TIME_CONSTANTS
        forces = mechanics.inertia * mechanics.spread / seconds**2
        self._energy = float(np.mean(forces * mechanics.spread))
        self._shares, self._steepest = forces * mechanics.spread / self._energy, mechanics.spare_force() / forces

        x, goal = ca.SX.sym("x", 2 * n), ca.SX.sym("goal", 2 * n)
        velocity, _, driven = mechanics.motion(x)
        error = difference(mechanics.formulation, x, goal)[mechanics.q] / mechanics.spread
        speed = velocity * seconds / mechanics.spread
        # K must tell apart the states within which the motors keep up, and still see those far beyond.
        far, fast = (ca.asinh(each / np.minimum(1, self._steepest)) for each in (error, speed))
        features = [ca.hypot(1, far) - 1, ca.hypot(1, fast) - 1, far * fast / ca.hypot(1, far)]
        for index, each, center, spread in zip(
            mechanics.q, mechanics.coordinates, mechanics.center, mechanics.spread, strict=True
        ):
            if index in mechanics.felt:
                features += [ca.sin(x[index]), ca.cos(x[index])] if each.wraps else [(x[index] - center) / spread]
        self._sense = kernel("sense", [x, goal], [error, ca.vertcat(*features)])
        self.network = EnergyNetwork(n, self._sense.numel_out(1), width, depth)

        slope, damping, error = (ca.SX.sym(name, n) for name in ("slope", "damping", "error"))
        shaped = mechanics.supply(x, -slope * (self._energy / mechanics.spread))
        wanted = damping * (mechanics.actuator_inertia / seconds) / ca.hypot(1, error / self._steepest)
        # Gershgorin's bound on how fast the dampers, all together, slow the actuators.
        mobility = mechanics.mobility(x)
        sizes = ca.sqrt(ca.diag(mobility))
        hardness = wanted * sizes * (ca.fabs(mobility) @ (1 / sizes)) * (objective.seconds / objective.steps)
        control = shaped - wanted / ca.sqrt(1 + (hardness / HARDEST) ** 2) * driven
        self._act = kernel("act", [x, error, slope, damping], [saturate(mechanics, control)])

    def constrain(self) -> ca.Function:
        weights = ca.MX.sym("weights", self.network.layout.size)
        return ca.Function("constrain", [weights], [self.network.constrain(weights, self._steepest)])

    def control(self, states: ca.MX, goals: ca.MX, constrained: ca.MX) -> ca.MX:
        count = states.size2()
        errors, features = self._sense.map(count)(states, goals)
        free = ca.MX.sym("errors", errors.shape)
        slopes = ca.gradient(ca.sum2(self.network.potential(free, constrained, self._shares)), free)
        (slopes,) = ca.substitute([slopes], [free], [errors])
        return self._act.map(count)(states, errors, slopes, self.network.damping(features, constrained))

    def potential(self, state: ca.MX, goal: ca.MX, constrained: ca.MX) -> ca.MX:
        """V, in the problem's unit of energy."""
        return self._energy * self.network.potential(self._sense(state, goal)[0], constrained, self._shares)
