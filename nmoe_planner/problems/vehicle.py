"""Park a ground vehicle that steers and accelerates (Tang and Hauser)."""

from math import pi

import casadi as ca

from nmoe_planner.ocp import Problem

SHAPE = ((0.6, 0), (-0.4, 0.35), (-0.2, 0), (-0.4, -0.35), (0.6, 0))  # metres ahead and to the left


def vehicle() -> Problem:
    ocp = Problem("vehicle", knots=25)
    x = ocp.state("x", start=(-10, 10), goal=0)
    y = ocp.state("y", start=(-10, 10), goal=0)
    theta = ocp.state("theta", start=(-pi, pi), goal=0, wraps=True)  # clockwise from the y axis
    v = ocp.state("v", start=(-3.1, 3.1), goal=0)
    steer, accel = ocp.control("steer"), ocp.control("accel")
    sin, cos = ca.sin(theta), ca.cos(theta)
    ocp.dynamics(x=v * sin, y=v * cos, theta=steer * v, v=accel)
    ocp.minimize(10 * ocp.duration + ocp.integral(steer**2 + accel**2))

    # Seen from the goal's pose, mirrored and reversed, every request starts ahead of the goal and to its right.
    east, north, turn = x - ocp.at_goal(x), y - ocp.at_goal(y), ocp.at_goal(theta)
    ocp.symmetry(
        x=east * ca.cos(turn) - north * ca.sin(turn), y=east * ca.sin(turn) + north * ca.cos(turn), theta=theta - turn
    )
    side, gear = ca.if_else(ocp.at_start(x) < 0, -1, 1), ca.if_else(ocp.at_start(y) < 0, -1, 1)
    ocp.symmetry(x=side * x, theta=side * theta, steer=side * steer)
    ocp.symmetry(y=gear * y, theta=gear * theta, v=gear * v, accel=gear * accel)

    ocp.pose(position=[x, y], heading=pi / 2 - theta)
    ocp.outline([[x + ahead * sin - left * cos, y + ahead * cos + left * sin] for ahead, left in SHAPE])
    return ocp
