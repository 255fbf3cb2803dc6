import numpy as np
import pytest

from nmoe_planner import Trajectory, problems
from nmoe_planner.control import Tracker
from nmoe_planner.control.supervisor import Supervisor
from nmoe_planner.planning.replanner import ScheduledPlan

PROBLEM = problems.vehicle()
CRUISE = Trajectory([0, 10], [[[0, 0, 0, 1], [0, 10, 0, 1]]], [[[0, 0]]])  # along y at 1 m/s


def cruise(number, start):
    return ScheduledPlan(number, start, CRUISE, np.full(4, np.nan), {}, 0.0)


def accelerate(supervisor, now):
    supervisor.reckoning.observe(now, CRUISE.state(now), now)
    return supervisor.control(now)[1]


@pytest.fixture
def supervisor():
    return Supervisor(PROBLEM.formulation, Tracker(PROBLEM), {}, state_timeout=0.5, plan_timeout=1.0)


def test_no_control_comes_before_a_state(supervisor):
    supervisor.offer(cruise(1, 0.0), 0.0)
    assert supervisor.control(0.0) is None


def test_a_plan_that_was_given_up_is_not_resumed_but_the_next_is_followed(supervisor):
    supervisor.offer(cruise(1, 0.0), 0.0)
    assert accelerate(supervisor, 0.9) == pytest.approx(0, abs=1e-6)
    assert accelerate(supervisor, 1.1) < 0 and "silent" in supervisor.reason
    supervisor.offer(cruise(1, 0.0), 1.2)
    assert accelerate(supervisor, 1.2) < 0 and supervisor.fault
    supervisor.offer(cruise(2, 1.3), 1.3)
    accelerate(supervisor, 1.3)
    assert supervisor.following and not supervisor.fault


def test_a_plan_that_is_long_under_way_is_not_joined(supervisor):
    supervisor.offer(cruise(1, 0.0), 5.0)
    assert accelerate(supervisor, 5.0) < 0 and "5 s after its start" in supervisor.reason


def test_a_late_state_gives_the_control_that_a_fresh_one_would(supervisor):
    supervisor.offer(cruise(1, 0.0), 0.0)
    accelerate(supervisor, 0.0)
    supervisor.reckoning.observe(0.05, CRUISE.state(0.05), 0.4)
    assert supervisor.control(0.4) == pytest.approx([0, 0], abs=1e-6)
