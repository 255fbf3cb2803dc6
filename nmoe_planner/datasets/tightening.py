"""Moving a dataset's solutions inside their constraints, so that a prediction's small errors break none."""

from dataclasses import replace
from numbers import Real

from nmoe_planner.datasets.dataset import Dataset
from nmoe_planner.datasets.mapped import mapped_zeros
from nmoe_planner.datasets.solving import NEARBY
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.engine import Engine
from nmoe_planner.solvers.newton import CONVERGED

MAX_MARGIN = 0.2


def tighten(dataset: Dataset, margin: float) -> Dataset:
    """Each sample solved again, `margin` of each constraint's size inside it. The costs stay the optimum's.

    A sample that has no such solution keeps its own.
    """
    if not isinstance(margin, Real) or not 0 <= float(margin) <= MAX_MARGIN:
        raise ValueError(f"margin must be a share from 0 to {MAX_MARGIN}, not {margin!r}")
    if not margin:
        return dataset
    formulation = dataset.problem.formulation
    solutions = mapped_zeros(dataset.solutions.shape, dataset.solutions.dtype, dataset.folder)
    solutions[:] = dataset.solutions
    engine, sizes = Engine(formulation, dataset.grid.knots), size_vector(formulation, dataset.scales)
    effort = NEARBY._replace(margin=margin)
    for number in dataset.solved:
        solution, report = engine.refine(engine.grid, solutions[number], dataset.requests[number], sizes, effort)
        if report[0] == CONVERGED:
            solutions[number] = solution
    return replace(dataset, solutions=solutions)
