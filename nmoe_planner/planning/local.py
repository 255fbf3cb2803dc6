"""From a guess to a certified plan that ends at rest, among any number of obstacles."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Binding, compile_functions
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.ocp.body import Body, disc_centers, flat_offsets
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.attempts import Attempt
from nmoe_planner.planning.certificate import Certificate, Check, certificate_kernels, certifier, read_certificate
from nmoe_planner.planning.clearance import SEGMENTS, Clearance, Keep, sweeper
from nmoe_planner.planning.engine import DEGREES
from nmoe_planner.planning.pinch import Pinch
from nmoe_planner.planning.walls import Walls, choose_seats
from nmoe_planner.solvers.corridor import Corridor
from nmoe_planner.solvers.grid import STATE_DEGREE, Grid, held_stage
from nmoe_planner.solvers.homing import chase
from nmoe_planner.solvers.newton import CONVERGED, FAILED, Effort, refiner
from nmoe_planner.solvers.riccati import newton_kernels
from nmoe_planner.solvers.sampling import remainder

CLEAR = Effort(iterations=40, mu=5e-5, tolerance=3e-4)  # from a guess that is clear of the obstacles, or nearly
OBSTRUCTED = Effort(iterations=50, mu=1.5e-2, tolerance=1e-3)  # from one that is not: a high barrier lets it move far
EXACTLY = 1e-12  # metres: the allowance of checks that have none
NEARLY = 0.02  # metres
SPARE = 0.012  # metres that the solver keeps beyond the margin, since its walls hold exactly only for the guess


@dataclass(frozen=True, eq=False)
class Task:
    """One question to the solver."""

    request: Array  # the problem's, with no slots
    aim: Array  # as `Corridor.aim`
    table: Array  # of every obstacle
    keep: Keep
    origin: Array  # the plan's discs stay within `sight` of this point
    sight: float
    pinch: Pinch | None = None


@dataclass(eq=False)
class Trial(Attempt):
    """An attempt, with what is known of its place among the obstacles."""

    value: float = inf  # the solver's cost: the problem's own, with the pull and the want of room
    checks: Array | None = None
    sweep: Array | None = None
    excess: Array | None = None
    sectors: Array | None = None

    @property
    def end(self) -> Array:
        last = self.grid.layout["states"].stop
        return self.solution[last - len(self.grid.formulation.states) : last]


class LocalSolver:
    """The refiner and the certificate for one robot, compiled. Not thread-safe."""

    def __init__(self, formulation: Formulation, body: Body) -> None:
        self.formulation = formulation = replace(formulation, slots=0, knots=SEGMENTS + 1, grading=1.0)
        self.body, self.corridor, self.grid = body, Corridor(formulation, body), Grid(formulation, formulation.knots)
        self.sizes = size_vector(formulation, estimate_scales(formulation))
        functions = compile_functions(self._functions())
        names = "solve", "sweep_of", "chase", "what_is_left"
        self._solve, self._sweep, self.chase, self.remainder = (Binding(functions[name]) for name in names)
        self._solve.inputs[2][:], self._solve.inputs[4][:] = self.sizes, flat_offsets(body)
        self._sweep.inputs[2][:] = flat_offsets(body)
        self.clearance, self._walls = Clearance(formulation.dimension), Walls(formulation.dimension)

    def aim(self, target: Array, *settings: float) -> Array:
        """`settings` are those of `Corridor.aim`, in order."""
        return np.concatenate([target, settings, self._sweep.inputs[2]])

    def survey(self, source: str, guess: Array, task: Task) -> Trial:
        """A guess as a trial that has not been solved."""
        trial = Trial(source, self.grid, guess, guess, np.array([FAILED, 0, inf, inf]))
        trial.sweep = self._by_disc(self._sweep(guess, task.request)[0])
        return trial

    def measure(self, trial: Trial, task: Task) -> tuple[Array, Array]:
        """Each obstacle's excess clearance and sector."""
        if trial.excess is None or trial.sectors is None:
            assert trial.sweep is not None
            trial.excess, trial.sectors = self.clearance(trial.sweep, task.table, task.keep)
        return trial.excess, trial.sectors

    def depth(self, trial: Trial, task: Task) -> float:
        """How far a trial reaches into an obstacle's margin; zero if it is clear."""
        return -self.measure(trial, task)[0].min(initial=0)

    def effort(self, trial: Trial, task: Task) -> Effort:
        return CLEAR if self.depth(trial, task) < NEARLY else OBSTRUCTED

    def touched(self, task: Task) -> int | None:
        """An obstacle that the body overlaps at the start, if there is one."""
        start, standing = task.request[self.formulation.request["start"]], np.zeros(self.grid.layout.size)
        self.grid.unpack(standing)[1][:] = start
        excess = self.measure(self.survey("start", standing, task), replace(task, keep=Keep(self.body.radius, 0, 0)))[0]
        return int(excess.argmin()) if excess.min(initial=0) < 0 else None

    def walled(self, trial: Trial, task: Task) -> Array:
        """The corridor's request, with walls round a trial."""
        assert trial.sweep is not None
        seated = task.table[choose_seats(*self.measure(trial, task))]
        walls = self._walls(trial.sweep, seated, task.keep._replace(margin=task.keep.margin + SPARE))
        return np.concatenate([task.request, task.aim, walls])

    def improve(self, trial: Trial, task: Task) -> Trial:
        """The optimum between the walls round a trial. It counts as converged if it keeps the limits and dynamics."""
        self._solve.inputs[3][:] = self.effort(trial, task)
        solution, report, value, checks, curve, sweep = self._solve(trial.solution, self.walled(trial, task))
        better = Trial(trial.source, self.grid, trial.guess, solution, report, trial.probability, None, curve)
        better.value, better.checks, better.sweep = (
            value.item() if better.converged else inf,
            checks,
            self._by_disc(sweep),
        )
        return better

    def apart(self, trial: Trial, other: Trial) -> float:
        """The largest difference between the coordinates of two trials, knot by knot."""
        assert trial.sweep is not None and other.sweep is not None
        return float(np.abs(trial.sweep[0, :, 2:-1] - other.sweep[0, :, 2:-1]).max())

    def is_certified(self, trial: Trial, task: Task) -> bool:
        clear = trial.converged and self.depth(trial, task) <= 0 and self._in_sight(trial, task) >= 0
        return clear and (not task.pinch or self._outline(trial, task.pinch)[0] >= 0)

    def certificate(self, trial: Trial, task: Task) -> Certificate:
        """What `is_certified` rests on. Of the obstacles it names the one that leaves the least to spare."""
        assert trial.checks is not None and trial.sweep is not None
        checks = [Check("within sight", self._in_sight(trial, task), trial.solution[0], EXACTLY, "ends")]
        excess, sectors = self.measure(trial, task)
        if len(excess):
            worst = excess.argmin()
            time = trial.sweep[0, int(sectors[worst]) >> self.formulation.dimension, :2].mean()
            checks.append(
                Check(f"margin from obstacle {worst}", float(excess[worst]), float(time), EXACTLY, "obstacles")
            )
        if task.pinch and trial.converged:
            checks.append(Check("margin from the outline", *self._outline(trial, task.pinch), EXACTLY, "obstacles"))
        return Certificate((*read_certificate(self.formulation, trial.checks).checks, *checks))

    def _outline(self, trial: Trial, pinch: Pinch) -> tuple[float, float]:
        assert trial.curve is not None
        return pinch.spare(self.grid.from_curve(trial.curve))

    def _in_sight(self, trial: Trial, task: Task) -> float:
        assert trial.sweep is not None
        offsets = trial.sweep[..., 2:-1].reshape(-1, len(task.origin)) - task.origin
        return task.sight - task.keep.radius - float((offsets**2).sum(axis=1).max() ** 0.5 + trial.sweep[..., -1].max())

    def _by_disc(self, sweep: Array) -> Array:
        return sweep.reshape(SEGMENTS, self.body.discs, -1).transpose(1, 0, 2)

    def _functions(self) -> list[ca.Function]:
        formulation, grid, corridor = self.formulation, self.grid, self.corridor
        kernels = [*newton_kernels(corridor), *certificate_kernels(formulation, DEGREES)]
        named = {function.name(): function for function in kernels}
        refine, certify = refiner(corridor, named, corridor.grid), certifier(formulation, named, DEGREES, grid.stages)
        sweep = sweeper(disc_centers(formulation, self.body), STATE_DEGREE).map(grid.stages)

        _, request, sizes, effort = refine.mx_in()
        guess, offsets = ca.MX.sym("guess", grid.layout.size), ca.MX.sym("offsets", len(flat_offsets(self.body)))
        plain = ca.MX.sym("plain", formulation.request.size)
        parts = formulation.request.split(plain)
        duration, states, controls = grid.split(guess)
        bent = states + (parts["start"] - states[:, 0]) @ ca.DM(1 - grid.fractions).T
        curve = grid.curve(ca.veccat(duration, bent, controls), parts["parameters"])
        breaks, points, _ = grid.curve_layout.split(curve).values()
        times, points = ca.horzcat(breaks[:-1], breaks[1:]).T, ca.reshape(points, states.size1(), -1)
        sweep_of = ca.Function(
            "sweep_of", [guess, plain, offsets], [sweep(times, points, parts["parameters"], offsets)]
        )

        elastic = ca.veccat(duration, states, ca.vertcat(controls, ca.MX.zeros(2, grid.stages)))
        found, report = refine(elastic, request, sizes, effort)
        (duration, states, controls), own = corridor.grid.split(found), request[: formulation.request.size]
        parts, solution = formulation.request.split(own), ca.veccat(duration, states, controls[:-2, :])
        constants = ca.vertcat(duration, parts["start"], parts["goal"], parts["parameters"])
        timing = (duration * ca.DM(each).T for each in (grid.fractions[:-1], np.diff(grid.fractions)))
        running = held_stage(formulation).map(grid.stages)(states[:, :-1], controls[:-2, :], *timing, constants)[1]
        cost, curve = (
            ca.sum2(running) + formulation.end_cost(states[:, -1], constants),
            grid.curve(solution, parts["parameters"]),
        )
        sound, checks = certify(curve, cost, own, sizes)
        verdict = ca.vertcat(ca.if_else(sound, CONVERGED, FAILED), report[1], cost, report[3])
        outputs = [solution, verdict, report[2], checks, curve, sweep_of(solution, own, offsets)]
        return [
            ca.Function("solve", [guess, request, sizes, effort, offsets], outputs),
            sweep_of,
            chase(grid),
            remainder(grid),
        ]
