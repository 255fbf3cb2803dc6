import numpy as np


def test_a_point_mass_crosses_a_field_whose_discs_appear_as_it_comes_near(graph):
    graph.start(
        "point_mass", planner={"horizon": 4.0, "optimal": False}, simulator={"discs": 3, "sight": 3.0, "seed": 1}
    )
    graph.until(lambda: graph.says("controller", "at the end of plan") and np.linalg.norm(graph.state) < 0.05)
    path, sightings = np.array([state.values for state in graph.heard["state"]]), graph.heard["obstacles"]
    assert graph.plan.id > 5 and len({len(seen.radii) for seen in sightings}) > 1
    for seen in sightings:
        assert (np.linalg.norm(path[:, None] - np.reshape(seen.centers, (-1, 2)), axis=2) > seen.radii).all()
