"""Point a mirror about two axes (Troy)."""

from math import pi

import casadi as ca

from nmoe_planner.ocp import Problem


def mirror() -> Problem:
    ocp = Problem("mirror", duration=10.0)
    q1, q2 = (ocp.state(name, start=(-pi / 8, pi / 8), goal=0) for name in ("q1", "q2"))
    p1, p2 = (ocp.state(name, start=(-pi / 16, pi / 16), goal=0) for name in ("p1", "p2"))
    u1, u2 = ocp.control("u1"), ocp.control("u2")
    inertia1, inertia2 = ocp.parameter("inertia1", default=2.0), ocp.parameter("inertia2", default=2.0)
    ocp.dynamics(q1=p1 / inertia1, q2=p2 / inertia2, p1=u1, p2=u2)
    ocp.mechanical(q=[q1, q2], p=[p1, p2])

    state = ca.vertcat(q1, q2, p1, p2)
    ocp.minimize(ocp.integral(ca.sumsqr(state - ocp.at_goal(state)) + u1**2 + u2**2))
    ocp.outline([[0, 0, 0], [ca.cos(q2) * ca.cos(q1), ca.cos(q2) * ca.sin(q1), ca.sin(q2)]])  # its normal
    return ocp
