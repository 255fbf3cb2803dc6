import json
from pathlib import Path

import pytest


def test_the_demo_crosses_a_field(nmoe):
    result = nmoe("demo point_mass --discs 5")
    assert result.status == 0 and "arrived" in result.out
    assert "receding horizon" in Path("demo.html").read_text()


@pytest.mark.parametrize("line", ["pendulum --discs 5", "point_mass --discs 5 --goal 1,1", "point_mass --horizon 2"])
def test_a_demo_of_a_field_that_cannot_be_is_refused(nmoe, line):
    assert nmoe(f"demo {line}").status == 2 and not Path("demo.html").exists()


def test_a_descent_is_planned_from_options_and_from_a_file(nmoe):
    Path("in.csv").write_text("x,goal_y\n3.14159,2\n")
    for request in ("--goal 3.14159,2 --no-optimal", "--cases in.csv"):
        assert nmoe(f"plan brachistochrone {request} --out plans.json").status == 0
        assert json.loads(Path("plans.json").read_text())["plans"][0]["cost"] == pytest.approx(1.003, rel=0.003)


def test_the_paper_is_reproduced_with_its_table_and_figures(nmoe):
    assert nmoe("reproduce transformer --draws 20 --fields 1").status == 0
    numbers, page = json.loads(Path("transformer-paper/results.json").read_text()), Path("transformer-paper/index.html")
    assert numbers["fields"]["arrived"] == 1 and numbers["point_mass"]["shipped Transformer"]["optimal"] == 1
    assert all(title in page.read_text() for title in ("Table II", "Figure 2", "Figure 3", "Figure 4"))
