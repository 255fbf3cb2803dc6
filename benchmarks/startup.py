"""Seconds and peak memory to import, load and plan once, in a new process: with an empty cache, and once compiled.

python benchmarks/startup.py pendulum vehicle
"""

import os
import subprocess
import sys
import tempfile
import time

RUNS = 5
PROGRAM = """
import resource, sys
import numpy as np
import nmoe_planner as nmoe
from nmoe_planner.ocp.requests import draw_requests
planner = nmoe.Planner.load(sys.argv[1])
assert planner.plan(**draw_requests(planner.problem, 1, np.random.default_rng(0))[0]).trajectory
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def start(name, cache):
    began = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, name], env={**os.environ, "NMOE_CACHE": cache})
    return time.perf_counter() - began, float(output)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as cache:
            first, _ = start(name, cache)
            seconds, megabytes = sorted(start(name, cache) for _ in range(RUNS))[RUNS // 2]
        print(f"{name}: {first:.1f} s the first time, then {seconds:.2f} s and {megabytes:.0f} MB")
