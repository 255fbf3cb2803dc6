"""Fly a quadrotor from hover to hover round spheres (Tang and Hauser)."""

from typing import Any

import casadi as ca
import numpy as np
from casadi import cos, sin

from nmoe_planner.ocp import Obstacles, Problem
from nmoe_planner.ocp.angles import wrap

MASS, GRAVITY, ARM, DRAG_PER_THRUST = 0.5, 9.81, 0.175, 0.0245  # kg, m/s², m, m
IX, IY, IZ = 0.0023, 0.0023, 0.004  # kg m²
REACH, RADII, GAP = 10.0, (1.0, 5.0), 0.5  # metres
TRIES = 32  # scenes drawn at once, since most are rejected
CROSS = ((1, 0), (-1, 0), (0, 0), (0, 1), (0, -1))  # a line through the rotors, in arm lengths


def drone1() -> Problem:
    return _drone("drone1", spheres=1)


def drone2() -> Problem:
    return _drone("drone2", spheres=2)


def _drone(name: str, spheres: int) -> Problem:
    ocp = Problem(name, knots=20, drift=0.04)
    x, y, z = (ocp.state(axis, start=(-REACH, REACH), goal=0) for axis in "xyz")
    rest = "vx vy vz roll pitch yaw p q r".split()  # Z-X-Y Euler angles, and rates in the body's frame
    vx, vy, vz, roll, pitch, yaw, p, q, r = (ocp.state(each, start=0, goal=0, wraps=each == "yaw") for each in rest)
    u1, u2, u3, u4 = thrusts = [ocp.control(f"u{rotor}", limits=(0, 4)) for rotor in "1234"]
    lift, yaw_rate = sum(thrusts) / MASS, (r * cos(pitch) - p * sin(pitch)) / cos(roll)
    ocp.dynamics(x=vx, y=vy, z=vz)
    ocp.dynamics(
        vx=lift * (cos(yaw) * sin(pitch) + cos(pitch) * sin(roll) * sin(yaw)),
        vy=lift * (sin(yaw) * sin(pitch) - cos(yaw) * cos(pitch) * sin(roll)),
        vz=lift * cos(roll) * cos(pitch) - GRAVITY,
        roll=p * cos(pitch) + r * sin(pitch),
        pitch=q - sin(roll) * yaw_rate,
        yaw=yaw_rate,
        p=(ARM * (u2 - u4) - q * r * (IZ - IY)) / IX,
        q=(ARM * (u3 - u1) - p * r * (IX - IZ)) / IY,
        r=(DRAG_PER_THRUST * (u1 - u2 + u3 - u4) - p * q * (IY - IX)) / IZ,
    )
    angles = ca.vertcat(roll, pitch, wrap(yaw))
    effort = ca.sumsqr(ca.vertcat(vx, vy, vz, p, q, r, *thrusts)) + 0.1 * ca.sumsqr(angles)
    ocp.minimize(10 * ocp.duration + ocp.integral(effort))
    ocp.pose(position=[x, y, z], heading=yaw)
    centers, _ = ocp.avoid(obstacles=spheres)
    ocp.sampler(lambda rng: _draw(rng, spheres))

    def turned(a: Any, b: Any, c: Any, d: Any) -> dict[str, ca.SX]:
        """The horizontal plane mapped by [[a, b], [c, d]]. Exact for small tilts, which is all that a guess needs."""
        ahead, left = a * (u3 - u1) + b * (u4 - u2), c * (u3 - u1) + d * (u4 - u2)
        return {
            **dict(x=a * x + b * y, y=c * x + d * y, vx=a * vx + b * vy, vy=c * vx + d * vy),
            **dict(pitch=a * pitch - b * roll, roll=d * roll - c * pitch, q=a * q - b * p, p=d * p - c * q),
            **dict(u1=(u1 + u3 - ahead) / 2, u3=(u1 + u3 + ahead) / 2),
            **dict(u2=(u2 + u4 - left) / 2, u4=(u2 + u4 + left) / 2),
        }

    # Seen from the goal, every request starts in the x-z plane with the first sphere on its positive y side.
    ocp.symmetry(x=x - ocp.at_goal(x), y=y - ocp.at_goal(y), z=z - ocp.at_goal(z))
    bearing = ocp.at_start(ca.atan2(y, x))
    ocp.symmetry(**turned(cos(bearing), sin(bearing), -sin(bearing), cos(bearing)))
    ocp.symmetry(**turned(1, 0, 0, ca.if_else(centers[1, 0] < 0, -1, 1)))

    attitude = _rotation(2, yaw) @ _rotation(0, roll) @ _rotation(1, pitch)
    ocp.outline([ca.vertsplit(ca.vertcat(x, y, z) + attitude[:, :2] @ (ARM * ca.DM(rotor))) for rotor in CROSS])
    return ocp


def _rotation(axis: int, angle: ca.SX) -> ca.SX:
    turn = ca.skew(ca.DM.eye(3)[:, axis])
    return ca.DM.eye(3) + sin(angle) * turn + (1 - cos(angle)) * turn @ turn


def _draw(rng: np.random.Generator, spheres: int) -> dict[str, Any]:
    """A start at rest, and spheres that the straight line cuts by GAP or more and that stay GAP from its ends."""
    while True:
        starts, radii = rng.uniform(-REACH, REACH, (TRIES, 1, 3)), rng.uniform(*RADII, (TRIES, spheres))
        aside = np.cross(starts, rng.normal(size=(TRIES, spheres, 3)))
        aside *= (rng.uniform(0, radii - GAP) / np.linalg.norm(aside, axis=2))[..., None]
        centers = rng.uniform(size=(TRIES, spheres, 1)) * starts + aside
        clear = (np.linalg.norm([centers, centers - starts], axis=3) >= radii + GAP).all(axis=(0, 2))
        if clear[first := clear.argmax()]:
            return {"start": [*starts[first, 0], *[0.0] * 9], "obstacles": Obstacles(centers[first], radii[first])}
