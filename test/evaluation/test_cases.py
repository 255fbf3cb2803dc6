import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmoe_planner import Obstacles, Problem, catalog
from nmoe_planner.cli.plan_files import plans_as_csv
from nmoe_planner.datasets.sampling import RequestSource
from nmoe_planner.evaluation import Case, draw_cases, read_cases, spreadsheet, write_cases

VEHICLE = catalog.load_problem("vehicle")
CLEAN = "x,y,theta,v,best_cost\n-7.5,0.25,0.6,-2,43.5\n1,2,3,0,\n"
EXPECTED = [Case({"start": [-7.5, 0.25, 0.6, -2]}, 43.5), Case({"start": [1, 2, 3, 0]})]


def point(*names):
    ocp = Problem("point")
    states = [ocp.state(name, start=(-1, 1), goal=0) for name in names]
    gain = ocp.parameter("gain", range=(1, 2))
    ocp.dynamics(**{name: gain * ocp.control(f"u{index}") for index, name in enumerate(names)})
    ocp.minimize(ocp.duration)
    ocp.pose(position=states)
    return ocp


@pytest.fixture
def read(tmp_path):
    def read(content, problem=VEHICLE):
        path = tmp_path / "cases.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_cases(path, problem)

    return read


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons and points": CLEAN.replace(",", ";"),
    "quoted decimal commas": 'x,y,theta,v,best_cost\n"-7,5","0,25","0,6",-2,"43,5"\n1,2,3,0,\n',
    "byte-order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "title in a Windows code page": f"sep=,\nEssais d'été; x\n,,,,\n{CLEAN}".encode("cp1252"),
    "letter case": CLEAN.upper().replace("_", " ").replace(",", ", "),
    "column order": "best_cost,v,theta,y,x\n43.5,-2,0.6,0.25,−7.5\n,0,3,2,1",
    "empty rows and comments": CLEAN.replace("\n", "\n\n,,,,\n# a remark\n"),
    "other columns": ",x,y,theta,v,best_cost,Remarks,#run\n0,-7.5,.25,6E-1,-2,43.5,far,7\n1,1,2,3,0,,,8\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, form):
    assert read(SAVED[form]) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (b"PK\3\4\0\0\1\0", "not a text file"),
        ("x,y,theta,v\n", "no rows below the header on line 1"),
        ("1,2,3,4\n", "no row names a column"),
        ("Trial\nx,y,thetta,v\n1,2,3,4", "line 2 .* 'thetta'; did you mean theta"),
        ("x,y,theta,v,mass\n1,2,3,4,5", "unknown column 'mass'; the columns are x, y"),
        ("x,y,theta,v,X\n1,2,3,4,5", "x twice"),
        ("x,y,theta\n1,2,3", "line 2: start must give v"),
        ("x,y,theta,v\n\n1,,3,4", "line 3: y is empty"),
        ("x,y,theta,v\n1,2,3,4\n#DIV/0!,2,3,4", "line 3 has '#DIV/0!' for x"),
        ("x,y,theta,v\n1,nan,3,4", "line 2 has 'nan' for y"),
        ("x,y,theta,v\n1,1e999,3,4", "line 2 has '1e999' for y"),
        ("x,y,theta,v\n1,5,2,3,4", "line 2 .* decimal commas need semicolons"),
        ("x;y;theta;v\n1.234;2;3;4", "line 2 has '1.234' for x, which may be thousands"),
        ("x;y;theta;v\n1,5;2;3;4\n1.234;2;3;4", "line 3 .* one decimal mark"),
        ("x,y,theta,v,o0_x,o0_y,o0_r\n1,2,3,4", "line 2 ends before the column o0_x"),
        ("x,y,theta,v,o0_x,o0_y,o0_r\n1,2,3,4,5,6,", "line 2: obstacle o0 lacks o0_r"),
        ("x,y,theta,v,o3_x,o3_y,o3_r\n1,2,3,4,5,6,-1", "line 2: o3_r is -1"),
        ("x,y,theta,v\n" + "1," * 3000, "line 2 is over the limit"),
    ],
    ids=range(19),
)
def test_a_faulty_file_is_refused_with_the_line_and_the_cause(read, content, cause):
    with pytest.raises(ValueError, match=f"cases.csv: .*{cause}"):
        read(content)


