"""Three textbook problems with published optima. Run this file, or `nmoe plan examples/textbook.py:goddard`."""

import casadi as ca

import nmoe_planner as nmoe


def bryson_denham():
    """Reverse a mass with the least effort, without crossing a wall. The optimum is 4."""
    ocp = nmoe.Problem("bryson_denham", duration=1.0)
    x = ocp.state("x", start=0, goal=0, limits=(None, 1 / 9))
    v = ocp.state("v", start=1, goal=-1)
    u = ocp.control("u")
    ocp.dynamics(x=v, v=u)
    ocp.minimize(ocp.integral(u**2) / 2)
    ocp.outline([[x, 0], [x, 0.02]])
    return ocp


def van_der_pol():
    """Calm an oscillator for two seconds, ending anywhere. The optimum is 1.047921."""
    ocp = nmoe.Problem("van_der_pol", duration=2.0)
    x = ocp.state("x", start=1)
    v = ocp.state("v", start=0)
    u = ocp.control("u")
    ocp.dynamics(x=v, v=(1 - x**2) * v - x + u)
    ocp.minimize(ocp.integral(x**2 + v**2 + u**2) / 2)
    return ocp


def goddard():
    """Fly a rocket as high as its fuel allows, through air that thins with height. The optimum is -1.01283."""
    ocp = nmoe.Problem("goddard")
    height = ocp.state("height", start=1)
    speed = ocp.state("speed", start=0)
    mass = ocp.state("mass", start=1, goal=0.6)
    thrust = ocp.control("thrust", limits=(0, 3.5))
    drag = 310 * speed**2 * ca.exp(-500 * (height - 1))
    ocp.dynamics(height=speed, speed=(thrust - drag) / mass - 1 / height**2, mass=-2 * thrust)
    ocp.minimize(-ocp.at_end(height))
    return ocp


if __name__ == "__main__":
    for problem in (bryson_denham, van_der_pol, goddard):
        print(nmoe.solve(problem()))
