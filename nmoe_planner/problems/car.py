"""A car that steers its front wheels, from any moving state to rest. Its position is the middle of the rear axle."""

from math import pi
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.ocp import Problem
from nmoe_planner.problems.clutter import KNOTS, REACH, approach, draw_drive, on_the_ground, turned

SPEEDS, STEERS = (0.5, 3.0), (0.35, 0.7)  # the limits that are learned, in m/s and radians
SHAPE = ((1.3, 0), (1.1, 0.4), (-0.2, 0.4), (-0.2, -0.4), (1.1, -0.4), (1.3, 0))  # wheelbases ahead and to the left


def car() -> Problem:
    ocp = Problem("car", knots=KNOTS, drift=0.02)
    wheelbase = ocp.parameter("wheelbase", range=(0.25, 0.8), default=0.33)
    max_speed = ocp.parameter("max_speed", range=SPEEDS, default=2.0)
    max_reverse_speed = ocp.parameter("max_reverse_speed", range=(0, 1.2), default=0.5)
    max_accel = ocp.parameter("max_accel", range=(0.6, 4), default=2.0)
    max_steer = ocp.parameter("max_steer", range=STEERS, default=0.4)
    max_steer_rate = ocp.parameter("max_steer_rate", range=(0.8, 4), default=2.0)
    x, y = (ocp.state(axis, start=(-REACH, REACH), goal=0, scale=2) for axis in "xy")
    yaw = ocp.state("yaw", start=(-pi, pi), wraps=True, scale=2)
    speed = ocp.state(
        "speed", start=(0, 1), goal=0, limits=(-ca.fmin(max_reverse_speed, max_speed), max_speed), scale=2
    )
    steer = ocp.state("steer", start=(-0.3, 0.3), limits=(-max_steer, max_steer), scale=0.8)
    accel = ocp.control("accel", limits=(-max_accel, max_accel), reserve=0.15, scale=3)
    steer_rate = ocp.control("steer_rate", limits=(-max_steer_rate, max_steer_rate), reserve=0.15, scale=3)
    turn_rate = speed * ca.tan(steer) / wheelbase
    ocp.dynamics(x=speed * ca.cos(yaw), y=speed * ca.sin(yaw), yaw=turn_rate, speed=accel, steer=steer_rate)
    effort = (accel / max_accel) ** 2 + (steer_rate / max_steer_rate) ** 2 + 0.2 * (steer / max_steer) ** 2
    ocp.minimize(ocp.duration + 0.25 * ocp.integral(effort))
    ahead, left = on_the_ground(ocp, x, y, yaw, steer=steer, steer_rate=steer_rate)
    ocp.sampler(_draw)

    # Pure pursuit. With the goal behind it backs up on the opposite lock, and its speed keeps it in that gear a while.
    distance = ca.hypot(ahead, left)
    backs = ca.logic_and(ahead < -0.6 * distance * ca.tanh(10 * speed), max_reverse_speed > 0)
    pursuit = ca.atan(2 * wheelbase * left / (distance**2 + 1e-4))
    lock = ca.if_else(ca.logic_or(backs, ahead < 0), (1 - 2 * backs) * ca.if_else(left < 0, -1, 1), pursuit)
    pace = ca.if_else(backs, -1, 1) * approach(distance, ca.if_else(backs, max_reverse_speed, max_speed), max_accel)
    wanted = ca.if_else(distance < 0.01, steer, ca.fmin(ca.fmax(lock, -max_steer), max_steer))
    ocp.homing(max_speed, max_speed / max_accel, accel=6 * (pace - speed), steer_rate=8 * (wanted - steer))
    corners = (turned(wheelbase * forward, wheelbase * aside, yaw) for forward, aside in SHAPE)
    ocp.outline([[x + east, y + north] for east, north in corners])
    return ocp


def _draw(rng: np.random.Generator) -> dict[str, Any]:
    lock, reverse = rng.uniform(*STEERS), rng.uniform(0.3, 1.2) * (rng.uniform() < 0.9)
    request = draw_drive(rng, rng.uniform(*SPEEDS), reverse, lock * rng.triangular(-1, 0, 1))
    request["parameters"]["max_steer"] = lock
    return request
