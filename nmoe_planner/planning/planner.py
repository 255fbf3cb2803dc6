"""The planner that users call."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from math import inf
from numbers import Real
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from nmoe_planner import catalog
from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.codegen import Binding
from nmoe_planner.networks import Model
from nmoe_planner.ocp import Obstacles, Problem
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.ocp.fingerprint import check_fingerprint
from nmoe_planner.ocp.problem import PLAN_KEYWORDS, REQUEST_KEYWORDS
from nmoe_planner.ocp.requests import NO_OBSTACLES, RequestReader
from nmoe_planner.ocp.tolerances import size_vector
from nmoe_planner.planning.attempts import OnlineRecord
from nmoe_planner.planning.collocated import collocated_plan
from nmoe_planner.planning.crowd import MAX_SEATS, Crowd
from nmoe_planner.planning.engine import Engine
from nmoe_planner.planning.fallback import Fallback
from nmoe_planner.planning.online import SUMMARY, OnlinePath
from nmoe_planner.planning.plan import Plan
from nmoe_planner.solvers.collocation import Collocation
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.guesses import straight_guess
from nmoe_planner.trajectory import Trajectory


class Planner:
    """Certified plans for one problem: in microseconds with a model, and by restarts without one.

    Construction compiles, or loads from the cache, and warms up. Calls from several threads take turns.
    """

    def __init__(self, problem: Problem, model: Model | None = None) -> None:
        if not isinstance(problem, Problem):
            raise ValueError(f"problem must be a Problem, not {problem!r:.80}; for a name or a file use Planner.load")
        if model is not None and not isinstance(model, Model):
            raise ValueError(f"model must be a Model, not {model!r:.80}; for a file use Planner.load")
        self.problem, self.model, self.formulation = problem, model, problem.formulation
        formulation = self.formulation
        self._reader, self._lock = RequestReader(formulation), threading.Lock()
        if model:
            check_fingerprint(formulation, model.fingerprint, "the model")
        self.scales = model.scales if model else estimate_scales(formulation)
        sizes, typical = size_vector(formulation, self.scales), self._reader.middle()
        if model:
            self._path = OnlinePath(model, Grid(formulation, model.knots))
            self._engine = Engine(formulation, model.knots, self._path.functions)
            bindings = [Binding(self._engine.functions[name]) for name in ("answer", "draft", "predict")]
            self._answer, self._draft, self._predict = bindings
            for binding in bindings:
                binding(typical, inf, sizes, self._path.scaling_vector(), model.network.weights)
        else:
            self._engine = Engine(formulation, formulation.knots)
        self._engine.time_iterations(typical, sizes, self.scales)
        if formulation.position:  # so that no deadline pays for compiling it
            self._engine.bulk.from_line(typical, np.zeros((1, formulation.slot_size)))
        self._fallback = Fallback(self._engine, self.scales, sizes, measured=model is not None)

    @classmethod
    def load(cls, name: str | Path, problem: Problem | str | None = None) -> Planner:
        """A shipped planner by name, or a model file's. `problem` is a Problem, a name or "my_file.py:my_problem"."""
        model = Model.load(catalog.find_model(name))
        return cls(catalog.problem_of(model.problem_name, problem), model)

    def plan(
        self,
        *,
        start: Any = None,
        goal: Any = None,
        obstacles: Obstacles | None = None,
        guess: Trajectory | Plan | None = None,
        deadline: float | None = None,
        parameters: Mapping[str, Any] | None = None,
        optimal: bool = True,
        **named: Any,
    ) -> Plan:
        """The cheapest certified plan that was found, or a status that says why there is none.

        `start` and `goal` are vectors in declared order, or mappings by name; a goal's omitted entries are free.
        `guess` is refined beside the model's own. `deadline` is in seconds from now. Parameters are given as a
        mapping or as keywords. Unless `optimal`, the model's prediction is the plan wherever it is certified as it
        is, and the solver runs only where it is not. A malformed request raises ValueError.
        """
        until = inf if deadline is None else perf_counter() + _seconds(deadline)
        parameters = self._reader.merged(parameters, named, PLAN_KEYWORDS) if named else parameters
        request = self._reader.read(start, goal, obstacles, parameters)
        with self._lock:
            crowd, tried, familiar = None, [], False
            if obstacles is not None and len(obstacles) > self.formulation.slots:
                crowd = Crowd(self._engine, request, obstacles)
                request = crowd.request(self.formulation)
            if self.model:
                answer = self._ask_model(request, until, optimal)
                record = OnlineRecord(self._path, answer, request)
                certified, familiar, cost, duration, _ = answer[: SUMMARY.size].tolist()
                if certified and familiar and guess is None and crowd is None:
                    return Plan(self.formulation, request, obstacles, record, cost, duration)
                tried = record.attempts()
            obstacles = NO_OBSTACLES if obstacles is None else obstacles
            crowd = crowd or Crowd(self._engine, request, obstacles)
            return self._fallback.plan(crowd, obstacles, tried, familiar, self._read_guess(guess), until)

    def predict(
        self,
        *,
        start: Any = None,
        goal: Any = None,
        obstacles: Obstacles | None = None,
        parameters: Mapping[str, Any] | None = None,
        **named: Any,
    ) -> Trajectory:
        """The model's own trajectory, neither refined nor certified. A steerable problem's is pinned to its ends."""
        if not self.model:
            raise ValueError("predict needs a model: use Planner(problem, model) or Planner.load")
        parameters = self._reader.merged(parameters, named) if named else parameters
        request = self._reader.read(start, goal, obstacles, parameters)
        with self._lock:
            if obstacles is not None:
                request = Crowd(self._engine, request, obstacles).request(self.formulation)
            self._require_horizon(request)
            return self._path.grid.from_curve(self._predict(request)[0])

    def collocate(
        self,
        scheme: Collocation | None = None,
        *,
        start: Any = None,
        goal: Any = None,
        obstacles: Obstacles | None = None,
        guess: Trajectory | Plan | None = None,
        parameters: Mapping[str, Any] | None = None,
        **named: Any,
    ) -> Plan:
        """The optimum near one guess, by Bernstein collocation and IPOPT: smooth within segments, and far slower.

        The guess is the one given, or else the model's prediction, or else a straight line.
        """
        if not isinstance(scheme, Collocation | None):
            raise ValueError(f"scheme must be a Collocation, such as Collocation(segments=8), not {scheme!r:.80}")
        parameters = self._reader.merged(parameters, named, (*REQUEST_KEYWORDS, "guess")) if named else parameters
        asked = {"start": start, "goal": goal, "obstacles": obstacles, "parameters": parameters}
        request, grid = self._reader.read(**asked), self._engine.grid
        self._require_horizon(request)
        first = self._read_guess(guess)
        if first is None and self.model:
            first = self._read_guess(self.predict(**asked))
        first = straight_guess(grid, request, self.scales) if first is None else first
        curve = grid.trajectory(first, request[self.formulation.request["parameters"]])
        return collocated_plan(
            self.formulation, scheme or Collocation(), request, obstacles or NO_OBSTACLES, curve, self.scales
        )

    def reserve(self, obstacles: int) -> None:
        """Compile now for plans that bend round this many obstacles at once, more than the problem learns with."""
        with self._lock:
            self._fallback.reserve(whole_number("obstacles", obstacles, 0, MAX_SEATS))

    def clears(self, trajectory: Trajectory, parameters: Array, obstacles: Obstacles, since: float) -> bool:
        """Whether a trajectory is proved clear, from a time on, of obstacles as they are at that time."""
        with self._lock:
            return not obstacles or self._engine.bulk.clears(trajectory, parameters, obstacles.table, since)

    def _ask_model(self, request: Array, until: float, optimal: bool) -> Array:
        if not optimal and (draft := self._draft(request)[0])[0]:
            return draft
        binding = self._answer
        binding.inputs[0][:] = request
        binding.inputs[1][0] = inf if until == inf else self._engine.iterations_before(until, self._engine.grid)
        binding.run()
        return binding.outputs[0].copy()

    def _require_horizon(self, request: Array) -> None:
        formulation, index = self.formulation, self.formulation.horizon
        if index is not None and not (final := request[formulation.request["parameters"]][index]) > 0:
            raise ValueError(f"the goal's {formulation.parameter_names[index]} must be positive, not {final:g}")

    def _read_guess(self, guess: Trajectory | Plan | None) -> Array | None:
        trajectory = guess.trajectory if isinstance(guess, Plan) else guess
        if trajectory is None:
            return None
        sizes = len(self.formulation.states), len(self.formulation.controls)
        if not isinstance(trajectory, Trajectory):
            raise ValueError(f"guess must be a Trajectory or a Plan, not {guess!r:.80}")
        if (trajectory.state_points.shape[2], trajectory.control_points.shape[2]) != sizes:
            raise ValueError(f"guess must have {self.formulation.name}'s {sizes[0]} states and {sizes[1]} controls")
        return self._engine.grid.sample(trajectory) if trajectory.duration else None


def solve(problem: Problem, **request: Any) -> Plan:
    """Plan without a model, by restarts: short for `Planner(problem).plan(...)`."""
    return Planner(problem).plan(**request)


def _seconds(deadline: Any) -> float:
    if not isinstance(deadline, Real) or not float(deadline) >= 0:
        raise ValueError(f"deadline must be a number of seconds, zero or more, not {deadline!r}")
    return float(deadline)
