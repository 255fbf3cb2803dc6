"""One problem's requests, the tasks that peers get for them, and the judging of every answer."""

from dataclasses import dataclass
from math import inf
from time import process_time

import numpy as np
from child import PATIENCE
from statement import Statement

import nmoe_planner as nmoe
from nmoe_planner.codegen import Binding
from nmoe_planner.ocp.requests import RequestReader, draw_requests
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.engine import Engine
from nmoe_planner.planning.online import OnlinePath
from nmoe_planner.planning.search import Search
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.guesses import random_guess, straight_guess
from nmoe_planner.solvers.newton import WARM, Sweeps

SEARCHES = 16  # the refiner's own restarts, which with every contestant's answers give the best known cost


@dataclass
class Answer:
    seconds: float
    converged: bool
    iterations: int
    cost: float  # infinite unless it is certified


class Contest:
    def __init__(self, name, count, seed):
        self.name, self.seed, self.planner = name, seed, nmoe.Planner.load(name)
        formulation, model = self.planner.formulation, self.planner.model
        self.requests = draw_requests(self.planner.problem, count, np.random.default_rng(seed))
        self._vectors = [RequestReader(formulation).read(**request) for request in self.requests]
        self._statement, self._sizes = Statement(formulation, model.knots), size_vector(formulation, model.scales)
        self._engine = Engine(formulation, model.knots, OnlinePath(model, Grid(formulation, model.knots)).functions)
        self._opening = Binding(Sweeps(self._engine.shooting, self._engine.functions, self._engine.grid).opening())
        self.best = np.full(count, inf)

    def ours(self, index):
        self.planner.plan(**self.requests[index - 1])  # the peers have flushed the caches; they get such a run too
        began = process_time()
        plan = self.planner.plan(**self.requests[index])
        seconds, self.best[index] = process_time() - began, min(self.best[index], plan.cost)
        return Answer(seconds, plan.ok, sum(each.iterations for each in plan.candidates), plan.cost)

    def search(self, index):
        search = Search(self._engine, self._vectors[index], self.planner.scales, self._sizes)
        search.restart(SEARCHES, enough=0)
        self.best[index] = min(self.best[index], next((a.cost for a in search.optima() if search.judge(a)), inf))

    def cold(self, index, attempt):
        """From the straight line at first, and then from the random guesses that the planner's own restarts use."""
        given = self._engine.grid, self._vectors[index], self.planner.scales
        guess = (
            random_guess(*given, np.random.default_rng([self.seed, index, attempt]))
            if attempt
            else straight_guess(*given)
        )
        return self._statement.task(guess, self._vectors[index], self._sizes)

    def warm(self, index):
        """From the likeliest expert's prediction, with the multipliers that the refiner would begin with."""

        def opening(posed, data):
            columns, end = self._opening(posed, data, WARM.mu)
            return columns.reshape(self._engine.grid.stages, -1), end

        guess = self._engine.grid.sample(self.planner.predict(**self.requests[index]))
        return self._statement.task(guess, self._vectors[index], self._sizes, opening)

    def ask(self, child, index, task):
        """A peer's answer. It is judged by the planner's certificate, off the clock."""
        if (result := child.solve(task)) is None:
            return Answer(PATIENCE, False, 0, inf)
        seconds, converged, iterations, cost, table = result
        cost *= self._sizes[self._engine.shooting.sizes["cost"].start]
        solution = self._statement.solution(table, task.data)
        if not (
            converged and self._engine.judge(self._engine.grid, solution, cost, self._vectors[index], self._sizes)[0]
        ):
            cost = inf
        self.best[index] = min(self.best[index], cost)
        return Answer(seconds, converged, iterations, cost)
