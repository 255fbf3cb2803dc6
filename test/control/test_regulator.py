import numpy as np
import pytest
from scipy.stats import ortho_group

from nmoe_planner.control.regulator import design_regulator


@pytest.mark.parametrize(("growth", "stabilizing"), [(-1, True), (0, False), (2, False)])
def test_what_the_control_cannot_reach_is_left_out_in_any_coordinates(growth, stabilizing):
    turn = ortho_group.rvs(3, random_state=0)
    a, b = np.array([[0, 1, 0], [0, 0, 0], [0, 0, growth]]), np.array([[0], [1], [0]])
    regulator = design_regulator(turn @ a @ turn.T, turn @ b, np.eye(3), np.eye(1), step=1e-4)
    assert (regulator.gain @ turn)[0] == pytest.approx([1, np.sqrt(3), 0], abs=1e-3)  # the double integrator's
    assert regulator.stabilizing == stabilizing


def test_a_system_that_no_control_moves_gets_no_feedback():
    regulator = design_regulator(np.zeros((2, 2)), np.zeros((2, 1)), np.eye(2), np.eye(1), step=0.1)
    assert not regulator.gain.any()
    assert not regulator.stabilizing
