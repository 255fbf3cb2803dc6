import pickle

import numpy as np
import pytest

from nmoe_planner import Obstacles


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[0, 0], [1, 1]], [1, -0.5]), r"radii\[1\] is -0.5.*negative"),
        (([0, 0], [1]), "centers has shape"),
        (([[0, 0, 0, 0]], [1]), "centers has shape"),
        (([[0, 0], [1]], [1, 1]), "centers"),
        (([[0, np.nan]], [1]), "centers.*NaN"),
        (([[0, 0]], [1, 2]), "radii has shape"),
        (([[0, 0]], [np.inf]), "radii.*infinity"),
        (([], [1]), "radii has shape"),
        (([[0, 0]], [1], [[0, 0, 0]]), "velocities has shape"),
        (([[0, 0]], [1], []), "velocities has shape"),
        (([[0, 0]], [1], [[np.nan, 0]]), "velocities.*NaN"),
    ],
)
def test_malformed_obstacles_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Obstacles(*arguments)


@pytest.mark.parametrize("arguments", [([], []), ([], [], []), (np.zeros((0, 2)), [], [])])
def test_there_may_be_no_obstacles(arguments):
    assert len(Obstacles(*arguments)) == 0


def test_obstacles_keep_their_own_copy_and_can_be_sent_to_a_worker():
    centers = np.array([[1.0, 2, 3]])
    obstacles = Obstacles(centers, [4], [[5, 6, 7]])
    centers[:] = 0
    with pytest.raises(ValueError, match="read-only"):
        obstacles.radii[0] = 0
    sent = pickle.loads(pickle.dumps(obstacles))
    assert [sent.centers.tolist(), sent.radii.tolist(), sent.velocities.tolist()] == [[[1, 2, 3]], [4], [[5, 6, 7]]]
