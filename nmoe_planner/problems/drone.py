"""Any multirotor under its own flight controller, from any moving state to a hover.

A multirotor is differentially flat: its acceleration fixes its thrust and tilt, and its jerk the body rates.
"""

from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.ocp import Problem
from nmoe_planner.problems.clutter import KNOTS, REACH, SLOTS, approach, draw_obstacles, turned

GRAVITY = 9.81  # m/s²
LEAST_THRUST = 0.2  # of the weight: with less, the rotors cannot keep the attitude
RESERVE = 0.15  # of the jerk, left to the tracker
SPEEDS, ACCELS = (0.5, 5.0), (1.5, 8.0)  # the limits that are learned, in m/s and m/s²
HEADROOM = 5.0  # metres from the goal, past which the floor and the ceiling do not matter to a prediction
CROSS = ((0.2, 0), (-0.2, 0), (0, 0), (0, 0.2), (0, -0.2))  # metres


def drone() -> Problem:
    ocp = Problem("drone", knots=KNOTS, drift=0.02)
    max_speed = ocp.parameter("max_speed", range=SPEEDS, default=2.0)
    max_accel = ocp.parameter("max_accel", range=ACCELS, default=4.0)
    max_jerk = ocp.parameter("max_jerk", range=(6, 40), default=20.0)
    max_tilt = ocp.parameter("max_tilt", range=(0.3, 0.9), default=0.6)
    floor, ceiling = (
        ocp.parameter("floor", range=(-4, 0), default=0),
        ocp.parameter("ceiling", range=(4, 8), default=120),
    )
    x, y = (ocp.state(axis, start=(-REACH, REACH), goal=0, scale=2) for axis in "xy")
    z = ocp.state("z", start=(0, 4), goal=2, limits=(floor, ceiling), scale=2)
    vx, vy, vz = (ocp.state(f"v{axis}", start=(-0.25, 0.25), goal=0, scale=2) for axis in "xyz")
    ax, ay = (ocp.state(f"a{axis}", start=(-0.5, 0.5), goal=0, scale=4) for axis in "xy")
    az = ocp.state("az", start=(-0.5, 0.5), goal=0, limits=((LEAST_THRUST - 1) * GRAVITY, None), scale=4)
    jx, jy, jz = (ocp.control(f"j{axis}", limits=(-max_jerk, max_jerk), scale=20) for axis in "xyz")
    ocp.dynamics(x=vx, y=vy, z=vz, vx=ax, vy=ay, vz=az, ax=jx, ay=jy, az=jz)
    position, velocity, accel, jerk = (
        ca.vertcat(*each) for each in ((x, y, z), (vx, vy, vz), (ax, ay, az), (jx, jy, jz))
    )
    ocp.subject_to(ca.sumsqr(velocity / max_speed) <= 1, name="max_speed")
    ocp.subject_to(ca.sumsqr(accel / max_accel) <= 1, name="max_accel")
    ocp.subject_to(ca.sumsqr(jerk / max_jerk) <= (1 - RESERVE) ** 2, name="max_jerk")
    ocp.subject_to(ax**2 + ay**2 <= (ca.tan(max_tilt) * (az + GRAVITY)) ** 2, name="max_tilt")
    ocp.minimize(ocp.duration + ocp.integral(0.25 * ca.sumsqr(accel / max_accel) + 0.5 * ca.sumsqr(jerk / max_jerk)))
    ocp.pose(position=position)
    centers, _ = ocp.avoid(obstacles=SLOTS)
    ocp.sampler(_draw)

    # Seen from the goal, every request arrives in the x-z plane, with the first sphere to its left.
    way, height = ocp.at_goal(position) - position, ocp.at_goal(z)
    bearing, side = ocp.at_start(ca.atan2(way[1], way[0])), ca.if_else(centers[1, 0] < 0, -1, 1)
    level = {"": -way, "v": velocity, "a": accel, "j": jerk}
    images = {
        kind + axis: image
        for kind, vector in level.items()
        for axis, image in zip("xy", turned(vector[0], vector[1], -bearing), strict=True)
    }
    room = {"floor": ca.fmax(floor - height, -HEADROOM), "ceiling": ca.fmin(ceiling - height, HEADROOM)}
    ocp.symmetry(z=z - height, **images, **room)
    ocp.symmetry(y=side * y, vy=side * vy, ay=side * ay, jy=side * jy)

    grip, distance = ca.fmin(max_accel, GRAVITY * ca.sin(max_tilt)), ca.norm_2(way)
    push = 3 * (way * approach(distance, max_speed, grip / 2) / distance - velocity)
    law = 8 * (push * ca.fmin(1, grip / ca.norm_2(push)) - accel)
    ocp.homing(max_speed, max_speed / grip + grip / max_jerk, jx=law[0], jy=law[1], jz=law[2])
    ocp.outline([[x + east, y + north, z] for east, north in CROSS])
    return ocp


def _draw(rng: np.random.Generator) -> dict[str, Any]:
    top_speed, top_accel = rng.uniform(*SPEEDS), rng.uniform(*ACCELS)
    way, heading, push = (each / np.linalg.norm(each) for each in rng.normal(size=(3, 3)) * [1, 1, 0.4])
    start, heading = -way * rng.uniform(0.3, 1.5 * REACH), heading + 1.5 * way * (rng.uniform() < 0.8)
    velocity = heading / np.linalg.norm(heading) * top_speed * np.clip(rng.uniform(-0.2, 1.2), 0, 1)
    accel = push * min(top_accel, 2.5) * rng.uniform() * (1 - (np.linalg.norm(velocity) / top_speed) ** 2)
    below, above = rng.uniform(0.2, 2 * HEADROOM, 2)
    room = {"floor": min(start[2], 0) - below, "ceiling": max(start[2], 0) + above}
    return {
        "start": [*start, *velocity, *accel],
        "goal": [0] * 9,
        "obstacles": draw_obstacles(rng, start, np.zeros(3), velocity, top_speed),
        "parameters": {"max_speed": top_speed, "max_accel": top_accel, **room},
    }
