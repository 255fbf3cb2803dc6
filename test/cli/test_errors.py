import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("plan vehicel", "use one of"),
        ("plan vehicle", "start must give x"),
        ("plan vehicle --start 1,2", "start has 2 values, but vehicle needs 4"),
        ("plan vehicle --start 1,,2,3,4", "not a number"),
        ("plan vehicle --start 1,2,3,nan", "finite"),
        ("plan vehicle --start x=1,x=2", "x twice"),
        ("plan vehicle --start 1,2,3,4 --obstacle 1,2", "needs x,y,r"),
        ("plan pendulum --start 1,2 --obstacle 1,2,3", "no pose"),
        ("plan cart.py:cart --start 1,2 --parameter 3", "name=value"),
        ("plan vehicle --start 1,2,3,4 --model cart.py", "cut off, damaged or of another kind"),
        ("plan vehicle --start 1,2,3,4 --out plans.txt", ".json or .csv"),
        ("plan vehicle --start 1,2,3,4 --out plans.csv --points 3000000", "lower --points"),
        ("plan vehicle --start 1,2,3,4 --cases in.csv", "give no --start"),
        ("plan vehicle --cases absent.csv", "absent.csv: No such file"),
        ("plan absent.py:cart", "does not exist"),
        ("evaluate vehicle --cases in.csv --misses ./in.csv", "also an input"),
        ("evaluate vehicle --cases in.csv --draws 5", "not both"),
        ("evaluate vehicle --draws 100000000", "from 1 to 100,000"),
        ("demo --out .", "a folder"),
        ("demo --out cart.py", "is no .html file"),
        ("demo --noise -1", "noise"),
        ("generate vehicle --out cart.py/data", "cannot write in"),
        ("generate vehicle --out data --base data", "new folder"),
        ("train absent --out model.safetensors", "not a dataset"),
        ("compile --model model.safetensors", "name that one"),
        ("compile rover --footprint 1,1,-1", "an x and a y for each corner"),
        ("compile drone --footprint 1,1,-1,1,0,-1", "driven on the ground"),
        ("reproduce moe --problem boat", "no problem 'boat'"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(nmoe, line, cause):
    result = nmoe(line)
    assert result.status == 2 and cause in result.err and len(result.err.splitlines()) == 1
    assert [path.name for path in Path().iterdir()] == ["cart.py"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("x = 1 / 0", "ZeroDivisionError"), ("x = (", "never closed"), ("nmoe.Problem('p', knots=-1)", "knots")],
)
def test_an_error_in_the_users_file_shows_its_line(nmoe, fault, cause):
    Path("mine.py").write_text(f"import nmoe_planner as nmoe\ndef mine():\n    {fault}\n")
    result = nmoe("plan mine.py:mine")
    assert result.status == 2 and "Traceback" not in result.err
    assert "mine.py, line 3" in result.err and fault in result.err and cause in result.err


def test_an_interrupted_generate_says_how_to_resume_and_does(nmoe, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    line = "generate cart.py:cart --samples 16 --workers 1 --out data"
    with monkeypatch.context() as patch:
        patch.setattr("nmoe_planner.datasets.store.Store.write", interrupt)
        result = nmoe(line)
    assert result.status == 130 and "same command again" in result.err
    assert "Solved 16 of 16" in nmoe(line).out


def test_help_imports_no_heavy_library():
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import nmoe_planner.cli as c; c.main()"
    words = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, check=True).stdout.split()
    assert b"evaluate" in words and not {b"torch", b"scipy", b"control", b"plotly", b"loky"} & set(words)
