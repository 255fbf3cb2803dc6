"""The grid and the scales of a dataset, from pilot solutions of some of its requests."""

from functools import partial
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.datasets.solving import ALONE, pack_setting, prepared
from nmoe_planner.datasets.workers import Workers
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.ocp.scales import Scales, measure_scales
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.attempts import Attempt
from nmoe_planner.planning.engine import Engine
from nmoe_planner.planning.search import Search

PILOTS, MIN_PILOTS = 24, 4
GRID_COVER = 0.9  # the share of the pilots that the dataset's grid must be fine enough for


def calibrate(formulation: Formulation, requests: Array, workers: Workers) -> tuple[int, Scales]:
    """The number of knots, and the scales."""
    engine, estimate = Engine(formulation, formulation.knots), estimate_scales(formulation)
    setting, searches = pack_setting(formulation, formulation.knots, estimate), []
    pilots = workers.in_order(partial(_solve_pilot, setting, request) for request in requests)
    for tried, (request, (scales, sizes, attempts)) in enumerate(zip(requests, pilots, strict=True), start=1):
        search = Search(engine, request, scales, sizes)
        search.attempts = [Attempt(grid=engine.grid, **fields) for fields in attempts]
        if search.optima():
            searches.append(search)
        elif tried >= MIN_PILOTS and not searches and (closest := search.closest()) and closest.certificate:
            causes = "; ".join(map(str, closest.certificate.failures[:1]))
            raise ValueError(f"none of the first {tried} requests of {formulation.name} has a solution: {causes}")
    if not searches:
        raise ValueError(f"the ends of {formulation.name}'s requests break its constraints: check its ranges")
    solutions = np.array([search.optima()[0].solution for search in searches])
    scales = measure_scales(formulation, estimate, *engine.grid.unpack(solutions))
    needed = []
    for search in searches:
        search.sizes = size_vector(formulation, scales)
        needed.append(search.settled(best).grid.knots if (best := search.best()) else formulation.knots)
    return int(np.quantile(needed, GRID_COVER, method="higher")), scales


def _solve_pilot(setting: bytes, request: Array) -> tuple[Scales, Array, list[dict[str, Any]]]:
    """A worker's search, as plain data: its scales, its sizes, and its attempts without their grid."""
    with ALONE:
        engine, estimate, sizes, _ = prepared(setting)
        search = Search(engine, request, estimate, sizes)
        if engine.screen(request, sizes)[0]:
            search.calibrate()
    attempts = [{name: value for name, value in vars(each).items() if name != "grid"} for each in search.attempts]
    return search.scales, search.sizes, attempts
