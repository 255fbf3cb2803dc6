"""A differential-drive or skid-steer base, from any moving state to rest."""

from math import pi
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.ocp import Problem
from nmoe_planner.problems.clutter import KNOTS, REACH, approach, draw_drive, on_the_ground, turned

SPEEDS, TURN_RATES = (0.4, 2.5), (0.8, 3.0)  # the limits that are learned, in m/s and rad/s
SHAPE = ((0.25, 0), (-0.18, 0.18), (-0.1, 0), (-0.18, -0.18), (0.25, 0))  # metres ahead and to the left


def rover() -> Problem:
    ocp = Problem("rover", knots=KNOTS, drift=0.02)
    max_speed = ocp.parameter("max_speed", range=SPEEDS, default=2.0)
    max_reverse_speed = ocp.parameter("max_reverse_speed", range=(0, 1), default=0.5)
    max_accel = ocp.parameter("max_accel", range=(0.6, 3), default=2.0)
    max_turn_rate = ocp.parameter("max_turn_rate", range=TURN_RATES, default=2.0)
    max_turn_accel = ocp.parameter("max_turn_accel", range=(1.5, 6), default=4.0)
    x, y = (ocp.state(axis, start=(-REACH, REACH), goal=0, scale=2) for axis in "xy")
    yaw = ocp.state("yaw", start=(-pi, pi), wraps=True, scale=2)
    speed = ocp.state(
        "speed", start=(0, 1), goal=0, limits=(-ca.fmin(max_reverse_speed, max_speed), max_speed), scale=2
    )
    turn_rate = ocp.state("turn_rate", start=(-0.5, 0.5), goal=0, limits=(-max_turn_rate, max_turn_rate), scale=2)
    accel = ocp.control("accel", limits=(-max_accel, max_accel), reserve=0.15, scale=3)
    turn_accel = ocp.control("turn_accel", limits=(-max_turn_accel, max_turn_accel), reserve=0.15, scale=6)
    ocp.dynamics(x=speed * ca.cos(yaw), y=speed * ca.sin(yaw), yaw=turn_rate, speed=accel, turn_rate=turn_accel)
    effort = (accel / max_accel) ** 2 + (turn_accel / max_turn_accel) ** 2 + 0.5 * (turn_rate / max_turn_rate) ** 2
    ocp.minimize(ocp.duration + 0.25 * ocp.integral(effort))
    ahead, left = on_the_ground(ocp, x, y, yaw, turn_rate=turn_rate, turn_accel=turn_accel)
    ocp.sampler(_draw)

    distance, bearing = ca.hypot(ahead, left), ca.atan2(left, ahead)
    swing = (
        ca.sign(bearing) * approach(ca.fabs(bearing), max_turn_rate, max_turn_accel) * ca.fmin(10 * distance, 1) ** 2
    )
    pace = approach(distance, max_speed, max_accel) * ca.fmax(ca.cos(bearing), 0) ** 3
    ocp.homing(max_speed, max_speed / max_accel, accel=6 * (pace - speed), turn_accel=8 * (swing - turn_rate))
    ocp.outline([[x + east, y + north] for east, north in (turned(forward, aside, yaw) for forward, aside in SHAPE)])
    return ocp


def _draw(rng: np.random.Generator) -> dict[str, Any]:
    top_rate, reverse = rng.uniform(*TURN_RATES), np.clip(rng.uniform(-0.3, 1), 0, 1)
    request = draw_drive(rng, rng.uniform(*SPEEDS), reverse, top_rate * rng.triangular(-1, 0, 1))
    request["goal"]["turn_rate"], request["parameters"]["max_turn_rate"] = 0, top_rate
    return request
