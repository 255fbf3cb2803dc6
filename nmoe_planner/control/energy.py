"""The learned energy-shaping controller."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import casadi as ca
from numpy.typing import ArrayLike

from nmoe_planner import catalog
from nmoe_planner.codegen import Binding, compile_functions
from nmoe_planner.control.feedback import Feedback, read_mechanics
from nmoe_planner.control.shaping import Shaping
from nmoe_planner.networks.energy import EnergyModel
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.fingerprint import check_fingerprint


class EnergyPolicy(Feedback):
    """`policy(state, goal)` is u = ∇U(q) - ∇V(q) - K(q, p) q', which brings a mechanical problem to rest at any goal.

    `parameters` are the problem's, as the policy is to believe them; by default, those that it was trained with.
    """

    def __init__(self, problem: Problem, model: EnergyModel, parameters: Any = None) -> None:
        if not isinstance(model, EnergyModel):
            raise ValueError(f"model must be an EnergyModel, not {model!r:.80}; for a file use EnergyPolicy.load")
        if isinstance(problem, Problem):
            check_fingerprint(problem.formulation, model.fingerprint, "the model")
        trained = model.training.get("parameters", {})
        given = {**trained, **parameters} if isinstance(parameters, dict) else parameters
        mechanics = read_mechanics(problem, trained if given is None else given)
        self.problem, self.model = problem, model
        shaping = Shaping(mechanics, model.objective, model.network.width, model.network.depth)
        if shaping.network != model.network:
            raise ValueError(f"the model was made for other coordinates and momenta than {problem.name} declares")
        x, goal = (ca.MX.sym(name, 2 * mechanics.size) for name in ("x", "goal"))
        weights, memory = ca.MX.sym("weights", len(model.weights)), ca.MX.sym("memory", 0)
        law = ca.Function("energy_law", [x, goal, weights, memory], [shaping.control(x, goal, weights), memory])
        energy = mechanics.motion(x)[1] + shaping.potential(x, goal, weights)
        self._energy = Binding(ca.Function("energy", [x, goal, weights], [energy]))
        (constrained,) = Binding(shaping.constrain())(model.weights)
        super().__init__(mechanics, compile_functions([law])["energy_law"], constrained)

    @classmethod
    def load(cls, name: str | Path, problem: Problem | str | None = None, parameters: Any = None) -> EnergyPolicy:
        """A shipped policy by name, or a model file's. `problem` is a Problem, a name or "my_file.py:my_problem"."""
        model = EnergyModel.load(catalog.find_policy(name))
        return cls(catalog.problem_of(model.problem_name, problem), model, parameters)

    def energy(self, state: ArrayLike, goal: Any = None) -> float:
        """The shaped energy H: the kinetic energy plus V. At rest it is the learned potential."""
        self._set(state, goal)
        return float(self._energy(self._state, self._goal, self.constants)[0][0])
