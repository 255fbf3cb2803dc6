"""One cycle's candidates, refined and judged until one is certified or time is up."""

from collections.abc import Iterable
from time import perf_counter

from nmoe_planner.planning.local import LocalSolver, Task, Trial

ROUNDS = 3  # of making walls and solving between them, for a candidate that the certificate refuses
CLEARLY = 0.2  # seconds of cost by which a newcomer must beat the best so far, so that a side once taken is kept


class Contest:
    """`best` is the certified trial that leads, and `trials` are all that were solved."""

    def __init__(self, solver: LocalSolver, until: float) -> None:
        self._solver, self._until = solver, until
        self.trials: list[Trial] = []
        self.best: Trial | None = None

    @property
    def has_time(self) -> bool:
        return perf_counter() < self._until

    def enter(self, trial: Trial | None, task: Task) -> None:
        """The first round is always run."""
        for _ in range(ROUNDS if trial else 0):
            assert trial
            before, trial = trial, self._solver.improve(trial, task)
            self.trials.append(trial)
            if not trial.converged or (self.best and trial.value > self.best.value - CLEARLY):
                # A first round's walls may be far from the best, but one that leaves it well behind is not worth more.
                if not trial.converged or before.converged or not self.best or trial.value > self.best.value + CLEARLY:
                    return
            elif self._solver.is_certified(trial, task):
                self.best = trial
                return
            if not self.has_time:
                return

    def enter_until_one_wins(self, trials: Iterable[Trial | None], task: Task) -> None:
        pending = iter(trials)
        while not self.best and self.has_time and (trial := next(pending, False)) is not False:
            self.enter(trial, task)  # type: ignore[arg-type]
