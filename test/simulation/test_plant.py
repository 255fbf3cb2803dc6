import casadi as ca
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from nmoe_planner import Problem, problems
from nmoe_planner.simulation import Disturbances, Plant


@pytest.fixture(scope="module")
def tank():
    ocp = Problem("tank")
    ocp.state("level", start=0)
    rain = ocp.parameter("rain", default=0)
    ocp.dynamics(level=ocp.control("flow", limits=(-2, 2)) + rain * ca.cos(ocp.time))
    ocp.minimize(ocp.duration)
    return ocp


def test_the_pendulum_swings_as_scipy_integrates_it():
    plant = Plant(problems.pendulum(), [2, 0.5])
    plant.step([0.3], 3.0)
    exact = solve_ivp(lambda _, x: [x[1], 0.3 - np.sin(x[0])], (0, 3), [2, 0.5], rtol=1e-11, atol=1e-11)
    assert plant.state == pytest.approx(exact.y[:, -1], abs=1e-7)
    assert plant.time == 3


def test_dynamics_see_the_time_and_the_parameters(tank):
    plant = Plant(tank, [0], {"rain": 3})
    plant.step([0], 0.4)
    plant.step([0], 0.6)
    assert plant.state == pytest.approx([3 * np.sin(1)])


def test_actuators_saturate_and_then_apply_their_gain(tank):
    plant = Plant(tank, [0], disturbances=Disturbances(gain=1.1))
    plant.step([9], 1)
    assert plant.state == pytest.approx([2.2])


@given(delay=st.floats(0, 1))
def test_a_change_of_command_acts_after_the_delay(tank, delay):
    plant = Plant(tank, [0], disturbances=Disturbances(delay=delay))
    for flow in [1] * 3 + [-1] * 7:
        plant.step([flow], 0.1)
    switch = min(0.3 + delay, 1)
    assert plant.state == pytest.approx([switch - (1 - switch)], abs=1e-12)


def test_noise_is_seeded_has_the_stated_size_and_leaves_the_truth_alone(tank):
    plants = [Plant(tank, [5], disturbances=Disturbances(noise=0.1), seed=seed) for seed in (1, 1, 2)]
    first, same, other = (np.array([plant.measure() for _ in range(2000)]) for plant in plants)
    assert (first == same).all() and (first != other).all()
    assert (first.mean(), first.std()) == pytest.approx((5, 0.1), abs=0.01)
    assert plants[0].state == [5]


@pytest.mark.parametrize(
    ("control", "seconds", "message"),
    [([1, 2], 1, "control has shape"), ([np.nan], 1, "control holds NaN"), ([1], -1, "seconds"), ([1], 1e9, "steps")],
)
def test_a_bad_step_is_named_and_changes_nothing(tank, control, seconds, message):
    plant = Plant(tank, [0])
    with pytest.raises(ValueError, match=message):
        plant.step(control, seconds)
    assert (plant.time, plant.state[0]) == (0, 0)


@pytest.mark.parametrize("name", ["noise", "delay", "gain"])
@pytest.mark.parametrize("value", [-1, np.nan, "much"])
def test_a_bad_disturbance_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        Disturbances(**{name: value})
