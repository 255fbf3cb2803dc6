"""Driving through clutter: each cycle, a certified plan that ends at rest inside what has been seen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import hypot, inf, tau
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from nmoe_planner import catalog
from nmoe_planner.arrays import Array
from nmoe_planner.networks import Model
from nmoe_planner.ocp import Obstacles, Problem
from nmoe_planner.ocp.fingerprint import check_fingerprint
from nmoe_planner.planning.advance import Advance
from nmoe_planner.planning.clearance import Keep
from nmoe_planner.planning.contest import Contest
from nmoe_planner.planning.driving import ROOM, Destination, Driving
from nmoe_planner.planning.easing import Easing
from nmoe_planner.planning.guesses import Guesses
from nmoe_planner.planning.local import LocalSolver, Task, Trial
from nmoe_planner.planning.pinch import Outline
from nmoe_planner.planning.situation import Answer, Progress, Situation

HEDGE = 0.12  # seconds of a moving obstacle's way that are added to its margin
PULL, BREACH = 18.0, 4.0  # seconds of cost for getting nowhere; and the cost of a breach, against as much of a miss
BRIEFEST_DRIVE, BRIEFEST_STOP = 0.4, 0.1  # seconds
ASTRAY, OFF_STATE = 0.03, 0.08  # metres, and scales of any state, within which the robot is on its plan
LOST = 3  # times those, past which it cannot rejoin it
SETTLING = 0.8  # seconds: so much of the end of a plan to the goal is left as it is
LENIENCE = 1.5  # on the tolerances of a robot that has arrived, so that noise does not send it off again
SHARE = 0.4  # of the deadline, after which no candidate is begun: the last may be slow, and a stop may be needed
WARY = 0.8  # on the strength of weak actuators, which is known only roughly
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
        self._entries, self.solver = formulation.position_entries, LocalSolver(formulation, self.options.body)
        self._guesses = Guesses(formulation, self.solver, model if self.options.network else None)
        self._advance = Advance(self.solver, self._guesses, self.options)
        self._keep = Keep(self.solver.body.radius, self.options.margin, HEDGE)
        self._turns = tau * np.array([state.wraps for state in formulation.states])
        self._leeway = OFF_STATE * self.solver.sizes[: len(formulation.states)]
        self._easing = Easing(formulation, LOST * self._leeway, LOST * ASTRAY)
        self._outline = Outline.of(formulation, self.options)
        self._nothing = Obstacles(np.zeros((0, formulation.dimension)), [])
        self._destination: Destination | None = None
        self._held: Trial | None = None  # behind the plan in force
        self._stopping = False  # whether that is a stop

    @classmethod
    def load(cls, name: str | Path, problem: Problem | str | None = None, options: Driving | None = None) -> Driver:
        """With a shipped model by name, or a model file. `problem` is as in `Planner.load`."""
        model = Model.load(catalog.find_model(name))
        return cls(catalog.problem_of(model.problem_name, problem), model, options)

    @property
    def route(self) -> Array:
        """Its corners, one a row."""
        route = self._advance.router.route
        return route.points if route else np.zeros((0, self.formulation.dimension))

    def remaining(self, position: Array) -> float:
        """Metres along the route. The router's own mark stands still during the last plan."""
        route, mark = self._advance.router.route, self._advance.router.mark
        return route.length - route.locate(position, mark, mark + self.options.sight)[0] if route else inf

    def aim(self, goal: Any, parameters: Mapping[str, Any], guide: Array | None) -> None:
        before, self._destination = self._destination, Destination(self.formulation, goal, parameters)
        self._advance.router.aim(self._destination.position, guide)
        if not before or np.linalg.norm(before.position - self._destination.position) > self.options.tolerance:
            self._advance.be_patient()

    def forget(self) -> None:
        self._advance.forget()

    def answer(self, situation: Situation) -> Answer:
        """A new plan along the route; or else the plan in force, if it is still clear; or else a stop."""
        assert self._destination
        options, held, own = self.options, situation.plan, self._destination.parameters
        destination = self._destination.weakened(situation.authority * (WARY if situation.authority < 1 else 1))
        contest = Contest(
            self.solver, perf_counter() + SHARE * (inf if situation.deadline is None else situation.deadline)
        )
        left = held.end - situation.time if held else -inf
        if held and left <= 0 and situation.final and destination.is_met(situation.state, options, LENIENCE):
            return Answer(None, True, True, options.period, Progress.ARRIVED)
        start, astray = self._start(situation, destination)
        origin = start[self._entries] if situation.origin is None else situation.origin
        situation = situation._replace(state=start, origin=origin, obstacles=situation.obstacles or self._nothing)
        ask, status, reason = partial(self._task, situation, destination), Progress.WAITING, situation.halt
        if situation.final and 0 < left < SETTLING and astray <= 1 and self._is_clear(situation, self._keep):
            return Answer(None, True, True, options.period, Progress.DRIVING)
        if not held and (touched := self.solver.touched(ask(destination.rest))) is not None:
            return Answer(None, False, False, options.period, Progress.EMERGENCY, f"it touches obstacle {touched}")

        there = destination.is_met(start, options) and (
            left <= 0 or not situation.final or self._stopping or astray > 1
        )
        if situation.halt:
            self._advance.be_patient()
        elif there:
            status = Progress.DRIVING
        else:
            status, reason = self._advance.fill(contest, situation, destination, ask)
        stopping, halting = not contest.best, bool(situation.halt) or there
        # The plan in force is itself a stop, but a robot that is told to halt should not run it out.
        usable = astray <= (1 if halting else LOST) and (self._stopping or not halting or left <= 0)
        keeps = stopping and usable and self._is_clear(situation, self._keep)
        if stopping and not keeps:
            keeps = self._stop(contest, situation, destination, astray <= LOST)
        if not contest.best and not keeps:
            cause = next(iter(contest.certificate().failures), "the solver failed")
            return Answer(None, False, False, options.period, Progress.EMERGENCY, f"no stop is certified: {cause}")
        if contest.best:
            self._held, self._stopping = contest.best, stopping
        assert self._held
        final = not situation.halt and destination.is_met(self._held.end, options)
        return Answer(contest.plan(situation.obstacles, own), keeps, final, options.period, status, reason)

    def _stop(self, contest: Contest, situation: Situation, destination: Destination, on_plan: bool) -> bool:
        """Enter stops, with the margins and then without. True if it is better to keep the plan in force."""
        task = self._task(situation, destination, destination.rest)
        for keep in (self._keep, Keep(self._keep.radius, 0, 0)):
            task = replace(task, keep=keep)
            contest.enter(self._guesses.braking(destination, task), task)
            if not contest.best:
                contest.enter(self._guesses.remainder(task), task)
            if contest.best:
                return False
            if on_plan and self._is_clear(situation, keep):
                return True
        return False

    def _start(self, situation: Situation, destination: Destination) -> tuple[Array, float]:
        """Where a new plan begins, and how far the robot is from the plan in force; up to 1 it is on it.

        A robot that is on its plan continues from the plan, so that noise is left to the tracker.
        """
        state, astray, held = situation.state, inf, situation.plan
        planned = self._guesses.hold(self._held, situation.time - held.start) if held else self._guesses.hold(None)
        if planned is not None:
            gap = state - planned
            gap -= self._turns * np.rint(gap / tau)
            astray = max(hypot(*gap[self._entries]) / ASTRAY, np.abs(gap / self._leeway).max())
            if astray <= 1 and not situation.new_goal:
                return planned, astray
            state = planned if astray <= 1 else planned + gap
        return self._easing(state, destination), astray

    def _task(
        self,
        situation: Situation,
        destination: Destination,
        request: Array,
        target: Array | None = None,
        urge: float = 1.0,
    ) -> Task:
        """Without a target, it is to stop as soon as it can."""
        request, pull = (
            request[: self.solver.formulation.request.size].copy(),
            PULL / self._advance.horizon(destination),
        )
        request[: len(situation.state)] = situation.state
        assert situation.origin is not None
        if target is None:
            aim = self.solver.aim(situation.origin, 0, BREACH * pull, ROOM, 1, BRIEFEST_STOP)
        else:
            haste = max(1 / (1 + situation.lead / UNHURRIED), LEAST_HASTE)
            aim = self.solver.aim(target, urge * pull, max(BREACH, 2 * urge) * pull, ROOM, haste, BRIEFEST_DRIVE)
        table = situation.obstacles.table
        table, pinch = self._outline.pinch(situation.state, table) if self._outline else (table, None)
        return Task(request, aim, table, self._keep, situation.origin, self.options.sight, pinch)

    def _is_clear(self, situation: Situation, keep: Keep) -> bool:
        """Whether what is left of the plan in force keeps half of these margins from the obstacles as they now are."""
        assert situation.plan and self._held and self._held.sweep is not None
        since, half = situation.time - situation.plan.start, Keep(keep.radius, keep.margin / 2, keep.hedge / 2)
        return self.solver.clearance.keeps(self._held.sweep, since, situation.obstacles.table, half)
