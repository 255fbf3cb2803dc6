import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BPoly

from nmoe_planner import Trajectory


def steps():
    """A state that rises from 0 to 3 under a control that jumps from 1 to 2."""
    return Trajectory([0, 1, 2], [[[0], [1]], [[1], [3]]], [[[1]], [[2]]])


@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(0, 12), st.integers(0, 5))
def test_trajectory_equals_scipys_bernstein_polynomial(seed, segments, state_degree, control_degree):
    rng = np.random.default_rng(seed)
    breaks = np.cumsum([0, *10 ** rng.uniform(-3, 2, segments)])
    states, controls = (
        rng.normal(size=(segments, state_degree + 1, 3)),
        rng.normal(size=(segments, control_degree + 1, 2)),
    )
    trajectory, times = Trajectory(breaks, states, controls), np.append(rng.uniform(0, breaks[-1], 50), breaks)
    assert trajectory.duration == breaks[-1]
    assert trajectory.state(times) == pytest.approx(BPoly(states.swapaxes(0, 1), breaks)(times), abs=1e-10)
    assert trajectory.control(times) == pytest.approx(BPoly(controls.swapaxes(0, 1), breaks)(times), abs=1e-10)


@pytest.mark.parametrize(("time", "shape"), [(1, (1,)), ([0.5], (1, 1)), ([0, 1, 2], (3, 1)), ([], (0, 1))])
def test_a_time_gives_a_vector_and_an_array_of_times_gives_rows(time, shape):
    assert steps().state(time).shape == steps().control(time).shape == shape


def test_a_control_takes_the_later_value_at_its_jump():
    assert steps().control([1 - 1e-12, 1]).ravel().tolist() == [1, 2]


def test_the_ends_hold_before_and_after():
    assert steps().state([-5, 1e300]).ravel().tolist() == [0, 3]
    assert steps().control([-5, 1e300]).ravel().tolist() == [1, 2]


def test_a_trajectory_of_no_duration_has_its_one_state():
    rest = Trajectory([0, 0, 0], np.full((2, 4, 1), 7), np.zeros((2, 1, 1)))
    assert rest.state([-1, 0, 1]).ravel().tolist() == [7, 7, 7]


def test_a_trajectory_cannot_be_changed_through_any_array():
    points = np.array([[[0.0], [1.0]]])
    line = Trajectory([0, 1], points, points)
    points[:] = 9
    line.state(1)[:] = 9
    with pytest.raises(ValueError, match="read-only"):
        line.state_points[0] = 9
    assert line.state(1) == [1]


@pytest.mark.parametrize("time", [np.nan, np.inf, [0, np.nan], "soon", None])
def test_a_time_that_is_no_number_is_named(time):
    with pytest.raises(ValueError, match="time"):
        steps().state(time)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("breaks", [0]),
        ("breaks", [1, 2]),
        ("breaks", [0, -1]),
        ("breaks", [0, np.inf]),
        ("state_points", [[0, 1]]),
        ("state_points", np.zeros((2, 2, 1))),
        ("state_points", np.zeros((1, 0, 1))),
        ("control_points", [[[np.nan]]]),
        ("control_points", [[[1], [1, 2]]]),
    ],
)
def test_a_malformed_field_is_named(field, value):
    with pytest.raises(ValueError, match=field):
        Trajectory(**{"breaks": [0, 1], "state_points": [[[0], [1]]], "control_points": [[[1]]], field: value})
