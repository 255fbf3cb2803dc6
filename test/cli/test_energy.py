import json
from pathlib import Path

HINGE = f"{Path(__file__).parents[1]}/format1/hinge.py:hinge"


def test_the_papers_comparison_finds_the_network_settled_and_no_costlier_than_its_rivals(nmoe):
    assert nmoe("reproduce energy --runs 4 --out paper").status == 0
    results = json.loads(Path("paper/results.json").read_text())
    ours, rows = results["controllers"]["energy network"], results["controllers"].values()
    assert ours["worst_norm"] < 1e-3 and len(ours["scenarios"]) == 3
    assert ours["excess_loss"] == min(row["excess_loss"] for row in rows)
    assert all(row["converged_seconds"] for row in results["robustness"].values())
    page = Path("paper/index.html").read_text(encoding="utf-8")
    assert all(title in page for title in ("Table 2", "Figure 1", "Figure 2"))


def test_a_policy_that_shape_wrote_is_shown_by_demo(nmoe):
    assert nmoe(f"shape {HINGE} --epochs 0 --width 2 --depth 2 --steps 50 --out hinge.safetensors").status == 0
    assert nmoe(f"demo {HINGE} --model hinge.safetensors --start 0,1 --goal 0.5").status == 0
    assert "The learned potential" in Path("demo.html").read_text(encoding="utf-8")


def test_mistakes_end_with_one_line(nmoe):
    for line, cause in {
        "shape pendulum --out x.safetensors": "not declared mechanical",
        "demo mirror --start 1,2": "start has 2 values",
        "demo mirror --noise 0.1": "takes no",
        "reproduce energy --runs 0": "runs must be",
    }.items():
        result = nmoe(line)
        assert result.status == 2 and cause in result.err
