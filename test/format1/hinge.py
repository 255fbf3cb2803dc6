import casadi as ca

import nmoe_planner as nmoe


def hinge():
    """A pendulum with friction, whose geared motor can hold it at any angle."""
    ocp = nmoe.Problem("hinge", duration=4.0)
    momentum = ocp.state("momentum", start=(-0.5, 0.5), goal=0)
    angle = ocp.state("angle", start=(-2, 2), goal=(-1, 1), wraps=True)
    current = ocp.control("current", limits=(-1, 1.5))
    ocp.dynamics(angle=momentum / 0.5, momentum=-2 * current - ca.sin(angle) - 0.1 * momentum)
    ocp.mechanical(q=[angle], p=[momentum])
    ocp.minimize(ocp.integral(current**2))
    return ocp
