import numpy as np
import pytest

from nmoe_planner.simulation.scenario import SCENARIOS, load_scenario

CLEAN = """robot: rover
radius: 0.25
start: [0, 0, 0]
goal: [10, -1]
limits:
  max_speed: 1.5
obstacles:
  - {center: [3, 0], radius: 0.5, velocity: [0, 0.01]}
"""


@pytest.fixture
def load(tmp_path):
    def loaded(text, encoding="utf-8"):
        (tmp_path / "own.yaml").write_bytes(text.encode(encoding))
        return load_scenario(tmp_path / "own.yaml")

    return loaded


@pytest.mark.parametrize("name", SCENARIOS)
def test_shipped_scenarios_start_clear_of_their_obstacles(name):
    scenario = load_scenario(name)
    obstacles = scenario.course.obstacles
    gaps = np.linalg.norm(obstacles.centers - scenario.course.start[: obstacles.dimension], axis=1) - obstacles.radii
    assert gaps.min() > scenario.options.body.extent


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("\n", "\r\n", "utf-8-sig"),
        ("\n", "\r\n", "utf-16"),
        ("rover", "rover  # café", "cp1252"),
        ("0.01", "1e-2", "utf-8"),
        ("[10, -1]", "[010,\N{NO-BREAK SPACE}\N{MINUS SIGN}1]", "utf-8"),
        ("robot", "---\nwalls:\nrobot", "utf-8"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(load, old, new, encoding):
    scenario = load(CLEAN.replace(old, new), encoding)
    assert scenario.course.obstacles.table.tolist() == [[3, 0, 0, 0.01, 0.5, 1]]
    assert (scenario.course.goal.tolist(), scenario.limits, scenario.options.radius) == (
        [10, -1],
        {"max_speed": 1.5},
        0.25,
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("goal", "gaol", "line 4: gaol is unknown: did you mean goal"),
        ("center", "centre", r"line 8: obstacles\[0\].centre is unknown: did you mean center"),
        ("max_speed", "max_sped", "did you mean max_speed"),
        ("rover", "Rover", "did you mean rover"),
        ("rover", "own.py:robot", "robot 'own.py:robot' is unknown"),
        ("0.25", "0,25", "line 2: radius is '0,25'"),
        ("0.25", ".nan", "line 2: radius"),
        ("1.5", "-1", "max_speed is -1"),
        ("goal: [10, -1]", "", "goal is missing"),
        ("[3, 0]", "[3, 0, 1]", "needs 2 coordinates"),
        ("[0, 0, 0]", "[0]", "start has 1 values"),
        ("limits", "radius: 1\nlimits", "line 5: 'radius' is given twice"),
        ("  max", "\tmax", "line 6 is not YAML.*tabs"),
        ("[0, 0, 0]\ngoal: [10, -1]", "&a [0, 0, 0]\ngoal: *a", "aliases"),
        pytest.param("[10, -1]", "[" * 20_000, "nesting", id="deep"),
        pytest.param("limits", "#" * 500_000 + "\nlimits", "over the limit of 500 kB", id="large"),
        ("limits", "walls: [[[0, 1], [1e7, 1]]]\nlimits", "over the limit of 400 m"),
        ("limits", "random: {kind: crossing, count: 10000}\nlimits", "10,001 discs"),
        pytest.param(CLEAN, "", "0 documents", id="empty"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, old, new, message):
    with pytest.raises(ValueError, match=f"own.yaml: .*{message}"):
        load(CLEAN.replace(old, new))
