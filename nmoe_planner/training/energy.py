"""Training an energy-shaping policy through a neural ODE.

The ODE is the problem's own dynamics under the very graph that the policy runs. CasADi differentiates each
Runge-Kutta step and torch only takes Adam's steps, so nothing is written twice and memory holds one state a step.
"""

from typing import Any

import casadi as ca
import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from nmoe_planner.arrays import Array, whole_number
from nmoe_planner.codegen import Binding, compile_functions, kernel
from nmoe_planner.control.arguments import read_number
from nmoe_planner.control.feedback import read_mechanics
from nmoe_planner.control.shaping import Shaping
from nmoe_planner.networks.energy import EnergyModel, Objective
from nmoe_planner.ocp import Problem
from nmoe_planner.ocp.angles import difference
from nmoe_planner.ocp.balancing import estimate_scales
from nmoe_planner.ocp.fingerprint import take_fingerprint
from nmoe_planner.ocp.integration import rk4
from nmoe_planner.simulation.regulation import draw_runs

CHUNK = 32  # runs in one call
TINY = 1e-12  # the least of a setting that must be positive
STEEPEST = 3.0  # norm at which the gradient of the loss's logarithm is cut, for the rare run that chatters
PAPER = {"width": 128, "depth": 3, "batch": 2048, "epochs": 500, "rate": 5e-3, "annealing": 0.999}


def train_policy(
    problem: Problem,
    *,
    width: int = 8,
    depth: int = 1,
    batch: int = 64,
    epochs: int = 400,
    rate: float = 0.04,
    annealing: float = 0.993,
    steps: int = Objective.steps,
    seconds: float | None = None,
    variance: float = Objective.variance,
    effort: float = Objective.effort,
    parameters: Any = None,
    seed: int = 0,
    progress: bool = True,
) -> EnergyModel:
    """A model for EnergyPolicy, trained on the likelihood of the goal after `seconds`, plus `effort` times ∫|u|.

    `seconds` is by default the problem's fixed duration, and is integrated in `steps`. Each epoch draws a fresh `batch`
    of starts and goals, and ends by multiplying Adam's `rate` by `annealing`. PAPER holds the paper's sizes.
    """
    mechanics = read_mechanics(problem, parameters)
    formulation = problem.formulation
    if seconds is None and formulation.fixed_duration is None:
        raise ValueError(f"{problem.name} has no fixed duration, so give the seconds in which it is to settle")
    seconds = read_number("seconds", formulation.fixed_duration if seconds is None else seconds, TINY)
    objective = Objective(
        seconds,
        read_number("variance", variance, TINY),
        read_number("effort", effort, 0),
        whole_number("steps", steps, 1, 10_000),
    )
    counts = {"batch": (batch, 1, 65_536), "epochs": (epochs, 0, 10**6)}
    settings: dict[str, Any] = {name: whole_number(name, *each) for name, each in counts.items()}
    settings |= {"rate": read_number("rate", rate, TINY), "annealing": read_number("annealing", annealing, TINY)}
    if annealing > 1:
        raise ValueError(f"annealing is {annealing:g}, but must be at most 1")
    settings["seed"] = whole_number("seed", seed, 0, 2**63)
    shaping, rng = Shaping(mechanics, objective, width, depth), np.random.default_rng(seed)
    weights = shaping.network.first_weights(rng)

    if epochs:
        ode, adjusted = NeuralOde(shaping, objective), torch.from_numpy(weights)  # it shares their memory
        optimiser = torch.optim.Adam([adjusted], rate, betas=(0.9, 0.99))
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, annealing)
        for epoch in track(range(epochs), "Training", console=Console(stderr=True), disable=not progress):
            loss, gradient = ode.excess(weights, *draw_runs(problem, -(-batch // CHUNK) * CHUNK, rng))
            if not np.isfinite([loss, *gradient]).all():
                raise ValueError(f"the integration diverged in epoch {epoch + 1}: raise steps, or lower rate")
            # The excess falls by orders of magnitude. Its logarithm has the same minimum, and keeps Adam's scale.
            adjusted.grad = torch.from_numpy(gradient / max(loss, TINY))
            torch.nn.utils.clip_grad_norm_(adjusted, STEEPEST)
            optimiser.step()
            schedule.step()
        settings["excess"] = loss
    settings["parameters"] = dict(zip(formulation.parameter_names, mechanics.parameters.tolist(), strict=True))
    fingerprint = take_fingerprint(formulation, estimate_scales(formulation))
    return EnergyModel(shaping.network, weights, objective, fingerprint, settings)


class NeuralOde:
    """The closed loop, with the integral of |u| as one more state."""

    def __init__(self, shaping: Shaping, objective: Objective) -> None:
        mechanics, size, self._steps = shaping.mechanics, 2 * shaping.mechanics.size, objective.steps
        x, u = mechanics.rates.sx_in()
        flow = kernel("flow", [x, u], [ca.vertcat(mechanics.rates(x, u), ca.norm_1(u))]).map(CHUNK)
        values, goals = ca.MX.sym("values", size + 1, CHUNK), ca.MX.sym("goals", size, CHUNK)
        weights, states = ca.MX.sym("weights", shaping.network.layout.size), values[:size, :]
        inputs = [values, goals, weights]
        loop = ca.Function("closed_loop", inputs, [flow(states, shaping.control(states, goals, weights))])
        after = rk4(lambda _, value: loop(value, goals, weights), values, objective.seconds / objective.steps)
        back = _pullback("ode_back", inputs, after, [values, weights])
        compiled = compile_functions([ca.Function("ode_step", inputs, [after]), back])
        self._step, self._back = Binding(compiled["ode_step"]), Binding(compiled["ode_back"])

        end, goal = ca.SX.sym("end", size + 1), ca.SX.sym("goal", size)
        excess = objective.excess(ca.sumsqr(difference(mechanics.formulation, end[:size], goal)), end[size])
        self._loss = Binding(kernel("loss", [end, goal], [excess, ca.gradient(excess, end)]).map(CHUNK))
        constrain = shaping.constrain()
        self._constrain = Binding(constrain)
        self._unconstrain = Binding(_pullback("unconstrain", [weights], constrain(weights), [weights]))

    def excess(self, weights: Array, starts: Array, goals: Array) -> tuple[float, Array]:
        """The mean excess loss over whole chunks of runs, and its gradient in the weights."""
        (constrained,), total, gradient = self._constrain(weights), 0.0, np.zeros(len(weights))
        self._step.inputs[2][:] = self._back.inputs[2][:] = constrained
        for first in range(0, len(starts), CHUNK):
            goal = self._step.inputs[1][:] = self._back.inputs[1][:] = goals[first : first + CHUNK].ravel()
            path = [np.pad(starts[first : first + CHUNK], ((0, 0), (0, 1))).ravel()]
            for _ in range(self._steps):
                path += self._step(path[-1])
            losses, adjoint = self._loss(path.pop(), goal)
            total += losses.sum()
            for values in reversed(path):
                self._back.inputs[3][:] = adjoint
                adjoint, share = self._back(values)
                gradient += share
        return total / len(starts), self._unconstrain(weights, gradient)[0] / len(starts)


def _pullback(name: str, inputs: list[ca.MX], output: ca.MX, wanted: list[ca.MX]) -> ca.Function:
    """(inputs, a gradient in the output) -> that gradient in each of the `wanted` inputs."""
    adjoint = ca.MX.sym("adjoint", output.shape)
    (gradients,) = ca.reverse([output], wanted, [[adjoint]])
    return ca.Function(name, [*inputs, adjoint], [ca.densify(each) for each in gradients])
