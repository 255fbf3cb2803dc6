"""How generating scales with the samples and with the workers. Each run is the whole call, in a new process.

python benchmarks/generating.py
python benchmarks/generating.py drone1 --samples 20000 --scheduler tcp://127.0.0.1:8786
"""

import argparse
import multiprocessing
import resource
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil

import nmoe_planner as nmoe
from nmoe_planner.datasets.neighbours import Neighbours


def own_bytes():
    """Without the pages of mapped files, which the system takes back when it needs them."""
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared


def measure(problem, samples, solvers):
    peak, generate = [0], nmoe.generate

    def watch():
        while True:
            peak[0] = max(peak[0], own_bytes())
            time.sleep(0.05)

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        began, cpu = time.perf_counter(), time.process_time()
        dataset = generate(problem, samples, out=folder, progress=False, **solvers)
        seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    cpu += sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    sizes = peak[0], Neighbours(dataset).nbytes, dataset.requests.nbytes + dataset.solutions.nbytes
    return np.array([seconds, cpu, *np.divide(sizes, 1e6)]), dataset.requests, dataset.costs


def run(problem, samples, **solvers):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        figures, *arrays = fresh.submit(measure, problem, samples, solvers).result()
    line = "{:.1f} s, {:.1f} s of CPU here; peak {:.0f} MB, index {:.1f} MB, dataset {:.0f} MB".format(*figures)
    print(f"{samples:,} samples, {solvers}: {line}", flush=True)
    return figures, *arrays


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problem", nargs="?", default="vehicle")
    parser.add_argument("--samples", type=int, default=120_000)
    parser.add_argument("--scheduler", help="a Dask cluster to compare too")
    options = parser.parse_args()
    nmoe.generate(options.problem, 1, workers=1, progress=False)  # fills the compile cache
    small, _, _ = run(options.problem, options.samples // 10, workers=1)
    large, requests, costs = run(options.problem, options.samples, workers=1)
    print("Ten times the samples: {:.1f} times the time, {:.1f} times the CPU;".format(*large / small), end=" ")
    print("{:.0f} MB more memory, for {:.0f} MB more index and {:.0f} MB more dataset".format(*(large - small)[2:]))
    for solvers in ({"workers": 2}, *[{"scheduler": options.scheduler}] * bool(options.scheduler)):
        figures, other_requests, other_costs = run(options.problem, options.samples, **solvers)
        same, equal = np.array_equal(requests, other_requests), np.isclose(costs, other_costs, 0, 1e-6).mean()
        print(f"Against one: {large[0] / figures[0]:.2f} times the rate; same requests: {same}; costs: {equal:.3%}")


if __name__ == "__main__":
    main()
