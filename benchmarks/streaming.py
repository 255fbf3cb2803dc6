"""Loading and training on a dataset that is larger than the memory which the process may have. Linux only.

python benchmarks/streaming.py --samples 3000000 --megabytes 1000 --window 100000
"""

import argparse
import resource
import tempfile
import time

import numpy as np

import nmoe_planner as nmoe
from nmoe_planner.datasets.mapped import chunks
from nmoe_planner.datasets.store import Store

DISTINCT, STEPS = 3000, 600


def write_large(folder, samples):
    """A few solved samples over and over, since memory does not depend on their values."""
    small, store = nmoe.generate("vehicle", DISTINCT, out=folder, workers=1, progress=False), Store(folder)
    names = []
    for numbers in chunks(np.arange(samples)):
        names.append(f"copy-{numbers[0]}")
        store.write(names[-1], small.shard(numbers % DISTINCT)._replace(numbers=numbers))
    store.write_manifest(store.read_manifest() | {"samples": samples, "shards": names})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=int, default=3_000_000)
    parser.add_argument("--megabytes", type=int, default=1000, help="the limit, PyTorch's own memory included")
    parser.add_argument("--window", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_large(folder, options.samples)
        resource.setrlimit(resource.RLIMIT_DATA, (options.megabytes * 10**6,) * 2)
        dataset = nmoe.Dataset.load(folder)
        try:
            dataset.solutions.copy()
        except MemoryError:
            size = (dataset.requests.nbytes + dataset.solutions.nbytes) / 1e6
            print(f"A dataset of {size:,.0f} MB does not fit in the {options.megabytes:,} MB allowed")
        for predictor in ("mixture", "transformer"):
            began = time.process_time()
            model = nmoe.train(dataset, 8, predictor=predictor, steps=STEPS, window=options.window, progress=False)
            share = model.training["validation"]["near_best"]
            print(f"{predictor}: {time.process_time() - began:.0f} s of CPU, {share:.1%} planned at the optimum")


if __name__ == "__main__":
    main()