@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 1), ("MAX_BYTES", 20)])
def test_a_file_over_a_limit_is_refused(read, monkeypatch, limit, value):
    monkeypatch.setattr(spreadsheet, limit, value)
    with pytest.raises(ValueError, match="over the limit"):
        read(CLEAN)


def test_goals_parameters_and_moving_obstacles_have_columns(read):
    text = "a,b,goal_b,gain,o0_x,o0_y,o0_r,o0_vy\n1,2,3,1.5,4,5,6,7\n1,2,,2,,,,\n"
    first, second = (case.request for case in read(text, point("a", "b")))
    assert (first["start"], first["goal"], first["parameters"]) == ([1, 2], {"b": 3}, {"gain": 1.5})
    obstacles = first["obstacles"]
    assert (obstacles.centers.tolist(), obstacles.radii, obstacles.velocities.tolist()) == ([[4, 5]], 6, [[0, 7]])
    assert second == {"start": [1, 2], "parameters": {"gain": 2}}


def test_a_state_named_like_another_column_keeps_its_name_and_means_only_itself(read):
    problem = point("a", "goal_a")
    assert read("a,goal_a,gain\n1,2,1", problem)[0].request == {"start": [1, 2], "parameters": {"gain": 1}}
    assert read("a,goal_a,goal_a_,gain\n1,2,3,1", problem)[0].request["goal"] == {"a": 3}


def test_a_state_named_cost_does_not_hide_the_plans_cost():
    header = plans_as_csv(point("cost", "b").formulation, [], [], 2).decode()
    assert header.startswith("request,status,cost_,time,cost,b,")


def test_names_that_differ_only_in_case_stay_apart(read):
    assert read("V,v,gain\n1,2,1", point("v", "V"))[0].request["start"] == [2, 1]


numbers = st.floats(allow_nan=False, allow_infinity=False, min_value=-1e12, max_value=1e12)


@given(st.lists(st.tuples(st.lists(numbers, min_size=4, max_size=4), st.integers(0, 2), st.booleans()), min_size=1))
def test_written_cases_read_back_exactly(tmp_path_factory, rows):
    cases = [
        Case(
            {"start": values, "obstacles": Obstacles([values[:2]] * count, [1] * count, [values[2:]] * count)}
            | ({"goal": {"y": values[0]}} if flag else {}),
            values[1] if flag else None,
        )
        for values, count, flag in rows
    ]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_cases(path, VEHICLE, cases)

    def plain(case):
        obstacles = case.request.get("obstacles")
        return case.request["start"], case.request.get("goal"), case.best_cost, obstacles and obstacles.table.tolist()

    for before, after in zip(cases, read_cases(path, VEHICLE), strict=True):
        assert plain(before)[:3] == plain(after)[:3]
        assert (plain(before)[3] or None) == plain(after)[3]


def test_text_cannot_become_a_formula_but_negative_numbers_stay_numbers():
    written = spreadsheet.format_table(["=1+1", "a,b"], [["@SUM(A1)", -2.5]]).decode()
    assert list(csv.reader(io.StringIO(written))) == [["'=1+1", "a,b"], ["'@SUM(A1)", "-2.5"]]


@pytest.mark.parametrize("seed", [0, 1, 2**32, 2**63])
def test_fresh_draws_repeat_by_seed_and_are_in_no_dataset(seed):
    problem = point("a", "b")  # no symmetry, so a dataset holds its starts as they were drawn
    fresh = draw_cases(problem, 20, seed)
    assert fresh == draw_cases(problem, 20, seed)
    learned = [RequestSource(problem, each).draw(first, 20) for each in (0, 1, seed) for first in (0, 1)]
    assert not np.isin([case.request["start"] for case in fresh], learned).any()
