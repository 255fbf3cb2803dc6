"""Swing up a pole on a cart that runs on a short rail. docs/tutorial.md takes this problem all the way."""

from math import pi

import casadi as ca

import nmoe_planner as nmoe

CART, POLE, LENGTH, GRAVITY = 1.0, 0.3, 0.5, 9.81  # kg, kg, m, m/s²


def cart_pole():
    ocp = nmoe.Problem("cart_pole")
    x = ocp.state("x", start=(-0.5, 0.5), goal=0, limits=(-1, 1))
    angle = ocp.state("angle", start=(-pi, pi), goal=pi, wraps=True)  # from hanging straight down
    speed = ocp.state("speed", start=(-0.5, 0.5), goal=0)
    rate = ocp.state("rate", start=(-1, 1), goal=0)
    force = ocp.control("force", limits=(-20, 20), reserve=0.2)

    sin, cos = ca.sin(angle), ca.cos(angle)
    accel = (force + POLE * sin * (LENGTH * rate**2 + GRAVITY * cos)) / (CART + POLE * sin**2)
    ocp.dynamics(x=speed, angle=rate, speed=accel, rate=-(accel * cos + GRAVITY * sin) / LENGTH)
    ocp.minimize(ocp.duration + 0.01 * ocp.integral(force**2))
    ocp.outline([[x - 0.15, 0], [x + 0.15, 0], [x, 0], [x + LENGTH * sin, -LENGTH * cos]])
    return ocp
