from types import SimpleNamespace

import pytest

from nmoe_planner.cli import main

CART = """
import nmoe_planner as nmoe

def cart():
    ocp = nmoe.Problem("[bold]cart[/]", knots=21, duration=1.0)
    x, v = ocp.state("x", start=(-2, 2), goal=0), ocp.state("v", start=(-1, 1), goal=0)
    mass, force = ocp.parameter("mass", range=(1, 2)), ocp.control("force")
    ocp.dynamics(x=v, v=force / mass)
    ocp.minimize(ocp.integral(force**2))
    return ocp
"""


@pytest.fixture
def nmoe(capsys, monkeypatch, tmp_path):
    """Runs a command line in an empty folder, but for cart.py."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cart.py").write_text(CART)

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run
