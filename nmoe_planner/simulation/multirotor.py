"""A quadrotor in rotorpy, with its aerodynamics and under its own geometric controller."""

from math import ceil, pi, sqrt

import numpy as np
from rotorpy.controllers.quadrotor_control import SE3Control
from rotorpy.vehicles.hummingbird_params import quad_params
from rotorpy.vehicles.multirotor import Multirotor
from scipy.spatial.transform import Rotation

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles

CONTROL_PERIOD = 0.01  # seconds
MOTOR_LAG = 0.03  # seconds
RAYS, RANGE = 4000, 8.0  # of the lidar, which rotorpy does not have: spread evenly over all directions, and metres


def airframe(mass: float) -> dict:
    """rotorpy's Hummingbird, grown to this mass at the same density and the same thrust for its weight."""
    heavier = mass / quad_params["mass"]
    longer = heavier ** (1 / 3)
    factors = dict.fromkeys(("mass", "k_eta", "k_d", "k_z", "k_h"), heavier) | {"k_m": heavier * longer}
    factors |= dict.fromkeys(("Ixx", "Iyy", "Izz"), heavier * longer**2)
    factors |= dict.fromkeys(("c_Dx", "c_Dy", "c_Dz"), longer**2)
    rotors = {name: longer * place for name, place in quad_params["rotor_pos"].items()}
    grown = {name: quad_params[name] * factor for name, factor in factors.items()}
    return quad_params | grown | {"rotor_pos": rotors, "tau_m": MOTOR_LAG}


class Quadrotor:
    """Hovers at `position` until it is given a setpoint. `state` is rotorpy's."""

    def __init__(self, mass: float, position: Array) -> None:
        parameters, still = airframe(mass), np.zeros(3)
        self._vehicle, self._controller = Multirotor(parameters), SE3Control(parameters)
        rotors = np.full(4, sqrt(mass * self._vehicle.g / 4 / parameters["k_eta"]))
        level = np.array([0.0, 0, 0, 1])
        self.state = {"x": position, "v": still, "q": level, "w": still, "wind": still, "rotor_speeds": rotors}
        rises, turns = np.linspace(-1, 1, RAYS), np.arange(RAYS) * pi * (3 - sqrt(5))
        self._rays = np.column_stack([np.cos(turns), np.sin(turns), rises / np.sqrt(1 + 1e-9 - rises**2)])
        self._rays /= np.linalg.norm(self._rays, axis=1, keepdims=True)
        self.aim(position, still, still, 0, 0)

    @property
    def own_velocity(self) -> Array:
        """In the body's axes."""
        return Rotation.from_quat(self.state["q"]).apply(self.state["v"], inverse=True)

    def look(self, spheres: Obstacles) -> Array:
        """Where the lidar's rays meet a sphere or the ground, in the body's axes."""
        rays, offsets = Rotation.from_quat(self.state["q"]).apply(self._rays), spheres.centers - self.state["x"]
        along = rays @ offsets.T
        depth = along**2 - (offsets**2).sum(axis=1) + spheres.radii**2
        lengths = np.where((depth > 0) & (along > 0), along - np.sqrt(np.abs(depth)), np.inf).min(
            axis=1, initial=np.inf
        )
        lengths = np.minimum(lengths, self.state["x"][2] / np.maximum(-rays[:, 2], 1e-9))
        return self._rays[lengths < RANGE] * lengths[lengths < RANGE, None]

    def aim(self, position: Array, velocity: Array, acceleration: Array, yaw: float, yaw_rate: float) -> None:
        self._setpoint = {"x": position, "x_dot": velocity, "x_ddot": acceleration, "yaw": yaw, "yaw_dot": yaw_rate}

    def fly(self, seconds: float) -> None:
        steps = ceil(seconds / CONTROL_PERIOD - 1e-9)
        for _ in range(steps):
            command = self._controller.update(0, self.state, self._setpoint)
            self.state = self._vehicle.step(self.state, command, seconds / steps)
