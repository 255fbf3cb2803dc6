"""The record of what was tried for one request."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import ClassVar

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.planning.certificate import Certificate, read_certificate
from nmoe_planner.planning.online import SUMMARY, OnlinePath
from nmoe_planner.planning.plan import Candidate
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.newton import CONVERGED
from nmoe_planner.trajectory import Trajectory


@dataclass(eq=False)
class Attempt:
    """One run of a solver, and the certificate's word on it once that has been asked."""

    source: str
    grid: Grid
    guess: Array
    solution: Array
    report: Array
    probability: float | None = None
    certificate: Certificate | None = None
    curve: Array | None = None

    @property
    def converged(self) -> bool:
        return self.report[0] == CONVERGED

    @property
    def cost(self) -> float:
        return float(self.report[2]) if self.converged else inf

    @property
    def error(self) -> float:
        """How far the solution is from meeting the constraints, in scaled units."""
        return float(self.report[3]) if np.isfinite(self.solution.sum() + self.report[3]) else inf


@dataclass(frozen=True)
class SearchRecord:
    attempts: Sequence[Attempt]
    chosen: Attempt | None  # certified, or else the closest to it
    parameters: Array
    fast: ClassVar[bool] = False

    def trajectory(self) -> Trajectory:
        assert self.chosen and self.chosen.curve is not None
        return self.chosen.grid.from_curve(self.chosen.curve)

    def certificate(self) -> Certificate:
        return (self.chosen and self.chosen.certificate) or Certificate(())

    def candidates(self) -> tuple[Candidate, ...]:
        return tuple(
            Candidate(
                each.source,
                each.probability,
                each.grid.trajectory(each.guess, self.parameters),
                each.grid.trajectory(each.solution, self.parameters) if each.converged else None,
                each.cost,
                int(each.report[1]),
                self._outcome(each),
            )
            for each in self.attempts
            if each.converged or np.isfinite(each.grid.curve(each.guess, self.parameters).full()).all()
        )

    def _outcome(self, attempt: Attempt) -> str:
        if not attempt.converged:
            return "did not converge"
        if attempt.certificate and not attempt.certificate.ok:
            return f"refused: {attempt.certificate.failures[0]}"
        return "chosen" if attempt is self.chosen else "no cheaper"


class OnlineRecord:
    """The compiled path's answer, still as one vector."""

    __slots__ = ("_answer", "_path", "_request")
    fast: ClassVar[bool] = True

    def __init__(self, path: OnlinePath, answer: Array, request: Array) -> None:
        self._path, self._answer, self._request = path, answer, request

    def trajectory(self) -> Trajectory:
        return self._path.grid.from_curve(self._answer[self._path.answer["curve"]])

    def certificate(self) -> Certificate:
        return read_certificate(self._path.formulation, self._answer[self._path.answer["checks"]])

    def candidates(self) -> tuple[Candidate, ...]:
        attempts, parameters = self.attempts(), self._request[self._path.formulation.request["parameters"]]
        return SearchRecord(attempts, attempts[int(self._answer[SUMMARY["chosen"].start])], parameters).candidates()

    def attempts(self) -> list[Attempt]:
        path, attempts = self._path, []
        for record in self._answer[path.answer["attempts"]].reshape(path.count, -1):
            (expert,), (probability,), report, guess, solution = (record[part] for part in path.attempt.slices.values())
            if report.any():
                attempts.append(Attempt(f"expert {expert:.0f}", path.grid, guess, solution, report, float(probability)))
        return attempts
