"""Between a problem's states and a rigid body's motion, from the pose and the dynamics that the problem declares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding
from nmoe_planner.ocp import Formulation
from nmoe_planner.world.transforms import Motion, heading

POSE_TOLERANCE = 1e-3  # metres and radians by which a state may miss the pose asked for
DAMPING = 1e-9
FITS = 10  # for a goal; one is enough where the pose is linear in the states
STILL = 0.05  # metres and radians a second under which the robot is at rest


def ahead_and_left(vector: Any, yaw: Any) -> tuple[Any, Any]:
    """For numbers and symbols alike."""
    cos, sin = ca.cos(yaw), ca.sin(yaw)
    return cos * vector[0] + sin * vector[1], cos * vector[1] - sin * vector[0]


@dataclass(frozen=True, eq=False)
class Kinematics:
    """In the fixed frame, with as many coordinates as the problem's position has."""

    position: Array
    velocity: Array
    acceleration: Array
    yaw: float | None
    turn_rate: float

    @property
    def speed(self) -> float:
        return float(np.linalg.norm(self.velocity))

    @property
    def is_still(self) -> bool:
        return max(self.speed, abs(self.turn_rate)) < STILL


class Chassis:
    def __init__(self, formulation: Formulation, parameters: Mapping[str, float]) -> None:
        if formulation.position is None:
            raise ValueError(f"{formulation.name} declares no pose, so its goals must come on the goal topic")
        self.formulation, self.dimension = formulation, formulation.dimension
        self.parameters = parameters  # may be replaced
        self.turns = formulation.heading is not None
        x, values = ca.SX.sym("x", len(formulation.states)), ca.SX.sym("p", len(formulation.parameters))
        coasting = formulation.dynamics(0, x, ca.DM.zeros(len(formulation.controls)), values)
        position = formulation.position(x, values)
        yaw = formulation.heading(x, values) if formulation.heading is not None else ca.SX(0)
        velocity, turn_rate = ca.jtimes(position, x, coasting), ca.jtimes(yaw, x, coasting)
        outputs = position, velocity, ca.jtimes(velocity, x, coasting), yaw, turn_rate
        self._kinematics = Binding(ca.Function("kinematics", [x, values], [ca.densify(each) for each in outputs]))

        # A car's turn rate says nothing of its steering at rest, so a turn rate is read only where it is a state.
        own = *ahead_and_left(velocity, yaw), *ca.vertsplit(velocity)[2:]
        measured = ca.vertcat(yaw, position, *own, turn_rate if ca.is_linear(turn_rate, x) else 0)
        slopes = ca.jacobian(measured, x)
        # Two steps of Gauss-Newton on the measurements that count. The least step leaves the other states alone.
        wanted, counts = ca.SX.sym("wanted", measured.numel()), ca.SX.sym("counts", measured.numel())
        weighted = slopes.T @ ca.diag(counts)
        after = x + ca.solve(weighted @ slopes + DAMPING * ca.SX.eye(x.numel()), weighted @ (wanted - measured))
        self._fit = Binding(ca.Function("fit", [x, values, wanted, counts], [ca.substitute(after, x, after)]))
        self.hides = len(set(slopes.sparsity().get_col())) < x.numel()  # whether odometry leaves a state unknown
        self.placing = sorted(set(slopes[: 1 + self.dimension, :].sparsity().get_col()))  # the states of the pose
        self.locating = sorted(set(slopes[1 : 1 + self.dimension, :].sparsity().get_col()))  # and of the position

    @property
    def values(self) -> list[float]:
        return [self.parameters[name] for name in self.formulation.parameter_names]

    def kinematics(self, state: Array) -> Kinematics:
        position, velocity, acceleration, (yaw,), (turn_rate,) = self._kinematics(state, self.values)
        return Kinematics(position, velocity, acceleration, float(yaw) if self.turns else None, float(turn_rate))

    def state(self, motion: Motion, prior: Array) -> Array:
        """The state that moves so. What a motion does not show, such as a steering angle, stays as in `prior`."""
        size, axes = self.dimension, motion.pose[:3, :3]
        velocity = motion.linear if self.turns and size == 2 else axes @ motion.linear
        yaw, turn_rate = heading(motion.pose), axes[2] @ motion.angular
        if self.turns and size == 3:
            velocity[:2] = ahead_and_left(velocity, yaw)
        return self._fit(prior, self.values, [yaw, *motion.pose[:size, 3], *velocity[:size], turn_rate], 1)[0]

    def goal(self, position: Array, yaw: float | None, state: Array) -> dict[str, float]:
        """The goal by name that has this position and heading, and is otherwise as declared."""
        names, headed = self.formulation.state_names, yaw is not None and self.turns
        size, found = self.dimension, state
        wanted, counts = [yaw or 0, *position[:size], *[0] * (size + 1)], [headed, *[1] * size, *[0] * (size + 1)]
        for _ in range(FITS):
            (found,) = self._fit(found, self.values, wanted, counts)
        if not np.abs(self.kinematics(found).position - position[: self.dimension]).max() <= POSE_TOLERANCE:
            raise ValueError(f"no state of {self.formulation.name} was found that has this pose")
        fitted, states = self.placing if headed else self.locating, self.formulation.states
        declared = {
            each.name: sum(each.goal) / 2
            for index, each in enumerate(states)
            if each.goal and index not in self.placing
        }
        return declared | {names[index]: float(found[index]) for index in fitted}
