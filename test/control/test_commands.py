"""What a base or a flight controller is told."""

from math import pi

import numpy as np
import pytest

from nmoe_planner import problems
from nmoe_planner.control.chassis import Chassis, Kinematics
from nmoe_planner.control.commands import Hover, Nose, Throttle


def chassis(problem):
    formulation = problem().formulation
    return Chassis(formulation, {each.name: each.default for each in formulation.parameters})


def test_a_base_that_lags_still_gets_its_whole_acceleration_however_unevenly_it_is_commanded():
    throttle, speed, now = Throttle(chassis(problems.rover), 0.05), 0.0, 0.0
    for seconds in [0.02, 0.07, 0.01] * 10:
        command = throttle.push(now, np.array([0, 0, 0, speed, 0]), np.array([1.5, 0]))[3]
        assert command == pytest.approx(1.5 * (now + 0.05))
        speed, now = speed + (command - speed) * seconds / 0.2, now + seconds


def test_a_command_neither_runs_away_from_a_base_that_is_held_nor_passes_a_limit():
    throttle = Throttle(chassis(problems.car), 0.05)
    for step in range(100):
        command = throttle.push(step / 20, np.zeros(5), np.array([2.0, -2.0]))
    assert command == pytest.approx([0, 0, 0, 0.4 * 2, -0.4])


def test_odometry_that_claims_a_great_speed_does_not_drag_the_command_up():
    throttle = Throttle(chassis(problems.rover), 0.05)
    throttle.push(0, np.array([0, 0, 0, 0.5, 0]), np.zeros(2))
    assert throttle.push(0.05, np.array([0, 0, 0, 99, 99]), np.array([-2.0, 0]))[3:] == pytest.approx([0.4, 0])


def test_a_drone_without_a_plan_brakes_in_a_line_and_its_setpoint_then_moves_only_if_it_is_flown_away():
    made, here = chassis(problems.drone), np.array([0, 0, 2.0])
    hover, (top_speed, stopping_time) = Hover(made), made.formulation.pace(made.values).full().ravel()
    hover.leave(0, Kinematics(here, np.array([0, top_speed, 0]), np.zeros(3), None, 0))
    for step in range(1, 200):
        setpoint = hover.keep(step / 50, here, is_recent=False)
    assert setpoint.position == pytest.approx([0, top_speed * stopping_time / 2, 2]) and setpoint.speed == 0
    assert hover.keep(5, setpoint.position + 0.2, is_recent=True).position == pytest.approx(setpoint.position)
    assert hover.keep(6, here - 1, is_recent=True).position == pytest.approx(here - 1)


def test_a_drones_nose_turns_the_short_way_to_its_course_at_a_rate_that_never_jumps():
    nose = Nose(1.0)
    assert nose.turn(0, np.zeros(3), 2.5) == (2.5, 0)
    turns = np.array([nose.turn(step / 50, np.array([0, -1.0, 0]), 2.5) for step in range(1, 500)])
    assert turns[-1, 0] == pytest.approx(-pi / 2, abs=0.01) and 0 < turns[:, 1].min() < turns[:, 1].max() == 1
    assert np.abs(np.diff(turns[:, 1], prepend=0)).max() == pytest.approx(1 / 50)
