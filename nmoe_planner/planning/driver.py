"""Driving through clutter: each cycle, a certified plan that ends at rest inside what has been seen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from math import inf, tau
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from nmoe_planner import catalog
from nmoe_planner.arrays import Array
from nmoe_planner.networks import Model
from nmoe_planner.ocp import Obstacles, Problem
from nmoe_planner.ocp.fingerprint import check_fingerprint
from nmoe_planner.planning.clearance import Keep
from nmoe_planner.planning.contest import Contest
from nmoe_planner.planning.driving import Destination, Driving
from nmoe_planner.planning.guesses import Guesses
from nmoe_planner.planning.local import LocalSolver, Task, Trial
from nmoe_planner.planning.plan import Plan
from nmoe_planner.planning.situation import Answer, Progress, Situation
from nmoe_planner.solvers.homing import WAYPOINTS
from nmoe_planner.world.router import Router

HEDGE = 0.12  # seconds of a moving obstacle's way that are added to its margin
ROOM = 0.25  # metres beyond the margin that are wanted at top speed
PULL, BREACH = 18.0, 4.0  # seconds of cost for getting nowhere; and the cost of a breach, against that of as much miss
BRIEFEST = {"drive": 0.4, "stop": 0.1}  # seconds
PACES = (0.7, 0.35, 1.0)  # of the top speed, at which the route is chased for a guess
SHORT = 0.15  # of the way to the target: a plan that misses more has the route tried beside it
ASTRAY, OFF_STATE, LOST = (
    0.03,
    0.08,
    3,
)  # metres, or scales, from the plan; and how many times that is too far to rejoin
SETTLING = 0.8  # seconds: the end of a plan to the goal is left as it is
PATIENCE = 10.0  # seconds without getting anywhere, after which the goal counts as blocked
SHARE = 0.4  # of the deadline, after which no candidate is begun: the last may be slow, and a stop may be needed
UNHURRIED, LEAST_HASTE = 0.04, 0.1  # seconds of lead that halve the cost of time; and its least share


class Driver:
    """The Replanner's source for a problem with a homing law. Construction compiles, or loads from the cache."""

    drives = True

    def __init__(self, problem: Problem, model: Model | None = None, options: Driving | None = None) -> None:
        self.problem, self.options = problem, options or Driving()
        self.formulation = formulation = problem.formulation
        if formulation.homing is None or formulation.fixed_duration is not None:
            raise ValueError(f"{problem.name} cannot be driven: that needs a free duration and a call to homing(...)")
        if model:
            check_fingerprint(formulation, model.fingerprint, "the model")
        self._entries, self._body, self._reach = formulation.position_entries, self.options.body, self.options.reach
        self._solver = LocalSolver(formulation, self._body)
        self._guesses = Guesses(formulation, self._solver, model if self.options.network else None)
        self._keep = Keep(self._body.radius, self.options.margin, HEDGE)
        self._router = Router(formulation.dimension, self._body.radius + self.options.margin, ROOM, self.options.sight)
        self._turns = tau * np.array([state.wraps for state in formulation.states])
        self._leeway = OFF_STATE * self._solver.sizes[: len(formulation.states)]
        self._nothing = Obstacles(np.zeros((0, formulation.dimension)), [])
        self._destination: Destination | None = None
        self._held: Trial | None = None  # behind the plan in force
        self._stopping, self._cycles = False, 0
        self._milestone = -inf, np.full(formulation.dimension, inf)  # when and where it last got somewhere

    @classmethod
    def load(cls, name: str | Path, problem: Problem | str | None = None, options: Driving | None = None) -> Driver:
        """With a shipped model by name, or a model file. `problem` is as in `Planner.load`."""
        model = Model.load(catalog.find_model(name))
        return cls(catalog.problem_of(model.problem_name, problem), model, options)

    @property
    def route(self) -> Array:
        """Its corners, one a row."""
        return self._router.route.points if self._router.route else np.zeros((0, self.formulation.dimension))

    @property
    def remaining(self) -> float:
        """Metres along the route."""
        return self._router.route.length - self._router.mark if self._router.route else inf

    def aim(self, goal: Any, parameters: Mapping[str, Any], guide: Array | None) -> None:
        before, self._destination = self._destination, Destination(self.formulation, goal, parameters)
        self._router.aim(self._destination.position, guide)
        if not before or np.linalg.norm(before.position - self._destination.position) > self.options.tolerance:
            self._milestone = -inf, self._milestone[1] + inf

    def forget(self) -> None:
        self._router.forget()
        self._milestone, self._cycles = (-inf, self._milestone[1] + inf), 0

    def answer(self, situation: Situation) -> Answer:
        destination, options, held = self._destination, self.options, situation.plan
        assert destination
        if not situation.obstacles:
            situation = situation._replace(obstacles=self._nothing)
        until = perf_counter() + SHARE * (inf if situation.deadline is None else situation.deadline)
        left = held.end - situation.time if held else -inf
        start, astray = self._start(situation, destination)
        if held and left <= 0 and situation.final and destination.is_met(situation.state, options, leniency=1.5):
            return Answer(None, True, True, options.period, Progress.ARRIVED)
        stop = self._task(situation, start, destination.rest, start[self._entries], "stop")
        if situation.final and 0 < left < SETTLING and astray <= 1 and self._is_clear(situation, stop):
            return Answer(None, True, True, options.period, Progress.DRIVING)

        if not held and (touched := self._solver.touched(stop)) is not None:
            return Answer(None, False, False, options.period, Progress.EMERGENCY, f"it touches obstacle {touched}")

        contest, there = Contest(self._solver, until), destination.is_met(start, options)
        status, reason = Progress.WAITING, situation.halt
        if reason:
            self._milestone = situation.time, start[self._entries]
        elif there and (left <= 0 or not situation.final):
            status = Progress.DRIVING
        else:
            status, reason, task = self._drive(situation, start, contest)
            if contest.best and task:
                final = task.request[self.formulation.request["wanted"]][self._entries].all()
                return self._adopt(contest, task, situation, bool(final), status, reason)

        # The plan in force is itself a stop, but a robot that is told to halt should not run it out.
        halting = bool(situation.halt) or there
        if held and astray <= LOST and (self._stopping or not halting or left <= 0) and self._is_clear(situation, stop):
            if astray <= 1 or not halting:
                final = not situation.halt and destination.is_met(held.trajectory.state_points[-1, -1], options)
                return Answer(None, True, final, options.period, status, reason)
        for task in (stop, replace(stop, keep=Keep(self._body.radius, 0, 0))):
            contest.enter(self._guesses.braking(destination, task), task)
            if not contest.best and held:
                contest.enter(self._guesses.remainder(held.trajectory, situation.time - held.start, task), task)
            if contest.best:
                end = self._solver.grid.unpack(contest.best.solution)[1][-1]
                final = not situation.halt and destination.is_met(end, options)
                return self._adopt(contest, task, situation, final, status, reason, stopping=True)
            if held and astray <= LOST and self._is_clear(situation, task):
                return Answer(None, True, False, options.period, status, reason)
        failures = contest.certificate().failures
        reason = f"no way to stop is certified: {failures[0] if failures else 'the solver failed'}"
        return Answer(None, False, False, options.period, Progress.EMERGENCY, reason)

    def _start(self, situation: Situation, destination: Destination) -> tuple[Array, float]:
        """Where a new plan begins, and how far the robot is from the plan in force; up to 1 it is on it.

        A robot that is on its plan continues from the plan, so that noise is left to the tracker.
        """
        state, astray = situation.state, inf
        if held := situation.plan:
            planned = held.trajectory.state(situation.time - held.start)
            gap = state - planned
            gap -= self._turns * np.rint(gap / tau)
            astray = max(float(np.linalg.norm(gap[self._entries])) / ASTRAY, np.abs(gap / self._leeway).max())
            state = planned if astray <= 1 else planned + gap
        within = state.clip(*destination.limits[:, : len(state)])
        within[self._entries] = state[self._entries]
        return within, astray

    def _task(self, situation: Situation, start: Array, request: Array, target: Array, kind: str) -> Task:
        request = request[: self._solver.formulation.request.size].copy()
        request[: len(start)], pull = start, PULL / self._horizon()
        haste = 1 if kind == "stop" else max(1 / (1 + situation.lead / UNHURRIED), LEAST_HASTE)
        aim = self._solver.aim(target, pull * (kind == "drive"), BREACH * pull, ROOM, haste, BRIEFEST[kind])
        origin = start[self._entries] if situation.origin is None else situation.origin
        return Task(request, aim, situation.obstacles.table, self._keep, origin, self.options.sight)

    def _horizon(self) -> float:
        """Metres along the route to the target: enough to reach top speed, and to see round the next obstacle."""
        assert self._destination
        speed, stopping = self._destination.top_speed, self._destination.stopping_time
        return min(self._reach, max(speed * (1.2 + stopping), min(4 * self._body.extent + 0.5, 6 * speed)))

    def _drive(self, situation: Situation, start: Array, contest: Contest) -> tuple[Progress, str, Task | None]:
        """Fill the contest with plans along the route."""
        destination, router, here = self._destination, self._router, start[self._entries]
        assert destination
        origin = here if situation.origin is None else situation.origin
        route = router.update(situation.time, here, situation.obstacles, origin, destination.limits[:, self._entries])
        end = min(router.mark + self._horizon(), route.length)
        marks = np.linspace(router.mark, end, WAYPOINTS)
        waypoints = route.at(marks)
        beyond = np.sqrt(((waypoints - origin) ** 2).sum(axis=1)) - self._reach
        if (beyond > 0).any():
            first = int((beyond > 0).argmax())
            end = np.interp(0, beyond[max(first - 1, 0) : first + 1], marks[max(first - 1, 0) : first + 1])
            waypoints = route.at(np.linspace(router.mark, end, WAYPOINTS))

        if np.linalg.norm(here - self._milestone[1]) > 2 * ROOM:
            self._milestone = situation.time, here
        status, reason, last = Progress.DRIVING, "", router.open and end == route.length
        if not router.open:
            status, reason = Progress.BLOCKED, "no route leads to the goal"
        elif situation.time > self._milestone[0] + PATIENCE:
            status, reason = Progress.BLOCKED, f"it has got no nearer to the goal for {PATIENCE:g} s"
        cause = "it is at the edge of what has been seen"
        if last or np.linalg.norm(waypoints[-1] - here) > 2 * self.options.tolerance:
            cause, self._cycles = "no plan along the route is certified", self._cycles + 1
            for request in (destination.exact, destination.rest)[not last :]:
                task = self._task(situation, start, request, waypoints[-1], "drive")
                self._compete(contest, situation, task, waypoints)
                if contest.best:
                    return status, reason, task
        return (status, reason, None) if reason else (Progress.WAITING, cause, None)

    def _compete(self, contest: Contest, situation: Situation, task: Task, waypoints: Array) -> None:
        guesses, destination, held, target = self._guesses, self._destination, situation.plan, waypoints[-1]
        assert destination
        first = held and guesses.remainder(held.trajectory, situation.time - held.start, task)
        contest.enter(first, task)
        paces = [PACES[(self._cycles + turn) % len(PACES)] for turn in range(len(PACES))]
        if not first or (contest.has_time and self._falls_short(contest.best, target)):
            contest.enter(chased := guesses.along(waypoints, paces.pop(0), destination, task), task)
            first = first or chased
        # One expert a cycle, the likeliest every other time; all of them, and the other paces, when nothing holds.
        ranks = list(range(guesses.experts))
        if ranks and contest.has_time:
            rank = ranks.pop(0 if self._cycles % 2 else self._cycles // 2 % len(ranks))
            contest.enter(guesses.expert(rank, target, first, task), task)
        contest.enter_until_one_wins((guesses.expert(rank, target, first, task) for rank in ranks), task)
        contest.enter_until_one_wins((guesses.along(waypoints, pace, destination, task) for pace in paces), task)

    def _falls_short(self, trial: Trial | None, target: Array) -> bool:
        end = trial and self._solver.grid.unpack(trial.solution)[1][-1, self._entries]
        return end is None or bool(np.linalg.norm(end - target) > SHORT * self._horizon())

    def _is_clear(self, situation: Situation, task: Task) -> bool:
        """Whether what is left of the plan in force keeps half of the margins from the obstacles as they now are."""
        assert situation.plan and self._held and self._held.sweep is not None
        keep = Keep(task.keep.radius, task.keep.margin / 2, task.keep.hedge / 2)
        return self._solver.clearance.keeps(self._held.sweep, situation.time - situation.plan.start, task.table, keep)

    def _adopt(
        self,
        contest: Contest,
        task: Task,
        situation: Situation,
        final: bool,
        status: Progress,
        reason: str,
        stopping: bool = False,
    ) -> Answer:
        best, formulation = contest.best, self._solver.formulation
        assert best
        self._held, self._stopping, record = best, stopping, contest
        plan = Plan(formulation, task.request, situation.obstacles, record, best.cost, float(best.solution[0]))
        return Answer(plan, False, final, self.options.period, status, reason)
