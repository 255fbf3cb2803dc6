"""The slow path: seeded restarts, IPOPT, and finer grids, until a plan is certified or time is up."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from math import inf
from time import perf_counter

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.ocp.problem import MAX_KNOTS
from nmoe_planner.ocp.scales import Scales, measure_scales
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.attempts import Attempt
from nmoe_planner.planning.certificate import read_certificate
from nmoe_planner.planning.engine import Engine
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.guesses import random_guess, straight_guess
from nmoe_planner.solvers.newton import COLD, CONVERGED, POLISH, Effort

RESTARTS = 64
PILOTS = 16  # restarts that only find the problem's scales
IPOPT_RESTARTS = 6
FINE_RESTARTS = 8  # on each finer grid, where the problem's own is too coarse for any to be certified
ENOUGH = 4  # with fewer converged restarts than this, IPOPT is asked too
CALIBRATIONS, SETTLED_SCALES = 3, 10.0  # scales are measured again while one shrinks by more than this factor
MAX_DOUBLINGS = 5  # of the grid
SETTLED_COST = 3e-3  # relative: a grid is fine enough when doubling it saves less
SAME_COST = 1e-4  # relative: optima this close are taken to be one
MAX_REFUSALS = 6  # distinct optima to try to certify
# With less time left than this, these are not begun.
SET_UP_SECONDS = {"ipopt": 2.0, "scales": 0.5, "grid": 0.05}


class Search:
    """The attempts at one request. Given the same request and no deadline, it makes the same ones."""

    def __init__(
        self,
        engine: Engine,
        request: Array,
        scales: Scales,
        sizes: Array,
        until: float = inf,
        obstacle_numbers: Array | None = None,
    ) -> None:
        self.engine, self.request, self.scales, self.sizes, self.until = engine, request, scales, sizes, until
        self.attempts: list[Attempt] = []
        self.interrupted = False
        self._obstacle_numbers = obstacle_numbers

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def calibrate(self) -> None:
        """Replace scales that were only estimated by those of this request's pilot solutions."""
        if perf_counter() + SET_UP_SECONDS["scales"] > self.until:
            return
        formulation, grid = self.engine.formulation, self.engine.grid
        self.scales = estimate_scales(formulation, self.request)
        self.sizes = size_vector(formulation, self.scales, self.request)
        self.restart(PILOTS, enough=1)
        for _ in range(CALIBRATIONS if self.optima() else 0):
            pilot, before = self.optima()[0], self.scales
            self.scales = measure_scales(formulation, before, *grid.unpack(pilot.solution))
            self.sizes = size_vector(formulation, self.scales, self.request)
            # The margins and tolerances have changed with the scales, so the pilots' costs no longer compare.
            self.attempts = [each for each in self.attempts if not each.converged or each.source == "guess"]
            if not self.refine(pilot.source, grid, pilot.solution, POLISH).converged:
                self.attempts.append(pilot)
            shrunk = np.median(before.spread / self.scales.spread), before.duration / self.scales.duration
            if max(shrunk) < SETTLED_SCALES:
                break

    def has_time(self, seconds: float = 0.0) -> bool:
        enough = perf_counter() + seconds < self.until
        self.interrupted |= not enough
        return enough

    def refine(self, source: str, grid: Grid, guess: Array, effort: Effort) -> Attempt:
        allowed = self.engine.iterations_before(self.until, grid)
        self.interrupted |= allowed < effort.iterations
        effort = effort._replace(iterations=min(effort.iterations, allowed))
        solution, report = self.engine.refine(grid, guess, self.request, self.sizes, effort)
        attempt = Attempt(source, grid, guess, solution, report)
        self.attempts.append(attempt)
        return attempt

    def restart(self, count: int = RESTARTS, enough: int = ENOUGH, grid: Grid | None = None) -> None:
        """Newton's method from random guesses, then IPOPT if fewer than `enough` converge."""
        grid, (scales, stretch), converged = grid or self.engine.grid, self._widened(), 0
        guesses = [straight_guess(grid, self.request, scales)]
        while len(guesses) <= count and self.has_time():
            converged += self.refine("restart", grid, guesses[-1], COLD).converged
            guesses.append(random_guess(grid, self.request, scales, self._rng, stretch))
        if converged < enough:
            self._ask_ipopt(guesses[:IPOPT_RESTARTS])

    def restart_finer(self) -> Attempt | None:
        """The best of some restarts on ever finer grids, for dynamics too quick for the problem's own."""
        grid, best = self._finer_grid(self.engine.grid, 4), None
        while grid and not best:
            failed, self.attempts = self.attempts, []
            self.restart(FINE_RESTARTS, enough=0, grid=grid)
            best, grid = self.best(), self._finer_grid(grid, 4)
            self.attempts[:0] = failed
        return best

    def _widened(self) -> tuple[Scales, float]:
        """The scales, and their stretch, for a request whose ends lie further apart than those they came from."""
        layout, n = self.engine.formulation.request, len(self.engine.formulation.states)
        start, started, goal, wanted = (self.request[layout[part]] for part in ("start", "started", "goal", "wanted"))
        straight = [not state.wraps for state in self.engine.formulation.states]
        spread = self.scales.spread.copy()
        spread[:n] = np.maximum(spread[:n], np.abs(goal - start) * started * wanted * straight / 2)
        stretch = float((spread / self.scales.spread).max())
        self.sizes = np.concatenate([np.maximum(self.sizes[:n], spread[:n]), self.sizes[n:]])
        return replace(self.scales, spread=spread, duration=self.scales.duration * stretch**0.5), stretch**0.5

    def _ask_ipopt(self, guesses: Iterable[Array]) -> None:
        grid = self.engine.grid
        for guess in guesses:
            if self.has_time(0 if "ipopt" in vars(self.engine) else SET_UP_SECONDS["ipopt"]):
                found = self.engine.ipopt.solve(guess, self.request, self.sizes, until=self.until)
                attempt = Attempt("IPOPT restart", grid, guess, *found)
                # IPOPT keeps the duration near its guess's, so the refiner has the last word where it can.
                if not (attempt.converged and self.refine("IPOPT restart", grid, attempt.solution, POLISH).converged):
                    self.attempts.append(attempt)

    def optima(self) -> list[Attempt]:
        """One converged attempt for each distinct cost, cheapest first."""
        distinct: list[Attempt] = []
        for attempt in sorted((each for each in self.attempts if each.converged), key=lambda each: each.cost):
            if not distinct or attempt.cost - distinct[-1].cost > SAME_COST * abs(attempt.cost):
                distinct.append(attempt)
        return distinct

    def judge(self, attempt: Attempt) -> bool:
        if attempt.certificate is None:
            cost = attempt.report[2]
            _, checks, attempt.curve = self.engine.judge(attempt.grid, attempt.solution, cost, self.request, self.sizes)
            attempt.certificate = read_certificate(self.engine.formulation, checks, self._obstacle_numbers)
        return attempt.certificate.ok

    def best(self) -> Attempt | None:
        """The cheapest attempt that is certified, as it is or on a finer grid."""
        best = None
        for attempt in self.optima()[:MAX_REFUSALS]:
            if best and attempt.cost >= best.cost:
                break
            certified = self._certified(attempt)
            if certified and (not best or certified.cost < best.cost):
                best = certified
        return best

    def settled(self, attempt: Attempt) -> Attempt:
        """A certified attempt, on the first grid that doubling improves little."""
        size = self.sizes[self.engine.shooting.sizes["cost"].start]
        while self.engine.formulation.settles_grid and (finer := self._finer(attempt)):
            saving = attempt.cost - finer.cost
            if saving < SETTLED_COST * np.clip(abs(finer.cost), size / 100, size) or not self.judge(finer):
                break
            attempt = finer
        return attempt

    def _certified(self, attempt: Attempt) -> Attempt | None:
        if self.judge(attempt):
            return attempt
        again: Attempt | None = self.refine(attempt.source, attempt.grid, attempt.solution, POLISH)
        again = again if again and again.converged else attempt
        while again and not self.judge(again):
            again = self._finer(again)
        return again

    def _finer_grid(self, grid: Grid, factor: int) -> Grid | None:
        stages = factor * grid.stages
        if stages > min(self.engine.grid.stages * 2**MAX_DOUBLINGS, MAX_KNOTS):
            return None
        ready = self.has_time(0 if self.engine.has_grid(stages + 1) else SET_UP_SECONDS["grid"] * stages / 50)
        return self.engine.grid_of(stages + 1) if ready else None

    def _finer(self, attempt: Attempt) -> Attempt | None:
        """The same optimum on a grid twice as fine, if that is allowed and converges."""
        if not (grid := self._finer_grid(attempt.grid, 2)):
            return None
        parameters = self.request[self.engine.formulation.request["parameters"]]
        guess = grid.sample(attempt.grid.trajectory(attempt.solution, parameters))
        for effort in (POLISH, COLD):
            if (finer := self.refine("finer grid", grid, guess, effort)).converged:
                return finer
        return None

    def at_rest(self) -> Attempt | None:
        """The plan of no duration, if it is certified with controls at zero, at their centres or as guessed."""
        formulation, grid = self.engine.formulation, self.engine.grid
        start, goal, parameters = (self.request[formulation.request[part]] for part in ("start", "goal", "parameters"))
        cost = float(formulation.end_cost(start, np.concatenate([[0], start, goal, parameters])))
        centers = self.scales.center[len(start) :]
        guessed = grid.unpack(straight_guess(grid, self.request, self.scales))[2][0]
        for control in (0 * centers, centers, guessed):
            solution = np.concatenate([[0], np.tile(start, grid.knots), np.tile(control, grid.stages)])
            attempt = Attempt("rest", grid, solution, solution, np.array([CONVERGED, 0, cost, 0]))
            if self.judge(attempt):
                self.attempts.append(attempt)
                return attempt
        return None

    def closest(self) -> Attempt | None:
        """Of attempts that all failed, the one whose certificate best says why."""
        refused = [each for each in self.attempts if each.converged and each.certificate]
        if refused:
            return refused[-1]
        # Where IPOPT gives up, it has made the violation least, which shows best what stands in the way.
        finite = [each for each in self.attempts if each.error < inf]
        closest = min(finite, key=lambda each: (not each.source.startswith("IPOPT"), each.error), default=None)
        if closest:
            self.judge(closest)
        return closest
