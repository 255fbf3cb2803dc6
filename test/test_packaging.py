"""The three ways to install, away from the checkout, in one new environment that begins with numpy 1.26."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from nmoe_planner import catalog
from nmoe_planner.codegen import compiler

ROOT = Path(__file__).parents[1]
COLCON = ("colcon-ros", "colcon-recursive-crawl", "colcon-package-selection", "colcon-package-information")
# Root ignores permissions until it gives up the capability to.
AS_USER = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override") if os.geteuid() == 0 else ()
NEIGHBOUR = {
    "package.xml": """<package format="3"><name>neighbour</name><version>1.0.0</version><description>-</description>
        <maintainer email="a@example.com">-</maintainer><license>MIT</license><exec_depend>nmoe_planner</exec_depend>
        <export><build_type>ament_python</build_type></export></package>""",
    "setup.py": "from setuptools import setup; setup(name='neighbour', py_modules=['neighbour'])",
    "neighbour.py": "from nmoe_planner.catalog.names import MODELS; print(MODELS)",
}


class Robot:
    """A workspace with a repository of this working tree, an environment, and a read-only home."""

    def __init__(self, folder):
        self.folder, self.source, self.home = folder, folder / "src" / "nmoe_planner", folder / "home"
        self.bin = folder / "environment" / "bin"
        self.home.mkdir(mode=0o555)
        venv.create(self.bin.parent, symlinks=True)
        shutil.copytree(ROOT, self.source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__"))
        shutil.copy(ROOT / ".gitignore", self.source)
        author = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false"
        for command in ("init", "add --all", f"{author} commit --message=all"):
            self.run("git", "-C", self.source, *command.split())
        self.clone = shutil.copytree(self.source, folder / "clone")

    def run(self, *command, environment=None):
        own = {name: value for name, value in os.environ.items() if not name.endswith(("PYTHONPATH", "PREFIX_PATH"))}
        result = subprocess.run(command, cwd=self.folder, env=environment or own, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout + result.stderr

    def pip(self, *arguments):
        return self.run(sys.executable, "-m", "pip", "--python", self.bin / "python", *arguments)

    def shell(self, line, **variables):
        environment = {"HOME": self.home, "PATH": f"{self.bin}:{os.environ['PATH']}", "OMP_NUM_THREADS": "1"}
        return self.run(*AS_USER, "/bin/sh", "-ec", line, environment=environment | variables)


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    robot = Robot(tmp_path_factory.mktemp("robot"))
    robot.pip("install", "--no-compile", "numpy==1.26.4", *COLCON)
    robot.pip("wheel", "--no-deps", "--no-build-isolation", robot.clone)
    (robot.wheel,) = robot.folder.glob("*.whl")
    robot.pip("install", "--no-compile", robot.wheel, "numpy<2")  # as docs/install.md has it
    robot.shell('! touch "$HOME/file"')
    return robot


def test_the_wheel_leaves_numpy_alone_brings_no_torch_and_runs_with_no_compiler_and_a_read_only_home(robot):
    installed = json.loads(robot.pip("list", "--format=json", "--disable-pip-version-check").splitlines()[0])
    releases = {each["name"]: each["version"] for each in installed}
    assert releases["numpy"] == "1.26.4" and not {"torch", "scikit-learn", "distributed"} & releases.keys()
    output = robot.shell(f"PATH={robot.bin} nmoe demo pendulum --start 0,0")
    assert "no C compiler" in output and "robot arrived" in output and "No --model" not in output


def test_from_a_git_url_it_runs_on_a_cache_that_was_filled_ahead(robot):
    robot.pip("install", "--no-compile", "--no-deps", "--force-reinstall", f"git+{robot.clone.as_uri()}")
    robot.shell("nmoe compile pendulum --no-horizon", NMOE_CACHE=(cache := robot.folder / "cache"))
    cache.chmod(0o555)
    output = robot.shell("nmoe demo pendulum --start 0,0", NMOE_CACHE=cache, MPLCONFIGDIR=robot.folder / "fonts")
    assert "robot arrived" in output and "compile" not in output


def test_colcon_builds_it_among_other_packages(robot):
    (robot.folder / "src" / "neighbour").mkdir()
    for name, text in NEIGHBOUR.items():
        (robot.folder / "src" / "neighbour" / name).write_text(text)
    robot.pip("uninstall", "--yes", "nmoe_planner")
    # The messages need a ROS installation, and the Makefile builds them.
    paths = "--base-paths src src/nmoe_planner/nmoe_msgs"
    assert "nmoe_msgs" in robot.shell(f"colcon build {paths} --packages-ignore nmoe_msgs; colcon list {paths}")
    shutil.rmtree(robot.folder / "build")
    robot.source.rename(robot.folder / "gone")
    installed = robot.folder / "install" / "nmoe_planner"
    line = f". install/setup.sh; python -m neighbour; {installed}/lib/nmoe_planner/nmoe demo pendulum --start 0,0"
    output = robot.shell(line, NMOE_CACHE=compiler.cache_folder(), MPLCONFIGDIR=robot.folder / "fonts")
    assert "robot arrived" in output
    models = Path(output.splitlines()[0])
    assert models.is_relative_to(installed)
    for theirs, ours in (
        (models, catalog.names.MODELS),
        (installed / "share/nmoe_planner/launch", ROOT / "launch"),
        (installed / "share/nmoe_planner/config", ROOT / "config"),
    ):
        assert {path.name for path in theirs.glob("*.*")} == {path.name for path in ours.glob("*.*")}
