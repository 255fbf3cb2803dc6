"""The whole online path as one function: canonicalise, predict, refine, certify."""

from collections.abc import Mapping

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen import Layout, kernel, when
from nmoe_planner.networks import Model
from nmoe_planner.networks.coding import decode, output_map
from nmoe_planner.ocp.frames import canonical, frame_layout
from nmoe_planner.planning.certificate import check_layout
from nmoe_planner.solvers.grid import Grid
from nmoe_planner.solvers.newton import CONVERGED, EFFORT, REPORT, WARM
from nmoe_planner.solvers.pinning import is_steerable, pinner

MAX_CANDIDATES = 4
LIKELY = 0.02  # most misses are the gate's, so every expert above this probability is refined
FAMILIAR = 0.25  # of an entry's scale: how far outside its training a request may be before restarts join in
OVERSHOOT = 1.1  # features are clipped to this, since a network extrapolates badly

SUMMARY = Layout(certified=1, familiar=1, cost=1, duration=1, chosen=1)


class OnlinePath:
    """Builds `answer`, `draft` and `predict` for a model, and lays out what they take and give."""

    def __init__(self, model: Model, grid: Grid) -> None:
        self.model, self.grid, self.formulation = model, grid, grid.formulation
        self.count, size = min(MAX_CANDIDATES, model.network.size), grid.layout.size
        inputs, entries = len(model.domain.varying), self.formulation.request.size
        self.scaling = Layout(middle=inputs, gain=inputs, low=entries, high=entries, reach=1, offset=size, spread=size)
        self.attempt = Layout(expert=1, probability=1, report=REPORT.size, guess=size, solution=size)
        checks = 3 * check_layout(self.formulation).size
        self.answer = Layout(
            summary=SUMMARY.size, checks=checks, curve=grid.curve_layout.size, attempts=self.count * self.attempt.size
        )

    def scaling_vector(self) -> Array:
        domain, layout = self.model.domain, self.formulation.request
        slack = FAMILIAR * (domain.high - domain.low) / 2
        slack[layout["start"]] = slack[layout["goal"]] = (
            FAMILIAR * self.model.scales.spread[: len(self.formulation.states)]
        )
        box = [domain.low - slack, domain.high + slack, [domain.reach]]
        return np.concatenate([*domain.feature_map(), *box, *output_map(self.grid, self.model.scales)])

    def functions(self, grid: Grid, engine: Mapping[str, ca.Function]) -> list[ca.Function]:
        """`answer`: (request, iterations allowed, sizes, scaling, weights) -> answer.

        `draft` is the same for the likeliest prediction, pinned and certified with no solver. `predict` is its curve.
        """
        request, sizes = engine["screen"].mx_in()
        budget, scaling = ca.MX.sym("budget"), ca.MX.sym("scaling", self.scaling.size)
        gate, experts = self.model.network.graphs()
        weights = ca.MX.sym("weights", gate.numel_in(1))
        inputs = [request, budget, sizes, scaling, weights]

        features, frame, familiar = self._features()(request, scaling)
        ranked = ca.horzsplit(_rank(self.model.network.size, self.count)(gate(features, weights)))
        guess = self._guess(experts)
        attempt = self._attempt(guess, engine["refine"])
        best, chosen, solution, attempts = ca.MX(ca.inf), ca.MX(0), ca.MX.zeros(grid.layout.size), []
        for place, choice in enumerate(ranked):
            wanted = ca.logic_and(ca.logic_or(choice[1] > LIKELY, best == ca.inf), budget >= 1)
            carried = [ca.MX.zeros(self.attempt.size), best, chosen, solution, budget]
            given = [place, choice, features, frame, request, sizes, scaling, weights]
            record, best, chosen, solution, budget = when(wanted, attempt, carried + given)
            attempts.append(record)
        certified, checks, curve = engine["judge"](solution, best, request, sizes)
        summary = ca.vertcat(ca.logic_and(certified, best < ca.inf), familiar, best, solution[0], chosen)
        blank = ca.MX.sym("blank", self.answer.size)
        solve = ca.Function("solve", [blank, *inputs], [ca.vertcat(summary, checks, curve, *attempts)])

        in_bounds, arrived, _ = engine["screen"](request, sizes)
        solvable = ca.logic_and(in_bounds, ca.logic_not(arrived))
        answer = when(solvable, solve, [ca.MX.zeros(self.answer.size), *inputs])

        prediction = guess(ranked[0][0], features, frame, scaling, weights)
        pinned, cost = pinner(grid)(prediction, request)
        certified, checks, curve = engine["judge"](pinned, cost, request, sizes)
        summary = ca.vertcat(ca.logic_and(certified, solvable), familiar, cost, pinned[0], 0)
        draft = ca.vertcat(summary, checks, curve, ranked[0], CONVERGED, 0, cost, 0, prediction, pinned)
        draft = ca.vertcat(draft, ca.DM.zeros(self.answer.size - draft.numel()))
        # Pinning that cannot keep to the dynamics would only make the prediction harder to track.
        shown = pinned if is_steerable(self.formulation) else prediction
        curve = grid.curve(shown, request[self.formulation.request["parameters"]])
        outputs = {"answer": answer, "draft": [draft], "predict": [curve]}
        return [ca.Function(name, inputs, output) for name, output in outputs.items()]

    def proposal(self) -> ca.Function:
        """(request, rank, scaling, weights) -> the guess of the expert of that rank, its number and its probability."""
        (request, scaling), rank = self._features().mx_in(), ca.MX.sym("rank")
        gate, experts = self.model.network.graphs()
        weights = ca.MX.sym("weights", gate.numel_in(1))
        features, frame, _ = self._features()(request, scaling)
        choice = _rank(self.model.network.size, self.count)(gate(features, weights)) @ (
            rank == ca.DM(range(self.count))
        )
        guess = self._guess(experts)(choice[0], features, frame, scaling, weights)
        return ca.Function("propose", [request, rank, scaling, weights], [guess, choice])

    def _features(self) -> ca.Function:
        """(request, scaling) -> the network's input, the way back from its frame, and 1 if it has seen the like."""
        request, scaling = ca.SX.sym("request", self.formulation.request.size), ca.SX.sym("scaling", self.scaling.size)
        parts = self.scaling.split(scaling)
        moved, frame = canonical(self.formulation)(request, parts["reach"])
        features = (moved[self.model.domain.varying] - parts["middle"]) * parts["gain"]
        familiar = ca.logic_all(ca.vertcat(parts["low"] - 1e-9 <= moved, moved <= parts["high"] + 1e-9))
        clipped = ca.fmin(ca.fmax(features, -OVERSHOOT), OVERSHOOT)
        return kernel("features", [request, scaling], [clipped, frame, familiar])

    def _guess(self, experts: ca.Function) -> ca.Function:
        """(expert, features, frame, scaling, weights) -> that expert's solution, in the caller's frame."""
        expert, features, weights = experts.mx_in()
        layout = frame_layout(self.formulation)
        frame, scaling = ca.MX.sym("frame", layout.size), ca.MX.sym("scaling", self.scaling.size)
        parts = self.scaling.split(scaling)
        duration, *tables = self.grid.split(
            decode(experts(expert, features, weights), parts["offset"], parts["spread"])
        )
        moved = []
        for table, flat in zip(tables, layout.split(frame).values(), strict=True):
            affine = ca.reshape(flat, table.size1(), -1)
            moved.append(ca.mac(affine[:, :-1], table, ca.repmat(affine[:, -1], 1, table.size2())))
        solution = ca.veccat(self.formulation.fixed_duration or duration, *moved)
        return ca.Function("guess", [expert, features, frame, scaling, weights], [solution])

    def _attempt(self, guess: ca.Function, refine: ca.Function) -> ca.Function:
        """Refine one expert's guess. Carries its record, the best cost, its place and solution, and the budget."""
        _, features, frame, scaling, weights = guess.mx_in()
        solution, request, sizes, _ = refine.mx_in()
        best, chosen, budget, place = (ca.MX.sym(name) for name in ("best", "chosen", "budget", "place"))
        record, choice = ca.MX.sym("record", self.attempt.size), ca.MX.sym("choice", 2)
        effort = ca.MX(ca.DM(WARM))
        effort[EFFORT["iterations"]] = ca.fmin(WARM.iterations, budget)
        guessed = guess(choice[0], features, frame, scaling, weights)
        refined, report = refine(guessed, request, sizes, effort)
        status, iterations, cost, _ = ca.vertsplit(report)
        better = ca.logic_and(status == CONVERGED, cost < best)
        # Not CasADi's short circuit: each of its branches would run the refiner again.
        kept = [ca.if_else(better, *pair) for pair in ((cost, best), (place, chosen), (refined, solution))]
        inputs = [
            record,
            best,
            chosen,
            solution,
            budget,
            place,
            choice,
            features,
            frame,
            request,
            sizes,
            scaling,
            weights,
        ]
        return ca.Function(
            "attempt", inputs, [ca.vertcat(choice, report, guessed, refined), *kept, budget - iterations]
        )


def _rank(experts: int, count: int) -> ca.Function:
    """Probabilities -> a column (expert, probability) for each of the likeliest, in order."""
    probabilities = ca.SX.sym("probabilities", experts)
    left, indices, columns = probabilities, ca.DM(range(experts)), []
    for _ in range(count):
        top = ca.mmax(left)
        index = ca.mmax(ca.if_else(left == top, indices, 0))
        columns.append(ca.vertcat(index, top))
        left = ca.if_else(indices == index, -1, left)
    return kernel("rank", [probabilities], [ca.horzcat(*columns)])
