import subprocess
import sys
from dataclasses import replace
from functools import cache
from math import tau
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmoe_planner as nmoe
from nmoe_planner import catalog
from nmoe_planner.codegen import Binding
from nmoe_planner.control.feedback import read_mechanics
from nmoe_planner.control.keeper import Keeper
from nmoe_planner.control.shaping import Shaping
from nmoe_planner.networks.energy import EnergyModel, Objective
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.ocp.fingerprint import take_fingerprint
from nmoe_planner.simulation import Plant, regulate
from nmoe_planner.simulation.regulation import draw_runs

ROOT = Path(__file__).parents[2]
HINGE, FIXTURE = f"{ROOT}/test/format1/hinge.py:hinge", ROOT / "test/format1/energy.safetensors"
SYSTEMS = {"mirror": ("mirror", 1, 1), "arm": (f"{ROOT}/examples/arm.py:arm", 3, 3), "hinge": (HINGE, 2, 2)}


@pytest.fixture(scope="module")
def mirror():
    return nmoe.EnergyPolicy.load("mirror")


@pytest.fixture(scope="module")
def starts(mirror):
    return draw_runs(mirror.problem, 96, np.random.default_rng(11))[0]


@cache
def untrained(name):
    source, width, depth = SYSTEMS[name]
    ocp, objective = catalog.load_problem(source), Objective(4.0)
    shaping = Shaping(read_mechanics(ocp, None), objective, width, depth)
    fingerprint = take_fingerprint(ocp.formulation, estimate_scales(ocp.formulation))
    model = EnergyModel(shaping.network, np.zeros(shaping.network.layout.size), objective, fingerprint)
    return nmoe.EnergyPolicy(ocp, model), Binding(shaping.constrain())


def random_policy(name, rng, size):
    policy, constrain = untrained(name)
    policy.constants[:] = constrain(rng.normal(0, size, len(policy.constants)))[0]
    return policy


@pytest.mark.parametrize("name", SYSTEMS)
@given(seed=st.integers(0, 2**32), size=st.floats(0, 5))
def test_the_shaped_energy_never_rises_whatever_the_weights_and_despite_saturation(name, seed, size):
    rng = np.random.default_rng(seed)
    policy = random_policy(name, rng, size)
    formulation, (lower, upper) = policy.formulation, policy.mechanics.control_limits
    for state, goal in zip(*draw_runs(policy.problem, 8, rng), strict=True):
        state = state * rng.uniform(0, 3)
        state[policy.mechanics.p] *= 10 ** rng.uniform(-2, 1)
        control = policy(state, goal)
        rates = formulation.dynamics(0, state, control, policy.mechanics.parameters).full().ravel()
        steps = 1e-5 * np.eye(len(state))
        powers = rates * [
            (policy.energy(state + each, goal) - policy.energy(state - each, goal)) / 2e-5 for each in steps
        ]
        assert powers.sum() <= 1e-6 * np.abs(powers).sum() + 1e-9
        assert (lower <= control).all() and (control <= upper).all()


@pytest.mark.parametrize("name", SYSTEMS)
@given(seed=st.integers(0, 2**32), size=st.floats(0, 2))
def test_at_rest_the_force_points_at_the_goal_and_vanishes_only_there(name, seed, size):
    rng = np.random.default_rng(seed)
    policy = random_policy(name, rng, size)
    mechanics, ((state,), (goal,)) = policy.mechanics, draw_runs(policy.problem, 1, rng)
    state[mechanics.p] = 0

    def force(state):
        return policy.formulation.dynamics(0, state, policy(state, goal), mechanics.parameters).full()[mechanics.p, 0]

    assert (force(state) * (goal - state)[mechanics.q] > 0).all()
    assert force(goal) == pytest.approx(0, abs=1e-12)
    assert policy.energy(state, goal) > 1e-12 > abs(policy.energy(goal, goal))


def test_the_mirror_settles_in_ten_seconds_at_any_goal(mirror, starts):
    assert regulate(mirror, starts, 10).final_norms.max() < 1e-3
    plant = Plant(mirror.problem, [5.3, -2.2, 0.1, 0.1])
    for _ in range(1000):
        plant.step(mirror(plant.state, goal=[5, -2]), 0.01)
    assert np.linalg.norm(plant.state - [5, -2, 0, 0]) < 1e-3


@pytest.mark.parametrize(("reach", "inertia"), [(3, 2.0), (1, 1.4), (1, 2.6)])
def test_the_mirror_converges_beyond_what_it_was_trained_for(mirror, starts, reach, inertia):
    assert regulate(mirror, reach * starts, 30, plant_parameters=[inertia] * 2).final_norms.max() < 1e-3


