from types import SimpleNamespace

import numpy as np
import pytest

from nmoe_planner import Obstacles, Tracker, problems
from nmoe_planner.planning.horizon import Horizon
from nmoe_planner.planning.replanner import Replanner
from nmoe_planner.simulation import Disturbances
from nmoe_planner.simulation.fields import GAP, Field, draw_field
from nmoe_planner.simulation.journeys import PERIOD, travel


@pytest.fixture(scope="module")
def cross(planners):
    planner = planners("point_mass")
    tracker = Tracker(planner.problem, period=PERIOD)
    return lambda field, **options: travel(planner, tracker, field, **options)


@pytest.fixture
def receding(planners):
    clock = SimpleNamespace(now=0.0)
    replanner = Replanner(planners("point_mass"), lambda: clock.now, horizon=Horizon(4, period=1), optimal=False)
    replanner.set_goal([30, 40])
    return replanner, clock


def drawn(discs):
    return draw_field(problems.point_mass(), discs, np.random.default_rng(discs))


def test_a_fields_discs_leave_room_between_them():
    discs = drawn(30).obstacles
    gaps = np.linalg.norm(discs.centers - discs.centers[:, None], axis=2) - discs.radii - discs.radii[:, None]
    assert len(discs) == 30 and gaps[~np.eye(30, dtype=bool)].min() >= GAP


@pytest.mark.parametrize(("discs", "flaws"), [(5, ()), (30, ()), (12, (0.003, 0.02, 0.95))])
def test_the_robot_crosses_a_field_that_it_sees_only_in_part_and_touches_nothing(cross, discs, flaws):
    field = drawn(discs)
    journey, all_discs = cross(field, disturbances=Disturbances(*flaws)), field.obstacles
    nearest = (np.linalg.norm(journey.positions[:, None] - all_discs.centers, axis=2) - all_discs.radii).min()
    assert journey.arrived and np.linalg.norm(journey.positions[-1]) < 0.1
    assert nearest >= journey.clearance > 0
    assert len(journey.plans[0][1].obstacles) < discs


def test_a_blind_robot_touches_and_the_journey_says_so(cross):
    field = Field(np.array([-3.0, 0]), {"x": 0.0, "y": 0.0}, Obstacles([[-1.5, 0]], [0.5]))
    assert cross(field, sight=0).clearance < 0


def test_the_local_goal_lies_a_fixed_distance_towards_the_real_one_and_recedes_each_period(receding):
    replanner, clock = receding
    replanner.step(0.0, np.zeros(2))
    assert replanner.plan.goal == pytest.approx([2.4, 3.2])
    assert not replanner.is_due(0.9) and replanner.is_due(1.0) and not replanner.arrived(100)
    clock.now = 1.0
    replanner.step(1.0, np.array([29.0, 40]))
    assert replanner.plan.goal.tolist() == [30, 40] and not replanner.is_due(100) and replanner.arrived(100)


def test_a_local_goal_in_a_disc_moves_on_past_it_and_a_robot_inside_the_margin_drives_out(receding):
    replanner, _ = receding
    replanner.set_obstacles(Obstacles([[2.4, 3.2], [0, -1.01]], [1, 1]), stamp=0.0)
    replanner.step(0.0, np.zeros(2))
    assert 5.05 < np.linalg.norm(replanner.plan.goal) < 5.5


def test_a_routine_refusal_keeps_the_plan_but_one_after_news_withdraws_it(receding):
    replanner, clock = receding
    replanner.set_obstacles(Obstacles([[9, 0]], [1]), stamp=0.0)
    replanner.step(0.0, np.zeros(2))
    clock.now = 1.0
    assert not replanner.step(1.0, np.array([9.0, 0])).ok and replanner.plan.id == 1
    replanner.set_obstacles(Obstacles([[0, 0]], [1]), stamp=1.0)
    assert not replanner.step(1.0, np.zeros(2)).ok and replanner.plan is None


def test_a_horizon_needs_a_pose_and_a_distance(planners):
    with pytest.raises(ValueError, match="needs a pose"):
        Replanner(planners("brachistochrone"), float, horizon=Horizon())
    with pytest.raises(ValueError, match="distance"):
        Horizon(0)
