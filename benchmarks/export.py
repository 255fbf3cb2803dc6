"""The exported C beside Python on fresh requests: its answers, its size and its speed.

python benchmarks/export.py vehicle pendulum drone1
python benchmarks/export.py vehicle --cc aarch64-linux-gnu-gcc --runner "qemu-aarch64 -L /usr/aarch64-linux-gnu"
"""

import argparse
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import nmoe_planner as nmoe
from nmoe_planner.evaluation.timing import time_calls
from nmoe_planner.exporting.planning import as_asked, course_layout
from nmoe_planner.ocp.requests import RequestReader, draw_requests
from nmoe_planner.solvers.grid import Grid

BATCH = 100  # requests that each side answers in its turn
TRACKED = 50


def build(planner, folder, cc):
    """The program `replay`, linked with the library as its own CMake file builds it."""
    nmoe.export(planner, folder, name="robot")
    options = [f"-DCMAKE_C_COMPILER={cc}", "-DCMAKE_C_FLAGS=-Wall -Werror", f"-DROBOT_NATIVE={cc == 'cc'}"]
    driver = Path(__file__).with_name("replay.c").resolve()
    for command in (
        ["cmake", "-S.", "-Bbuild", *options],
        ["cmake", "--build", "build"],
        [cc, "-O1", "-I.", driver, "-Lbuild", "-lrobot_planner", "-lm", "-o", "replay"],
    ):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder / "replay"


def measure(name, count, seed, cc, runner):
    planner = nmoe.Planner.load(name)
    formulation, grid = planner.formulation, Grid(planner.formulation, planner.model.knots)
    requests, reader = draw_requests(planner.problem, count, np.random.default_rng(seed)), RequestReader(formulation)
    rows, python = [], []
    with tempfile.TemporaryDirectory() as folder:
        program = build(planner, Path(folder), cc)
        text, data, bss = map(int, subprocess.check_output(["size", program]).splitlines()[1].split()[:3])
        for first in range(0, count, BATCH):
            batch = requests[first : first + BATCH]
            asked = np.array([as_asked(formulation, reader.read(**each)) for each in batch])
            output = subprocess.check_output([*runner, program], input=asked.tobytes())
            rows += list(np.frombuffer(output).reshape(len(batch), -1))
            python += list(time_calls(planner.plan, batch))
    rows, layout, tracker = np.array(rows), course_layout(grid), nmoe.Tracker(planner.problem)
    costs, curves, commands, slow, differing = [], [], [], 0, 0
    for request, row in zip(requests, rows, strict=True):
        plan, course = planner.plan(**request), row[-layout.size :]
        slow, differing = slow + (not plan.fast), differing + (plan.fast and row[0] != 0)
        if plan.fast and row[0] == 0:
            curve = grid.from_curve(course[layout["curve"]])
            costs.append(abs(course[0] / plan.cost - 1))
            curves.append(np.abs(curve.state_points - plan.trajectory.state_points).max())
            if len(commands) < TRACKED:
                tracker.follow(curve, plan.parameters, plan.goal)
                expected = tracker.control(0.49 * curve.duration, request["start"])
                commands.append(np.abs(row[4 : -layout.size] - expected).max())
    print(f"{name}: C certifies {(rows[:, 0] == 0).sum()} of {count}; Python's compiled path {count - slow},", end=" ")
    print(f"of which C lacks {differing}")
    for label, gaps in (("relative cost", costs), ("states", curves), ("commands", commands)):
        print(f"  difference in {label}: median {np.median(gaps):.1e}, largest {np.max(gaps):.1e}")
    print(f"  {text + data:,} bytes of code and weights, {bss:,} of work memory, {text + data + bss:,} in all")
    planning, following, commanding = 1e6 * np.median(rows[:, 1:4], axis=0)
    print(f"  median µs: plan {planning:.1f}, follow {following:.1f}, command {commanding:.2f}", end="; ")
    print(f"Python's plan {1e6 * np.median(python):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="+")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=91)
    parser.add_argument("--cc", default="cc", help="any but cc builds for a generic processor")
    parser.add_argument("--runner", type=shlex.split, default=[])
    arguments = parser.parse_args()
    for problem in arguments.problems:
        measure(problem, arguments.count, arguments.seed, arguments.cc, arguments.runner)
