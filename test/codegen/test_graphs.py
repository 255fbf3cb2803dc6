import casadi as ca
import numpy as np
import pytest

from nmoe_planner.codegen import Binding, Layout, kernel, repeat, when

COUNT, STOP = ca.SX.sym("count"), ca.SX.sym("stop")
STEP = kernel("step", [COUNT, STOP], [COUNT + 1, STOP])


def test_a_layout_joins_what_it_splits_even_with_an_empty_part():
    layout = Layout(first=2, none=0, last=3)
    parts = layout.split(ca.DM(range(5)))
    assert parts["last"].elements() == list(range(5))[layout["last"]] == [2, 3, 4]
    assert layout.join(**dict(reversed(parts.items()))).elements() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("condition", "count"), [(1, 6), (0, 5)])
def test_a_branch_runs_its_function_or_passes_its_arguments_on(condition, count):
    flag = ca.MX.sym("flag")
    assert ca.Function("f", [flag], when(flag, STEP, [ca.MX(5), ca.MX(0)])[:1])(condition) == count


def test_a_loop_stops_at_the_first_finished_pass():
    loop = repeat(STEP, lambda count, stop: count < stop, limit=50)
    assert [float(loop(0, stop)[0]) for stop in range(1, 51)] == list(range(1, 51))


def test_a_loop_that_never_finishes_ends_soon_after_its_limit():
    assert 50 <= float(repeat(STEP, lambda count, stop: count < stop, limit=50)(0, np.inf)[0]) < 200


def test_a_binding_keeps_omitted_inputs_and_leaves_earlier_outputs_alone():
    binding = Binding(STEP)
    first, second = binding(1, 7), binding(10)
    assert np.ravel([first, second]).tolist() == [2, 7, 11, 7]
