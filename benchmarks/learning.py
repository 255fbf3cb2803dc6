"""Time and peak memory of generating and training, at each size given, and the memory projected to a larger one.

python benchmarks/learning.py vehicle 120000
python benchmarks/learning.py drone2 25000 80000 --project 454635
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nmoe_planner as nmoe

STEPS = 500  # of training: its memory does not depend on how long it runs


def peak_megabytes(who):
    return resource.getrusage(who).ru_maxrss / 1024


def measure(problem, samples, folder, workers):
    began = time.perf_counter()
    dataset = nmoe.generate(problem, samples, out=folder, workers=workers, progress=False)
    seconds = time.perf_counter() - began
    # The compiler is a child too, so on a cold cache this overstates a worker.
    generating = peak_megabytes(resource.RUSAGE_SELF) + workers * peak_megabytes(resource.RUSAGE_CHILDREN)
    nmoe.train(dataset, experts=12, steps=STEPS, progress=False)
    return seconds, generating, peak_megabytes(resource.RUSAGE_SELF)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problem")
    parser.add_argument("sizes", type=int, nargs="+")
    parser.add_argument("--project", type=int, help="samples to project the memory to, from the first and last size")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the datasets")
    options, peaks = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for samples in options.sizes:
            folder = Path(options.keep or scratch, str(samples))
            with ProcessPoolExecutor(1) as fresh:
                seconds, *peak = fresh.submit(measure, options.problem, samples, folder, options.workers).result()
            print(f"{samples:,} samples: {seconds:.1f} s; {peak[0]:.0f} MB generating, {peak[1]:.0f} MB training")
            peaks.append(peak)
    if options.project and len(peaks) > 1:
        beyond = (options.project - options.sizes[-1]) / (options.sizes[-1] - options.sizes[0])
        generating, training = (
            large + beyond * (large - small) for small, large in zip(peaks[0], peaks[-1], strict=True)
        )
        print(f"{options.project:,} samples, projected: {generating:.0f} MB generating, {training:.0f} MB training")


if __name__ == "__main__":
    main()
