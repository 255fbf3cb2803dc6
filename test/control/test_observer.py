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