def test_a_goal_may_be_angles_a_state_or_names_and_may_be_changed_in_place(mirror):
    state, goal = [0.3, 0.1, 0, 0], np.array([0.2, 0.0])
    control = mirror(state, goal)
    assert (mirror(state, [0.2, 0, 0, 0]) == control).all() and (mirror(state, {"q1": 0.2}) == control).all()
    mirror(state, goal)
    goal[:] = state[:2]
    assert (mirror(state, goal) == 0).all()
    assert (mirror(state) == mirror(state, [0, 0])).all()


@pytest.mark.parametrize(
    ("state", "goal", "cause"),
    [
        ([0, 0, 0], None, "state has 3 values, but mirror needs 4: q1, q2, p1, p2"),
        ([0.1], None, "state has 1 values"),
        (np.zeros((4, 1)), None, "state has shape"),
        ([0, np.nan, 0, 0], None, "state holds NaN"),
        ([0, None, 0, 0], None, "state holds NaN"),
        ("0000x", None, "state must be numbers"),
        ([1e308, 0, 1e307, 0], None, "no control for the state"),
        ([0] * 4, [0, np.inf], "goal holds NaN"),
        ([0] * 4, [0, 0, 0], "goal has 3 values"),
        ([0] * 4, [0, 0, 1, 0], "p1 = 1, but must be at rest"),
        ([0] * 4, {"q3": 1}, "'q3' is unknown"),
    ],
)
def test_bad_input_is_named_and_changes_no_later_answer(mirror, state, goal, cause):
    before = mirror([0.1, 0.2, 0, 0])
    for _ in range(2):
        with pytest.raises(ValueError, match=cause):
            mirror(state, goal)
    assert (mirror([0.1, 0.2, 0, 0]) == before).all()


def test_a_file_of_the_first_format_still_gives_its_control_and_turns_the_short_way():
    policy = nmoe.EnergyPolicy.load(FIXTURE, HINGE)
    assert policy([0.2, 0.4], [0.3]) == pytest.approx([0.4509547265889258])
    assert regulate(policy, [[0, 3 + 2 * tau]], 8, [[-3]]).states[-1, 0] == pytest.approx([0, 3 * tau - 3], abs=1e-3)
    with pytest.raises(ValueError, match="goal must give angle"):
        policy([0, 0])


def test_a_model_of_the_wrong_kind_problem_or_size_is_refused(mirror, tmp_path):
    replace(mirror.model, weights=np.zeros(3)).save(tmp_path / "short")
    for load, cause in [
        (lambda: nmoe.EnergyPolicy.load(tmp_path / "short"), "do not fit"),
        (lambda: nmoe.EnergyPolicy.load(FIXTURE, "mirror"), "another problem"),
        (lambda: nmoe.EnergyPolicy.load("vehicle"), r"shipped model \(mirror\)"),
        (lambda: nmoe.EnergyPolicy.load(catalog.model_path("vehicle")), "needs an energy policy"),
        (lambda: nmoe.Planner.load("mirror"), "use EnergyPolicy.load"),
    ]:
        with pytest.raises(ValueError, match=cause):
            load()


def test_a_policy_runs_without_torch(mirror):
    script = (
        "import sys, nmoe_planner as n; n.EnergyPolicy.load('mirror')([0.1, 0, 0, 0]); exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_keeper_holds_until_it_has_a_goal_and_stops_when_states_cease(mirror):
    keeper, plant = Keeper(mirror, state_timeout=0.5), Plant(mirror.problem, [0.3, 0.2, 0.05, 0])

    def run(seconds, heard=True):
        for _ in range(seconds * 20):
            if heard:
                keeper.reckoning.observe(plant.time, plant.state, plant.time)
            plant.step(keeper.control(plant.time), 0.05)
        return plant.state

    assert keeper.control(0) is None
    assert run(12) == pytest.approx([0.3, 0.2, 0, 0], abs=1e-3)
    with pytest.raises(ValueError, match="cannot change inertia1"):
        keeper.set_goal(None, {"inertia1": 3})
    keeper.set_goal([-0.2, 0.2], {"inertia1": 2})
    stopped = run(12, heard=False)
    assert 0.25 < stopped[0] < 0.3 and stopped[1:] == pytest.approx([0.2, 0, 0], abs=1e-3)
    assert keeper.fault and "no state" in keeper.reason
    assert run(15) == pytest.approx([-0.2, 0.2, 0, 0], abs=1e-3)
