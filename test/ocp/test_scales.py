import numpy as np
import pytest

from nmoe_planner import Problem
from nmoe_planner.ocp.balancing import estimate_scales


@pytest.mark.parametrize(("metres", "seconds"), [(1, 1), (1e3, 1), (1e-3, 60)])
def test_undeclared_scales_are_estimated_within_a_factor_of_twenty(metres, seconds):
    ocp = Problem("least_effort", duration=seconds)
    ocp.state("x", start=metres, goal=0)
    v, u = ocp.state("v", start=0, goal=0), ocp.control("u")
    ocp.dynamics(x=v, v=u)
    ocp.minimize(ocp.integral(u**2))
    half_ranges = metres * np.array([0.5, 0.75 / seconds, 6 / seconds**2])  # of the optimal cubic
    assert np.log(estimate_scales(ocp.formulation).spread / half_ranges) == pytest.approx([0] * 3, abs=np.log(20))
