import casadi as ca
import numpy as np
import pytest

from nmoe_planner import Problem, problems
from nmoe_planner.ocp.mechanics import Mechanics


def cart(rates=lambda ocp, q, p, u: (p, u), limits=None, start=(-1, 1)):
    ocp = Problem("cart")
    q, p, u = ocp.state("q", start=start, goal=0), ocp.state("p", goal=0), ocp.control("u", limits=limits)
    ocp.dynamics(**dict(zip("qp", rates(ocp, q, p, u), strict=True)))
    ocp.minimize(ocp.integral(u**2))
    ocp.mechanical(q=q, p=p)
    return Mechanics(ocp.formulation, np.zeros(0))


def test_inertia_load_and_spare_force_are_read_off_the_dynamics():
    hoist = cart(lambda ocp, q, p, u: (p / 4, 2 * u - 3), limits=(-1, 5))
    assert hoist.inertia == pytest.approx([4])
    assert float(hoist.motion([0.3, 2])[1]) == pytest.approx(2**2 / (2 * 4))
    assert float(hoist.supply([0.3, 2], 1)) == pytest.approx((3 + 1) / 2)
    assert hoist.spare_force() == pytest.approx([2 * (1.5 + 1)])
    assert cart().spare_force() == [np.inf]


def test_coupled_motors_can_supply_every_spare_force_at_once():
    ocp = Problem("belt")
    q, p = ocp.state("q", 2, start=[(-1, 1)] * 2), ocp.state("p", 2)
    u, belt = ocp.control("u", 2, limits=(-1, 1)), np.array([[1, 1], [1, -1]])
    ocp.dynamics(q=p, p=ca.DM(belt) @ u)
    ocp.minimize(ocp.integral(ca.sumsqr(u)))
    ocp.mechanical(q=q, p=p)
    assert Mechanics(ocp.formulation, np.zeros(0)).spare_force() == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("rates", "cause"),
    [
        (lambda ocp, q, p, u: (p, u + ocp.time), "depend on time"),
        (lambda ocp, q, p, u: (p + u, u), "acts on a coordinate"),
        (lambda ocp, q, p, u: (p, u**3), r"B\(q\) u"),
        (lambda ocp, q, p, u: (p, -q), "do not reach"),
        (lambda ocp, q, p, u: (p, q * u), "in some poses"),
        (lambda ocp, q, p, u: (-p, u), "positive inertia"),
        (lambda ocp, q, p, u: (p + p**3, u), "positive inertia"),
        (lambda ocp, q, p, u: (p, u + 0.01 * p), "gains energy"),
        (lambda ocp, q, p, u: (p, u + ca.sqrt(q)), "undefined"),
    ],
)
def test_a_system_for_which_the_energy_argument_fails_is_refused(rates, cause):
    with pytest.raises(ValueError, match=cause):
        cart(rates)


def test_a_motor_that_cannot_hold_the_load_is_named():
    with pytest.raises(ValueError, match="u is too weak"):
        cart(lambda ocp, q, p, u: (p, u - ca.sin(q)), limits=(-0.9, 0.9)).spare_force()


def test_mistakes_in_the_declaration_are_named():
    with pytest.raises(ValueError, match="not declared mechanical"):
        Mechanics(problems.pendulum().formulation, np.zeros(0))
    with pytest.raises(ValueError, match="q needs a range"):
        cart(start=0)
    ocp = Problem("any")
    q, p = ocp.state("q"), ocp.state("p")
    for wrong in (q, 2 * p, [p, q], ca.SX.sym("p")):
        with pytest.raises(ValueError, match="equally many states"):
            ocp.mechanical(q=q, p=wrong)
