"""Bring a two-link arm to any pose against gravity, with limited torque, by a learned energy-shaping policy.

nmoe shape examples/arm.py:arm --out arm.safetensors
nmoe demo examples/arm.py:arm --model arm.safetensors
"""

import casadi as ca

import nmoe_planner as nmoe

LENGTH, GRAVITY = 0.5, 9.81  # of each link in m; m/s²
ELBOW_MASS, HAND_MASS = 1.0, 1.0  # kg
ROTORS = [3.0, 1.0]  # kg m²: each geared motor's inertia, as its joint feels it


def arm():
    ocp = nmoe.Problem("arm", duration=2.0)
    q = ocp.state("q", 2, start=[(-1.5, 1.5)] * 2, goal=[(-1.0, 1.0)] * 2)  # shoulder from level, and elbow
    p = ocp.state("p", 2, start=[(-2.0, 2.0), (-0.6, 0.6)], goal=0)
    torque = ocp.control("torque", 2, limits=([-40, -12], [40, 12]))

    elbow = LENGTH * ca.vertcat(ca.cos(q[0]), ca.sin(q[0]))
    hand = elbow + LENGTH * ca.vertcat(ca.cos(q[0] + q[1]), ca.sin(q[0] + q[1]))
    masses = [(ELBOW_MASS, elbow), (HAND_MASS, hand)]
    inertia = ca.diag(ROTORS) + sum(mass * ca.jacobian(point, q).T @ ca.jacobian(point, q) for mass, point in masses)
    energy = ca.dot(p, ca.solve(inertia, p)) / 2 + sum(mass * GRAVITY * point[1] for mass, point in masses)
    ocp.dynamics(q=ca.gradient(energy, p), p=torque - ca.gradient(energy, q))
    ocp.mechanical(q=q, p=p)

    ocp.minimize(ocp.integral(ca.sumsqr(torque)))  # for a Planner; the policy is trained on the paper's loss
    ocp.outline([[0, 0], elbow, hand])
    return ocp
