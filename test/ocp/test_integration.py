import numpy as np
import pytest

from nmoe_planner.ocp.integration import rk4


def test_a_step_of_time_varying_dynamics_has_an_error_of_the_fifth_order():
    def error(seconds):
        """y' = y cos t, whose solution is exp(sin t), from t = 1."""
        after = rk4(lambda fraction, y: y * np.cos(1 + fraction * seconds), np.exp(np.sin(1)), seconds)
        return after - np.exp(np.sin(1 + seconds))

    assert np.log2(error(0.02) / error(0.01)) == pytest.approx(5, abs=0.1)
