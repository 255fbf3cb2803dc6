import inspect
from math import inf, nan, sin
from types import SimpleNamespace

import casadi as ca
import numpy as np
import pytest

from nmoe_planner import Planner, Problem

STRANGER = ca.SX.sym("stranger")
A, B = ca.SX.sym("a", 2), ca.SX.sym("b")


@pytest.fixture
def cart():
    """A problem, half declared, and its symbols."""
    ocp = Problem("cart")
    x, v = ocp.state("x", start=(-1, 1), goal=0), ocp.state("v", start=0, goal=0)
    return SimpleNamespace(ocp=ocp, x=x, v=v, u=ocp.control("u"))


def finished(cart):
    cart.ocp.dynamics(x=cart.v, v=cart.u)
    cart.ocp.minimize(cart.ocp.duration)
    return cart.ocp.formulation


MISTAKES = {
    "empty start": (lambda c: c.ocp.state("w", start=(2, 1)), "start of w.*empty"),
    "empty goal": (lambda c: c.ocp.state("w", goal=(2, 1)), "goal of w.*empty"),
    "empty parameter range": (lambda c: c.ocp.parameter("m", range=(2, 1)), "range of m.*empty"),
    "empty limits": (lambda c: c.ocp.control("w", limits=(1, -1)), "limits of w"),
    "NaN limit": (lambda c: c.ocp.control("w", limits=(nan, 1)), "limits of w"),
    "one limit": (lambda c: c.ocp.control("w", limits=1), "limits of w.*pair"),
    "limit of text": (lambda c: c.ocp.control("w", limits=("low", 1)), "limits of w"),
    "limit of a state": (lambda c: c.ocp.control("w", limits=(0, c.x)), "limits of w cannot use x"),
    "too few limits": (lambda c: c.ocp.control("w", 3, limits=([0, 0], 1)), "limits of w"),
    "NaN start": (lambda c: c.ocp.state("w", start=nan), "start of w"),
    "infinite range": (lambda c: c.ocp.state("w", start=(0, inf)), "start of w"),
    "symbolic start": (lambda c: c.ocp.state("w", start=c.x), "start of w"),
    "start outside limits": (lambda c: c.ocp.state("w", start=2, limits=(0, 1)), "start of w.*outside"),
    "goal outside limits": (lambda c: c.ocp.state("w", goal=-1, limits=(0, None)), "goal of w.*outside"),
    "pair for a pair": (lambda c: c.ocp.state("w", 2, start=(1, 2)), "start of w is ambiguous"),
    "short vector": (lambda c: c.ocp.state("w", 3, goal=[1, 2]), "goal of w has 2"),
    "range in the place of size": (lambda c: c.ocp.state("w", (0, 1)), "size of w"),
    "huge vector": (lambda c: c.ocp.state("w", 10**9), "size of w"),
    "name twice": (lambda c: c.ocp.control("x"), "x is declared twice"),
    "name with a space": (lambda c: c.ocp.state("turn rate"), "turn rate"),
    "keyword as a name": (lambda c: c.ocp.state("lambda"), "lambda"),
    "negative scale": (lambda c: c.ocp.state("w", scale=-1), "scale of w"),
    "whole range in reserve": (lambda c: c.ocp.control("w", limits=(0, 1), reserve=1), "reserve of w"),
    "reserve of no range": (lambda c: c.ocp.control("w", limits=(0, None), reserve=0.1), "reserve of w"),
    "reserve of half a range": (
        lambda c: c.ocp.control("w", limits=(None, c.ocp.parameter("m", default=1)), reserve=0.1),
        "reserve of w",
    ),
    "parameter of no value": (lambda c: c.ocp.parameter("m"), "parameter m needs"),
    "range as a default": (lambda c: c.ocp.parameter("m", default=(1, 2)), "default of m"),
    "dynamics of an unknown": (lambda c: c.ocp.dynamics(speed=c.u), "speed.*x, v"),
    "dynamics of a control": (lambda c: c.ocp.dynamics(u=c.x), "names u"),
    "dynamics of a stranger": (lambda c: c.ocp.dynamics(x=STRANGER), "dynamics of x cannot use stranger"),
    "dynamics in MX": (lambda c: c.ocp.dynamics(x=ca.MX.sym("m")), "dynamics of x"),
    "dynamics too long": (lambda c: c.ocp.dynamics(x=[c.v, c.u]), "dynamics of x has 2"),
    "dynamics with the sine of math": (lambda c: c.ocp.dynamics(v=c.u - sin(c.x)), "dynamics of v.*NaN"),
    "cost with NaN": (lambda c: c.ocp.integral(c.u * nan), "integral.*NaN"),
    "constraint with NaN": (lambda c: c.ocp.subject_to(c.x + nan <= 1), "NaN"),
    "Python function as dynamics": (lambda c: c.ocp.dynamics(lambda x, u: u), "casadi.Function"),
    "function of other sizes": (lambda c: c.ocp.dynamics(ca.Function("f", [A, B], [B])), "maps sizes"),
    "cost of a bare state": (lambda c: c.ocp.minimize(c.x**2), "minimize cannot use x.*integral"),
    "vector cost": (lambda c: c.ocp.integral([c.x, c.v]), "integral needs one value"),
    "squared integral": (lambda c: c.ocp.minimize(c.ocp.integral(c.u) ** 2), "weighted sum"),
    "control at the end": (lambda c: c.ocp.at_end(c.u), "at_end cannot use u"),
    "no comparison": (lambda c: c.ocp.subject_to(c.x + 1), "comparison"),
    "inequation": (lambda c: c.ocp.subject_to(c.x != 1), "comparison"),
    "either or": (lambda c: c.ocp.subject_to(ca.logic_or(c.x < 0, c.v < 0)), "comparison"),
    "equality at all times": (lambda c: c.ocp.subject_to(c.x == c.v, name="rail"), "rail.*equality"),
    "limit on an integral": (lambda c: c.ocp.subject_to(c.ocp.integral(c.u) <= 1, name="fuel"), "fuel.*integral"),
    "constraint on a stranger": (lambda c: c.ocp.subject_to(STRANGER <= 1), "cannot use stranger"),
    "floor": (lambda c: c.ocp.subject_to(ca.floor(c.x) <= 1, name="stairs"), "stairs.*floor.*certified"),
    "sign": (lambda c: c.ocp.subject_to(ca.sign(c.v) * c.u <= 1), "sign.*certified"),
    "remainder": (lambda c: c.ocp.subject_to(ca.fmod(c.ocp.time, 2) <= c.x), "fmod.*certified"),
    "branch": (lambda c: c.ocp.subject_to(ca.if_else(c.x < 0, c.v, c.u) <= 1), "cannot be certified"),
    "position on a line": (lambda c: c.ocp.pose([c.x]), "position has 1"),
    "position of a control": (lambda c: c.ocp.pose([c.x, c.u]), "pose cannot use u"),
    "avoiding with no pose": (lambda c: c.ocp.avoid(1), "pose"),
    "too many slots": (lambda c: (c.ocp.pose([c.x, c.v]), c.ocp.avoid(1000)), "obstacles"),
    "avoiding twice": (lambda c: (c.ocp.pose([c.x, c.v]), c.ocp.avoid(1), c.ocp.avoid(2)), "avoid.*once"),
    "another pose after avoiding": (
        lambda c: (c.ocp.pose([c.x, c.v]), c.ocp.avoid(1), c.ocp.pose([c.x, c.v, 0])),
        "position.*avoid",
    ),
    "curved symmetry": (lambda c: c.ocp.symmetry(x=c.x**2), "symmetry of x.*linear"),
    "branching symmetry": (lambda c: c.ocp.symmetry(x=ca.if_else(c.x < 0, -1, 1) * c.x), "symmetry of x.*linear"),
    "sampler that is no function": (lambda c: c.ocp.sampler({"start": 0}), "sampler"),
    "ragged outline": (lambda c: c.ocp.outline([[0, 0], [c.x, 0, 0]]), "outline"),
    "flat outline": (lambda c: c.ocp.outline([0, c.x]), "outline"),
    "guess of an unknown": (lambda c: c.ocp.guess(speed=1), "guess names speed"),
    "guess in terms of a state": (lambda c: c.ocp.guess(u=-c.x), "guess of u cannot use x"),
    "negative guessed duration": (lambda c: c.ocp.guess(duration=-1), "duration"),
    "no drift": (lambda c: Problem("p", drift=0), "drift"),
    "no name": (lambda c: Problem(" "), "name"),
    "one knot": (lambda c: Problem("p", knots=1), "knots"),
    "a million knots": (lambda c: Problem("p", knots=10**6), "knots"),
    "no duration": (lambda c: Problem("p", duration=0), "duration"),
    "empty durations": (lambda c: Problem("p", duration=(2, 1)), "duration.*empty"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named_where_it_is_declared(cart, mistake):
    declare, cause = MISTAKES[mistake]
    with pytest.raises(ValueError, match=cause):
        declare(cart)


@pytest.mark.parametrize("name", [name for name in inspect.signature(Planner.plan).parameters if name != "named"])
def test_a_parameter_cannot_be_named_like_an_argument_of_plan(cart, name):
    with pytest.raises(ValueError, match=f"{name}.*argument of plan"):
        cart.ocp.parameter(name, default=1)


def test_what_is_missing_is_named_when_the_problem_is_used(cart):
    cart.ocp.dynamics(x=cart.v)
    with pytest.raises(ValueError, match="no dynamics for v"):
        Planner(cart.ocp)
    cart.ocp.dynamics(v=cart.u)
    with pytest.raises(ValueError, match="no cost"):
        Planner(cart.ocp)
    with pytest.raises(ValueError, match="one state and one control"):
        Planner(Problem("blank"))


def test_a_refused_declaration_leaves_no_trace(cart):
    with pytest.raises(ValueError, match="outside"):
        cart.ocp.state("w", 2, start=[0, 5], limits=(0, 1))
    with pytest.raises(ValueError, match="floor"):
        cart.ocp.subject_to(cart.x <= 1, ca.floor(cart.v) <= 1)
    formulation = finished(cart)
    assert (formulation.state_names, formulation.path.names) == (("x", "v"), ())


def test_a_later_declaration_changes_the_problem_but_not_an_earlier_formulation(cart):
    before = finished(cart)
    cart.ocp.subject_to(cart.x <= 1, name="wall")
    assert (before.path.names, cart.ocp.formulation.path.names) == ((), ("wall",))


@pytest.mark.parametrize("kind", [ca.SX, ca.MX])
def test_dynamics_may_be_a_function_of_time_state_control_and_parameters(cart, kind):
    cart.ocp.parameter("mass", range=(1, 2))
    t, x, u, p = kind.sym("t"), kind.sym("x", 2), kind.sym("u"), kind.sym("p")
    cart.ocp.dynamics(ca.Function("f", [t, x, u, p], [ca.vertcat(x[1], u / p + t)]))
    cart.ocp.minimize(cart.ocp.duration)
    assert cart.ocp.formulation.dynamics(10, [1, 2], 3, 4).elements() == [2, 10.75]


def test_the_cost_splits_into_its_integrand_and_its_end_value(cart):
    ocp = cart.ocp
    finished(cart)
    ocp.minimize(2 * ocp.integral(cart.u**2) - ocp.integral(ocp.time) / ocp.duration + ocp.at_end(cart.x * ocp.time))
    constants = [4, 0, 0, 0, 0]
    assert ocp.formulation.running_cost(1, [0, 0], 3, constants) == 2 * 9 - 1 / 4
    assert ocp.formulation.end_cost([5, 0], constants) == 5 * 4


def test_each_way_of_writing_a_comparison_keeps_its_direction(cart):
    x, v = cart.x, cart.v
    cart.ocp.subject_to(x <= 5, x >= -1, 7 > v, ca.logic_and(v > 0, x < v), ca.vertcat(x, v) <= np.array([10, 20]))  # noqa: SIM300
    assert finished(cart).path.function(0, [1, 3], 0, 0).elements() == [4, 2, 4, 3, 2, 9, 17]


def test_a_reserve_narrows_the_plans_limits_but_not_the_actuators(cart):
    cart.ocp.control("thrust", limits=(0, 10), reserve=0.2)
    formulation = finished(cart)
    assert formulation.path.function(0, 0, [0, 4], 0).elements() == [4 - 1, 9 - 4]
    assert [side.elements()[1] for side in formulation.control_limits([])] == [0, 10]
