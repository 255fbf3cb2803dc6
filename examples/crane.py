"""Carry a load over a wall with a gantry crane, and set it down without a swing.

nmoe generate examples/crane.py:crane --out crane-data
nmoe train crane-data --problem examples/crane.py:crane --out crane.safetensors
nmoe demo examples/crane.py:crane --model crane.safetensors
"""

import casadi as ca

import nmoe_planner as nmoe

RAIL_HEIGHT, WALL_WIDTH, GRAVITY = 5.0, 0.8, 9.81  # m, m, m/s²


def crane():
    ocp = nmoe.Problem("crane")
    wall = ocp.parameter("wall", range=(1.5, 3.0), default=2.5)  # its height; it stands at x = 0
    x = ocp.state("x", start=(-5, -3), goal=(3, 5))
    rope = ocp.state("rope", start=(3, 4.5), goal=4.5, limits=(1, 4.8))
    swing = ocp.state("swing", start=(-0.1, 0.1), goal=0)
    speed = ocp.state("speed", start=0, goal=0, limits=(-2, 2))
    pay_out = ocp.state("pay_out", start=0, goal=0, limits=(-1, 1))
    swing_rate = ocp.state("swing_rate", start=0, goal=0)
    drive, winch = ocp.control("drive", limits=(-1.5, 1.5)), ocp.control("winch", limits=(-1.5, 1.5))

    swing_accel = -(drive * ca.cos(swing) + GRAVITY * ca.sin(swing) + 2 * pay_out * swing_rate) / rope
    ocp.dynamics(x=speed, rope=pay_out, swing=swing_rate, speed=drive, pay_out=winch, swing_rate=swing_accel)
    ocp.minimize(ocp.duration + 0.5 * ocp.integral(drive**2 + winch**2))

    load_x, load_y = x + rope * ca.sin(swing), RAIL_HEIGHT - rope * ca.cos(swing)
    ocp.subject_to(load_y >= wall * ca.exp(-((load_x / WALL_WIDTH) ** 2)), name="the load clears the wall")
    ocp.outline([[x - 0.3, RAIL_HEIGHT], [x + 0.3, RAIL_HEIGHT], [x, RAIL_HEIGHT], [load_x, load_y]])
    return ocp
