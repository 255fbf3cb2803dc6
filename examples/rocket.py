"""Land on Mars with the least fuel, on an engine that cannot be throttled to zero, inside a glide slope.

nmoe generate examples/rocket.py:rocket --out rocket-data
nmoe train rocket-data --problem examples/rocket.py:rocket --out rocket.safetensors
nmoe demo examples/rocket.py:rocket --model rocket.safetensors
"""

from math import radians, tan

import casadi as ca

import nmoe_planner as nmoe

GRAVITY, EXHAUST_SPEED = (0, 0, -3.71), 2000.0  # m/s², m/s
LEAST_THRUST, MOST_THRUST = 5000.0, 13000.0  # N
GLIDE_SLOPE = radians(20)  # above the horizon, seen from the pad


def rocket():
    ocp = nmoe.Problem("rocket", knots=31)
    position = ocp.state("position", 3, start=[(-800, 800), (-800, 800), (1000, 1500)], goal=0)
    velocity = ocp.state("velocity", 3, start=[(-20, 20), (-20, 20), (-50, -20)], goal=0)
    mass = ocp.state("mass", start=1900, limits=(1500, None))
    thrust = ocp.control("thrust", 3, limits=(-MOST_THRUST, MOST_THRUST))

    size = ca.norm_2(thrust)
    ocp.dynamics(position=velocity, velocity=thrust / mass + ca.DM(GRAVITY), mass=-size / EXHAUST_SPEED)
    ocp.subject_to(size >= LEAST_THRUST, name="least thrust")
    ocp.subject_to(size <= MOST_THRUST, name="most thrust")
    ocp.subject_to(thrust[2] >= 0.5 * size, name="tilt within 60 degrees")
    ocp.subject_to(position[2] >= tan(GLIDE_SLOPE) * ca.norm_2(position[:2]), name="glide slope")
    ocp.minimize(ocp.at_start(mass) - ocp.at_end(mass))
    ocp.pose(position=position)
    return ocp
