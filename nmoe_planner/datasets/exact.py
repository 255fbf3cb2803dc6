"""A dataset from a problem's closed-form solution, with no solver."""

import numpy as np

from nmoe_planner import catalog
from nmoe_planner.arrays import whole_number
from nmoe_planner.datasets.dataset import Dataset
from nmoe_planner.datasets.generation import MAX_SAMPLES
from nmoe_planner.datasets.sampling import RequestSource
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.ocp.scales import measure_scales
from nmoe_planner.solvers.grid import Grid


def fit_exact(problem: Problem | str, samples: int = 2000, *, seed: int = 0) -> Dataset:
    """Draw `samples` requests, and fit the grid to the solution that the problem declares with `exact`."""
    problem = catalog.load_problem(problem)
    if problem.solution is None:
        raise ValueError(f"{problem.name} declares no exact solution: call exact(...) on it, or use generate")
    samples, seed = whole_number("samples", samples, 1, MAX_SAMPLES), whole_number("seed", seed, 0, 2**63)
    formulation = problem.formulation
    grid, requests = Grid(formulation, formulation.knots), RequestSource(problem, seed).draw(0, samples)
    solutions, costs = np.zeros((samples, grid.layout.size), np.float32), np.zeros(samples)
    for number, request in enumerate(requests):
        parts = {name: request[part] for name, part in formulation.request.slices.items()}
        costs[number], trajectory = problem.solution(parts, grid.fractions)
        solutions[number] = grid.sample(trajectory)
    scales = measure_scales(formulation, estimate_scales(formulation), *grid.unpack(solutions))
    return Dataset(problem, grid, scales, requests, solutions, costs)
