import json

import casadi as ca
import pytest

from nmoe_planner import Problem
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.ocp.fingerprint import check_fingerprint, take_fingerprint


def crane(name="crane", speed="v", drag=0.1, weight=1.0, force=2.0, wall=3.0, duration=None, wraps=False, terms=sum):
    ocp = Problem(name, duration=duration)
    x, v = ocp.state("x", start=(-1, 1), goal=0, wraps=wraps), ocp.state(speed, start=0)
    u = ocp.control("u", limits=(-force, force))
    ocp.dynamics(x=v, **{speed: terms([u / ocp.parameter("mass", range=(1, 2)), -drag * v, ca.sin(x)])})
    ocp.subject_to(ca.sqrt(x) <= wall)  # undefined at some of the probes
    ocp.minimize(ocp.duration + weight * ocp.integral(u**2))
    return ocp.formulation


@pytest.fixture(scope="module")
def stored():
    return json.loads(json.dumps(take_fingerprint(crane(), estimate_scales(crane()))))


@pytest.mark.parametrize("change", [{}, {"name": "renamed"}, {"terms": lambda terms: sum(reversed(terms))}])
def test_the_same_mathematics_is_recognised_however_it_is_written(stored, change):
    check_fingerprint(crane(**change), stored, "the model")


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"speed": "w"}, "states"),
        ({"drag": 0.1001}, "dynamics"),
        ({"weight": 1.001}, "costs"),
        ({"force": 2.001}, "limits"),
        ({"wall": 3.001}, "constraints"),
        ({"duration": 2}, "fixed seconds"),
        ({"duration": (1, 2)}, "constraints"),
        ({"wraps": True}, "wrapping"),
    ],
)
def test_a_changed_problem_is_refused_with_the_part_that_changed(stored, change, part):
    with pytest.raises(ValueError, match=f"the model was made for another problem.*{part}"):
        check_fingerprint(crane(**change), stored, "the model")
