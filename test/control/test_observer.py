from functools import cache

import numpy as np
import pytest

from nmoe_planner import problems
from nmoe_planner.control.observer import Observer
from nmoe_planner.simulation import Disturbances, Plant

rover = cache(problems.rover)


@pytest.mark.parametrize(("delay", "lag", "gain"), [(0, 0, 1), (0.1, 0.2, 1), (0.3, 0, 1), (0.05, 0, 0.3)])
def test_the_actuators_response_is_learned_and_the_noise_filtered(delay, lag, gain):
    plant = Plant(rover(), [0] * 5, disturbances=Disturbances(0.02, delay, gain, lag))
    formulation, errors = rover().formulation, []
    observer = Observer(formulation, dict(zip(formulation.parameter_names, plant.parameters, strict=True)))
    while (now := plant.time) < 5:
        observer.observe(now, plant.measure(), now)
        errors.append(observer.state(now) - plant.state)
        observer.apply(now, control := np.array([1.8 * np.sin(3 * now), 3.5 * np.sin(7 * now)]))
        plant.step(control, 0.05)
    assert observer.response == pytest.approx([delay, lag, gain], abs=1e-3)
    assert np.std(errors[40:]) < 0.014


def test_a_car_whose_first_response_shows_a_lag_is_forecast_with_its_own_wheelbase(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    plant = Plant(car := problems.car(), [0, 0, 0, 1, 0.2], disturbances=Disturbances(lag=0.2))
    observer = Observer(car.formulation, dict(zip(car.formulation.parameter_names, plant.parameters, strict=True)))
    observer.observe(0, plant.state, 0)
    observer.apply(0, control := np.array([2.0, 2.0]))
    plant.step(control, 0.05)
    observer.observe(0.05, plant.state, 0.05)
    assert observer.lead and observer.ahead(0.05) == pytest.approx(plant.state, abs=0.15)
