"""One cycle's candidates, refined and judged until one is certified or time is up."""

from collections.abc import Iterator
from time import perf_counter
from typing import ClassVar

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles
from nmoe_planner.planning.attempts import SearchRecord
from nmoe_planner.planning.certificate import Certificate
from nmoe_planner.planning.local import LocalSolver, Task, Trial
from nmoe_planner.planning.plan import Candidate, Plan
from nmoe_planner.trajectory import Trajectory

ROUNDS = 3  # of making walls and solving between them, for a candidate that the certificate refuses
CLEARLY = 0.2  # seconds of cost by which a newcomer must beat the best so far, so that a side once taken is kept
HOPELESS = 0.2  # metres inside an obstacle: such a guess is no match for a plan that is certified and fairly cheap
PROMISING = (1.2, 2.0)  # the best cost over a guess's duration: below the first it cannot win, above the second it may
SAME_WAY = 0.2  # metres: a guess that stays this near the best is no other way round


class Contest:
    """`best` is the certified trial that leads. It is also the record behind that trial's Plan."""

    fast: ClassVar[bool] = True

    def __init__(self, solver: LocalSolver, until: float) -> None:
        self._solver, self._until = solver, until
        self._tried: list[tuple[Trial, Task]] = []
        self.best: Trial | None = None

    @property
    def has_time(self) -> bool:
        return perf_counter() < self._until

    def enter(self, trial: Trial | None, task: Task) -> None:
        """The first round is run whatever the time."""
        if not trial or (self.best and not self._might_beat(trial, self.best, task)):
            return
        for _ in range(ROUNDS):
            trial = self._solver.improve(trial, task)
            self._tried.append((trial, task))
            if not trial.converged or (self.best and trial.value > self.best.value - CLEARLY):
                return
            if self._solver.is_certified(trial, task):
                self.best = trial
                return
            if not self.has_time:
                return

    def _might_beat(self, guess: Trial, best: Trial, task: Task) -> bool:
        haste = task.aim[self._solver.corridor.aim["haste"].start]
        ratio = (best.value + (1 - haste) * best.solution[0]) / guess.solution[0]
        if ratio < PROMISING[0] or self._solver.apart(guess, best) < SAME_WAY:
            return False
        return ratio > PROMISING[1] or self._solver.depth(guess, task) < HOPELESS

    def enter_until_one_wins(self, trials: Iterator[Trial], task: Task) -> None:
        while not self.best and self.has_time and (trial := next(trials, None)):
            self.enter(trial, task)

    def plan(self, obstacles: Obstacles, parameters: Array) -> Plan | None:
        """`parameters` are the robot's own, whose limits the trial's may lie within."""
        if not (best := self.best):
            return None
        request = next(task.request for trial, task in self._tried if trial is best).copy()
        request[self._solver.formulation.request["parameters"]] = parameters
        return Plan(self._solver.formulation, request, obstacles, self, best.cost, float(best.solution[0]))

    def trajectory(self) -> Trajectory:
        assert self.best and self.best.curve is not None
        return self.best.grid.from_curve(self.best.curve)

    def certificate(self) -> Certificate:
        """That of the best or, without one, of the last that was tried."""
        return self._solver.certificate(*next((each for each in self._tried if each[0] is self.best), self._tried[-1]))

    def candidates(self) -> tuple[Candidate, ...]:
        for trial, task in self._tried:
            trial.certificate = self._solver.certificate(trial, task)
        parameters = task.request[self._solver.formulation.request["parameters"]]
        return SearchRecord([trial for trial, _ in self._tried], self.best, parameters).candidates()
