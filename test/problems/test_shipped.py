"""The shipped declarations against Tang and Hauser's equations, written out again."""

import numpy as np
import pytest
from numpy import cos, pi, sin, tan
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from nmoe_planner import Obstacles
from nmoe_planner.catalog import load_problem
from nmoe_planner.ocp.frames import canonical, frame_layout
from nmoe_planner.ocp.requests import RequestReader, draw_requests


def pendulum(x, u):
    """The rates, and the cost per second."""
    return [x[1], u[0] - sin(x[0])], 1 + u @ u


def vehicle(x, u):
    _, _, theta, v = x
    return [v * sin(theta), v * cos(theta), u[0] * v, u[1]], 10 + u @ u


def drone(x, u):
    (roll, pitch, yaw), (p, q, r), inertia = x[6:9], x[9:], np.array([0.0023, 0.0023, 0.004])
    acceleration = Rotation.from_euler("ZXY", [yaw, roll, pitch]).apply([0, 0, u.sum() / 0.5]) - [0, 0, 9.81]
    turning = [
        p * cos(pitch) + r * sin(pitch),
        q + tan(roll) * (p * sin(pitch) - r * cos(pitch)),
        (r * cos(pitch) - p * sin(pitch)) / cos(roll),
    ]
    torque = [0.175 * (u[1] - u[3]), 0.175 * (u[2] - u[0]), 0.0245 * (u[0] - u[1] + u[2] - u[3])]
    spin = (torque - np.cross(x[9:], inertia * x[9:])) / inertia
    return [*x[3:6], *acceleration, *turning, *spin], 10 + np.repeat([0, 1, 0.1, 1], 3) @ x**2 + u @ u


PAPER = {  # equations, knots, limits of each control, and the goal
    "pendulum": (pendulum, 25, (-1, 1), [pi, 0]),
    "vehicle": (vehicle, 25, (-np.inf, np.inf), [0] * 4),
    "drone1": (drone, 20, (0, 4), [0] * 12),
    "drone2": (drone, 20, (0, 4), [0] * 12),
}


def rates_and_cost(formulation, x, u):
    """In a plan of one second, the end cost is the price of a second."""
    constants = np.append(1, np.zeros(formulation.constants.size - 1))
    cost = formulation.running_cost(0, x, u, constants) + formulation.end_cost(x, constants)
    return formulation.dynamics(0, x, u, []).full().ravel(), float(cost)


@pytest.mark.parametrize("name", PAPER)
def test_the_declaration_is_the_papers(name):
    formulation, rng, (equations, knots, limits, goal) = (
        load_problem(name).formulation,
        np.random.default_rng(0),
        PAPER[name],
    )
    for _ in range(20):
        x, u = rng.normal(size=len(goal)), rng.normal(size=len(formulation.controls))
        assert np.append(*rates_and_cost(formulation, x, u)) == pytest.approx(np.append(*equations(x, u)))
    assert formulation.knots == knots
    assert [set(side.elements()) for side in formulation.control_limits([])] == [{limit} for limit in limits]
    assert [state.goal for state in formulation.states] == [(value, value) for value in goal]


def test_the_vehicle_drives_along_its_heading():
    formulation, x = load_problem("vehicle").formulation, [1, 2, 0.7, 1]
    heading = float(formulation.heading(x, []))
    assert formulation.dynamics(0, x, 0, []).elements()[:2] == pytest.approx([cos(heading), sin(heading)])


@pytest.mark.parametrize("name", ["drone1", "drone2"])
def test_a_drones_spheres_block_the_straight_line_and_spare_its_ends(name):
    for request in draw_requests(load_problem(name), 100, np.random.default_rng(0)):
        line, spheres = np.outer(np.linspace(0, 1, 400), request["start"][:3]), request["obstacles"]
        clearances = np.linalg.norm(line[:, None] - spheres.centers, axis=2) - spheres.radii
        assert (clearances.min(axis=0) < -0.45).all()
        assert (clearances[[0, -1]] >= 0.5).all()
        assert ((spheres.radii >= 1) & (spheres.radii <= 5)).all()


def framed(formulation, request):
    """The request as it is learned, and the maps of states and of controls back to the caller's frame."""
    vector = RequestReader(formulation).read(**request)
    moved, frame = (each.full().ravel() for each in canonical(formulation)(vector, np.inf))
    sizes, parts = (len(formulation.states), len(formulation.controls)), frame_layout(formulation).slices.values()
    tables = [frame[part].reshape(-1, size) for size, part in zip(sizes, parts, strict=True)]
    maps = [lambda values, table=table: values @ table[:-1] + table[-1] for table in tables]
    return {name: moved[part] for name, part in formulation.request.slices.items()}, *maps


def simulated(formulation, start, control):
    """The state and the cost after half a second."""

    def rate(_, value):
        return np.append(*rates_and_cost(formulation, value[:-1], control))

    end = solve_ivp(rate, (0, 0.5), np.append(start, 0), rtol=1e-8, atol=1e-10).y[:, -1]
    return end[:-1], end[-1]


@pytest.mark.parametrize("name", PAPER)
def test_the_symmetries_take_a_motion_to_one_of_the_same_cost_between_the_callers_ends(name):
    problem, rng = load_problem(name), np.random.default_rng(1)
    formulation = problem.formulation
    wraps = np.array([state.wraps for state in formulation.states])
    for request in draw_requests(problem, 8, rng):
        goal = np.array(PAPER[name][3], float)
        goal[:3] += 3 * rng.normal(size=3) if formulation.position else 0
        start = request["start"] + 2 * pi * wraps * rng.integers(-3, 4)
        moved, state_back, control_back = framed(formulation, {**request, "start": start, "goal": goal})
        assert state_back(moved["start"]) == pytest.approx(start)
        gap = state_back(moved["goal"]) - goal
        assert np.where(wraps, sin(gap / 2), gap) == pytest.approx(0, abs=1e-9)

        control = rng.uniform(-1, 1, len(formulation.controls))
        if formulation.slots:  # turning a drone's frame is exact only for small tilts, here up to 0.1 rad
            control = 1.3 + 0.005 * (control - control[[2, 3, 0, 1]]) / 2
        (end, cost), (own_end, own_cost) = (
            simulated(formulation, moved["start"], control),
            simulated(formulation, start, control_back(control)),
        )
        assert state_back(end) == pytest.approx(own_end, abs=5e-3 if formulation.slots else 1e-5)
        assert cost == pytest.approx(own_cost, rel=1e-5)


@pytest.mark.parametrize("name", ["drone1", "drone2"])
def test_spheres_keep_their_place_and_motion_relative_to_the_drone_in_the_learned_frame(name):
    problem, rng = load_problem(name), np.random.default_rng(2)
    for request in draw_requests(problem, 8, rng):
        still = request["obstacles"]
        spheres = Obstacles(still.centers, still.radii, rng.normal(size=still.centers.shape))
        goal = [*rng.normal(size=3), *[0] * 9]
        moved, state_back, _ = framed(problem.formulation, {**request, "goal": goal, "obstacles": spheres})
        assert moved["start"][1] == pytest.approx(0, abs=1e-9)
        for slot in moved["obstacles"].reshape(len(spheres), -1):
            (number,) = np.flatnonzero(spheres.radii == slot[6])
            for time in (0, 1):
                center = state_back(np.append(slot[:3] + time * slot[3:6], [0] * 9))[:3]
                assert center == pytest.approx(spheres.centers[number] + time * spheres.velocities[number])
