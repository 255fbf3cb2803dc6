"""Swing a pendulum upright with a weak motor (Tang and Hauser)."""

from math import pi

import casadi as ca

from nmoe_planner.ocp import Problem


def pendulum() -> Problem:
    ocp = Problem("pendulum", knots=25)
    theta = ocp.state("theta", start=(-pi, pi), goal=pi, wraps=True)  # from hanging straight down
    omega = ocp.state("omega", start=(-2, 2), goal=0)
    torque = ocp.control("torque", limits=(-1, 1))
    ocp.dynamics(theta=omega, omega=torque - ca.sin(theta))
    ocp.minimize(ocp.duration + ocp.integral(torque**2))

    side = ca.if_else(ocp.at_start(omega) < 0, -1, 1)
    ocp.symmetry(theta=side * theta, omega=side * omega, torque=side * torque)
    ocp.outline([[0, 0], [ca.sin(theta), -ca.cos(theta)]])
    return ocp
