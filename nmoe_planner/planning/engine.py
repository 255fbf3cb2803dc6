"""One problem's compiled refiner and certificate, on its own grid and on any finer one."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf
from time import perf_counter

import casadi as ca

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding, compile_functions
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.scales import Scales
from nmoe_planner.planning.bulk import Bulk
from nmoe_planner.planning.certificate import certificate_kernels, certifier
from nmoe_planner.planning.screening import screen
from nmoe_planner.solvers.grid import CONTROL_DEGREE, STATE_DEGREE, Grid
from nmoe_planner.solvers.guesses import straight_guess
from nmoe_planner.solvers.ipopt import Ipopt
from nmoe_planner.solvers.newton import COLD, refiner
from nmoe_planner.solvers.riccati import newton_kernels
from nmoe_planner.solvers.shooting import Shooting

DEGREES = STATE_DEGREE, CONTROL_DEGREE


class Engine:
    """Not thread-safe. Other grids need no compiling: CasADi's virtual machine loops over the compiled kernels."""

    def __init__(
        self,
        formulation: Formulation,
        knots: int,
        extend: Callable[[Grid, dict[str, ca.Function]], Sequence[ca.Function]] = lambda grid, functions: (),
        compiled: bool = True,
    ) -> None:
        """`extend` adds functions that are built on the engine's, to be compiled with them."""
        self.formulation, self.shooting, self.grid = formulation, Shooting(formulation), Grid(formulation, knots)
        began = perf_counter()
        kernels = [*newton_kernels(self.shooting), *certificate_kernels(formulation, DEGREES), screen(formulation)]
        self.functions = {function.name(): function for function in kernels}
        self.functions |= {function.name(): function for function in self._loops(self.grid)}
        self.functions |= {function.name(): function for function in extend(self.grid, self.functions)}
        self.building_seconds = perf_counter() - began
        if compiled:
            self.functions = compile_functions(list(self.functions.values()))
        self.seconds_per_stage = inf
        self.screen = Binding(self.functions["screen"])
        self._grids = {knots: (self.grid, Binding(self.functions["refine"]), Binding(self.functions["judge"]))}

    def _loops(self, grid: Grid) -> list[ca.Function]:
        refine = refiner(self.shooting, self.functions, grid)
        certify = certifier(self.formulation, self.functions, DEGREES, grid.stages)
        solution, (_, cost, request, sizes) = ca.MX.sym("solution", grid.layout.size), certify.mx_in()
        curve = grid.curve(solution, request[self.formulation.request["parameters"]])
        outputs = [*certify(curve, cost, request, sizes), curve]
        return [refine, ca.Function("judge", [solution, cost, request, sizes], outputs)]

    def grid_of(self, knots: int) -> Grid:
        if knots not in self._grids:
            grid = Grid(self.formulation, knots)
            refine, judge = self._loops(grid)
            self._grids[knots] = grid, Binding(refine), Binding(judge)
        return self._grids[knots][0]

    def has_grid(self, knots: int) -> bool:
        return knots in self._grids

    def refine(self, grid: Grid, guess: Array, request: Array, sizes: Array, effort: Sequence[float]) -> list[Array]:
        """A solution and the refiner's report."""
        return self._grids[grid.knots][1](guess, request, sizes, effort)

    def judge(self, grid: Grid, solution: Array, cost: float, request: Array, sizes: Array) -> list[Array]:
        """1 if a solution's curve is certified, its checks, and that curve."""
        return self._grids[grid.knots][2](solution, cost, request, sizes)

    def time_iterations(self, request: Array, sizes: Array, scales: Scales) -> None:
        """Warm up, and measure what an iteration takes here, so that a deadline can become a count of them."""
        guess, times = straight_guess(self.grid, request, scales), []
        for _ in range(3):
            began = perf_counter()
            self.refine(self.grid, guess, request, sizes, COLD._replace(iterations=1))
            times.append(perf_counter() - began)
        # That included the opening sweep, which leaves room for a busier machine.
        self.seconds_per_stage = min(times) / self.grid.stages

    def iterations_before(self, until: float, grid: Grid) -> float:
        return inf if until == inf else (until - perf_counter()) / (self.seconds_per_stage * grid.stages)

    @cached_property
    def bulk(self) -> Bulk:
        return Bulk(self.formulation)

    @cached_property
    def ipopt(self) -> Ipopt:
        return Ipopt(self.shooting, self.grid)
