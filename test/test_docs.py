import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOPICS = ("tutorial", "problems", "planning", "learning", "tracking", "transformer")
RUNNABLE = ["README.md", *(f"docs/{name}.md" for name in TOPICS)]
SMALLER = {"samples=2000": "samples=400", "samples=500": "samples=50", "draws=100": "draws=5, ipopt=1"}


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", RUNNABLE)
def test_a_pages_python_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = "\n".join(python_blocks(page)).replace("nmoe.train(dataset)", "nmoe.train(dataset, 3, steps=600)")
    for full, small in SMALLER.items():
        program = program.replace(full, small)
    names = {}
    exec(compile(program, page, "exec"), names)
    assert names["plan"].ok if "plan" in names else names["planner"].model


def test_the_driving_pages_robot_arrives():
    names = {}
    exec(python_blocks("docs/driving.md")[0], names)
    assert names["pilot"].status == "arrived"


def test_the_tutorials_problem_is_the_examples():
    assert (ROOT / "examples/cart_pole.py").read_text(encoding="utf-8").endswith(python_blocks("docs/tutorial.md")[0])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
