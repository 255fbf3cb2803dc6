"""The problem of the model and the dataset in this folder. They stand for files that users keep: never remake them."""

from nmoe_planner import Problem


def slider(mass=1.0):
    ocp = Problem("slider", knots=9, duration=1.0)
    ocp.state("x", start=(-2, 2), goal=0)
    v = ocp.state("v", start=(-1, 1), goal=0)
    force = ocp.control("force")
    ocp.dynamics(x=v, v=force / mass)
    ocp.minimize(ocp.integral(force**2))
    return ocp


def heavier():
    return slider(mass=1.001)
