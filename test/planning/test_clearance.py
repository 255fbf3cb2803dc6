import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmoe_planner import Obstacles, Trajectory, problems
from nmoe_planner.codegen import Binding
from nmoe_planner.ocp.body import Body, disc_centers, flat_offsets
from nmoe_planner.planning.clearance import NEAR, Clearance, Keep, sweeper
from nmoe_planner.trajectory.bernstein import hermite_points

BODY, SECONDS = Body.covering([[0.45, 0.25], [-0.45, 0.25], [-0.45, -0.25], [0.45, -0.25]]), 3.0
SWEEP = Binding(sweeper(disc_centers(problems.rover().formulation, BODY), 3))


def wander(rng, segments):
    """A smooth random curve of a rover's states, and its sweep."""
    breaks, (sizes, rates) = np.linspace(0, SECONDS, segments + 1), rng.normal(size=(2, 5, 1))
    values, slopes = (sizes * np.sin(rates * breaks)).T, (sizes * rates * np.cos(rates * breaks)).T
    points = [
        hermite_points(*values[k : k + 2], slopes[k : k + 2], SECONDS / segments).full().T for k in range(segments)
    ]
    rows = [SWEEP(breaks[k : k + 2], own.ravel(), 1, flat_offsets(BODY))[0] for k, own in enumerate(points)]
    sweep = np.reshape(rows, (segments, BODY.discs, -1)).transpose(1, 0, 2)
    return Trajectory(breaks, points, np.zeros((segments, 1, 2))), sweep


def sampled(trajectory, obstacles, since=0.0):
    times = np.linspace(since, SECONDS, 400)
    x, y, yaw = trajectory.state(times).T[:3]
    discs = (x + 1j * y)[:, None] + np.exp(1j * yaw)[:, None] * (BODY.offsets @ [1, 1j])
    centers = (obstacles.centers + obstacles.velocities * (times - since)[:, None, None]) @ [1, 1j]
    return np.abs(discs[..., None] - centers[:, None]).min(axis=(0, 1)) - obstacles.radii - BODY.radius


@given(st.integers(0, 2**32), st.sampled_from([16, 24]), st.sampled_from([1, 40, 300]))
def test_the_bound_never_exceeds_the_true_clearance_and_is_close_to_it(seed, segments, count):
    rng = np.random.default_rng(seed)
    (trajectory, sweep), (centers, velocities) = wander(rng, segments), rng.normal(size=(2, count, 2))
    obstacles = Obstacles(3 * centers, rng.uniform(0, 0.5, count), velocities * rng.integers(2, size=(count, 1)))
    bounds, true = Clearance(2)(sweep, obstacles.table, Keep(BODY.radius, 0, 0))[0], sampled(trajectory, obstacles)
    assert (bounds <= true + 1e-9).all()
    assert (bounds >= np.minimum(true - 0.2, NEAR)).all()


@given(st.integers(0, 2**32))
def test_what_is_left_of_a_plan_is_clear_only_if_it_truly_is(seed):
    rng = np.random.default_rng(seed)
    (trajectory, sweep), since = wander(rng, 16), rng.uniform(0, SECONDS)
    obstacle = Obstacles(trajectory.state(rng.uniform(0, SECONDS, 1))[:, :2] + rng.normal(size=2), [0.2], [[0.3, 0]])
    clear, (true,) = (
        Clearance(2).keeps(sweep, since, obstacle.table, Keep(BODY.radius, 0, 0)),
        sampled(trajectory, obstacle, since),
    )
    assert true >= 0 if clear else true < 0.2


@given(st.lists(st.tuples(st.floats(-2, 2), st.floats(-2, 2)), min_size=3, max_size=8))
def test_the_discs_cover_every_edge_of_a_footprint(corners):
    corners = np.array([*corners, (0.1, 0), (0, 0.1)])
    body, edges = Body.covering(corners), np.linspace(corners, np.roll(corners, 1, axis=0), 20).reshape(-1, 1, 2)
    assert np.linalg.norm(edges - body.offsets, axis=2).min(axis=1).max() <= body.radius + 1e-9


def test_a_planner_clears_ten_thousand_obstacles_and_bends_round_the_one_in_its_way(point_mass, replay):
    rng = np.random.default_rng(0)
    centers = np.vstack([rng.uniform([-9, 1], [9, 9], (9998, 2)), [[-0.8, 0.1], [0.8, -0.1]]])
    plan = point_mass.plan(start=[-2, 0], goal=[2, 0], obstacles=Obstacles(centers, np.full(10_000, 0.3)))
    path = plan.trajectory.state(np.linspace(0, plan.duration, 200))
    assert np.linalg.norm(path[:, None] - centers, axis=2).min() == pytest.approx(0.3, abs=0.01)
    assert plan.certificate.ok and len(plan.certificate.checks) < 200
