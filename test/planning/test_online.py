"""The work that the compiled path does, which no result shows."""

import casadi as ca

from nmoe_planner import Model, catalog, problems
from nmoe_planner.planning.engine import Engine
from nmoe_planner.planning.online import OnlinePath
from nmoe_planner.solvers.grid import Grid


def test_each_candidate_is_predicted_and_refined_once():
    formulation, model = problems.pendulum().formulation, Model.load(catalog.find_model("pendulum"))
    path = OnlinePath(model, Grid(formulation, model.knots))
    answer = Engine(formulation, model.knots, path.functions, compiled=False).functions["answer"]
    called = [
        graph.instruction_MX(index).which_function().name()
        for graph in answer.find_functions()
        if graph.is_a("MXFunction")
        for index in range(graph.n_instructions())
        if graph.instruction_id(index) == ca.OP_CALL
    ]
    assert [called.count(name) for name in ("gate", "guess", "refine", "judge")] == [1, 1, 1, 1]
