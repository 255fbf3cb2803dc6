"""The slow tail of `planner.plan`, and the time of a Newton iteration on ten times the knots.

python benchmarks/scaling.py pendulum vehicle drone1 drone2
"""

import sys
from math import inf
from time import process_time

import numpy as np

import nmoe_planner as nmoe
from nmoe_planner.codegen import Binding, compile_functions
from nmoe_planner.ocp.requests import RequestReader, draw_requests
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.engine import Engine
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.newton import REPORT, WARM

REQUESTS, SEED, PASSES = 1000, 102, 2
REFINED, FEW, MANY = 20, 1, 4  # requests; and iterations, whose difference leaves out the opening sweep


def cpu_seconds(call, **arguments):
    began = process_time()
    call(**arguments)
    return process_time() - began


def tail(planner, requests):
    """Each request's lesser time of two passes, so that the tail is the planner's and not the machine's."""
    seconds = np.min([[cpu_seconds(planner.plan, **each) for each in requests] for _ in range(PASSES)], axis=0)
    plans = [planner.plan(**each) for each in requests]
    iterations = [sum(each.iterations for each in plan.candidates) for plan in plans]
    (median, slow), counts = 1e6 * np.percentile(seconds, [50, 99]), np.percentile(iterations, [50, 99])
    print(f"  median {median:.0f} µs, 99th percentile {slow:.0f} µs: {slow / median:.1f} times", end="; ")
    print(f"{counts[0]:.0f} and {counts[1]:.0f} iterations; {sum(not plan.fast for plan in plans)} took the slow path")


def iteration(planner, requests):
    formulation, sizes = planner.formulation, size_vector(planner.formulation, planner.scales)
    grids = [Grid(formulation, factor * planner.model.knots) for factor in (1, 10)]
    graphs = [Engine(formulation, grid.knots, compiled=False).functions["refine"] for grid in grids]
    refiners, seconds = [Binding(compile_functions([graph])["refine"]) for graph in graphs], []
    for request in requests:
        guess, vector, row = planner.predict(**request), RequestReader(formulation).read(**request), []
        for grid, refine in zip(grids, refiners, strict=True):
            times = []
            for count in (FEW, MANY):
                report = refine(grid.sample(guess), vector, sizes, WARM._replace(iterations=count, tolerance=0))[1]
                ran = report[REPORT["iterations"]] == count
                times.append(min(cpu_seconds(refine.run) for _ in range(3)) if ran else inf)
            row.append((times[1] - times[0]) / (MANY - FEW))
        seconds.append(row)
    few, many = 1e6 * np.median([row for row in seconds if np.isfinite(row).all()], axis=0)
    print(f"  an iteration: {few:.1f} µs on {grids[0].knots} knots, {many:.0f} µs on ten times: {many / few:.1f} times")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name)
        loaded = nmoe.Planner.load(name)
        drawn = draw_requests(loaded.problem, REQUESTS, np.random.default_rng(SEED))
        tail(loaded, drawn)
        iteration(loaded, drawn[:REFINED])
