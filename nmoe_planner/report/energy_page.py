"""The pages of an energy policy: its demo, and our run of Troy's comparison."""

from collections.abc import Mapping
from typing import Any

from nmoe_planner.arrays import Array
from nmoe_planner.control import EnergyPolicy
from nmoe_planner.evaluation.papers import energy as paper
from nmoe_planner.evaluation.regulation import score
from nmoe_planner.evaluation.results import format_seconds
from nmoe_planner.report import energy_figures as figures
from nmoe_planner.report.page import Html, page, plot, section, table
from nmoe_planner.report.style import number
from nmoe_planner.simulation.regulation import Runs

MEASURES = {
    "worst_norm": "Worst final norm",
    "final_error": "Mean final error",
    "settling_seconds": "Median settling time (s)",
    "effort": "Mean effort ∫|u|",
    "excess_loss": "Loss above its floor",
}
MEANING = (
    "The final error is the paper's equation 7. A run has settled once its error stays within 2% of its first; a dash "
    "means that most had not. The loss is the paper's, less the constant that a perfect run would score."
)


def policy_page(policy: EnergyPolicy, goal: Array, runs: Mapping[str, Runs]) -> str:
    """One self-contained HTML page. The first of `runs` are the policy's own."""
    own, objective = next(iter(runs.values())), policy.model.objective
    scores = {name: score(each, objective) for name, each in runs.items()}
    potential, energy = figures.potential_figure(policy, goal, own), figures.energy_figure(policy, goal, own)
    trajectories = figures.trajectories_figure(policy.formulation, runs, goal)
    parts = [
        section("The learned potential", "Its only minimum is the goal, whatever the weights.", plot(potential)),
        section("The shaped energy", "Kinetic energy plus the potential, along each run.", plot(energy)),
        section("Scores", MEANING, _scores(scores), wide=True),
        section(
            "Trajectories", "Black is the goal. The PD gains are tuned on these runs.", plot(trajectories), wide=True
        ),
    ]
    summary = (
        f"A network of {len(policy.model.weights):,} weights, trained to bring it to rest in {objective.seconds:g} s."
    )
    return page(f"Energy shaping: {policy.problem.name}", summary, parts)


def energy_page(policy: EnergyPolicy, comparison: paper.Comparison) -> str:
    """One self-contained HTML page, with the paper's table and figures."""
    numbers, rows = comparison.numbers, comparison.numbers["controllers"]
    by_scenario = {
        f"{name}, scenario {title}": each for name in rows for title, each in rows[name]["scenarios"].items()
    }
    random = {name: paper.scenario(runs, 2) for name, runs in comparison.runs.items()}
    errors = figures.errors_figure(policy, comparison.runs)
    trajectories = figures.trajectories_figure(policy.formulation, random, policy.goal_state())
    robustness = table(
        ["Trial", "Worst norm after 10 s", f"Seconds until all stay under {paper.CONVERGED:g}"],
        ([name, *(number(value, 3) for value in row.values())] for name, row in numbers["robustness"].items()),
    )
    parts = [
        section("All runs", MEANING, _scores(rows), wide=True),
        _steps(numbers["step_seconds"], numbers["runs"]),
        section("Beyond its training", "The energy network, from the same starts.", robustness),
        _simulations(rows, numbers["runs"]),
        section("Each scenario", "The same measures as above.", _scores(by_scenario), wide=True),
        section("Figure 1: final error against the start", "Equation 7, after 10 s.", plot(errors), wide=True),
        section("Figure 2: trajectories", "Scenario 3. Black is the goal.", plot(trajectories), wide=True),
    ]
    summary = (
        f"Troy's comparison, run again with a network of {numbers['weights']:,} weights: three scenarios of "
        f"{numbers['runs']} runs of 10 s, each control held for 10 ms. The PD gains are tuned on these very runs."
    )
    return page("Energy-based neural optimal control", summary, parts)


def _scores(rows: Mapping[str, Mapping[str, Any]]) -> Html:
    lines = ([name, *(number(row[key], 3) for key in MEASURES)] for name, row in rows.items())
    return table(["Controller", *MEASURES.values()], lines)


def _steps(timings: Mapping[str, Mapping[str, float]], count: int) -> Html:
    def cell(name: str, way: str) -> str:
        return f"{format_seconds(timings[name][way])} ({timings[name][way] / timings[paper.NETWORK][way]:.3g}×)"

    caption = "Medians, and their ratio to the network's. MPC is built once, and OSQP is warm-started."
    lines = ([name, cell(name, "single"), cell(name, "batch")] for name in timings)
    return section("Time per step", caption, table(["Controller", "One call", f"Each of a batch of {count}"], lines))


def _simulations(rows: Mapping[str, Mapping[str, Any]], count: int) -> Html:
    lines = []
    for name, row in rows.items():
        totals = [each["total_seconds"] for each in row["scenarios"].values()]
        lines.append([f"{name}, average", *(format_seconds(total / count) for total in totals)])
        lines.append([f"{name}, total", *map(format_seconds, totals)])
    lines += [
        [f"The paper's {name}, average", *map(format_seconds, each)] for name, each in paper.PAPER_SECONDS.items()
    ]
    caption = (
        "Processor time. Each controller runs as a batch, for 1,000 steps, plant included. The paper took 100 "
        "steps on another machine, and set a batched network against an MPC that was rebuilt at each step."
    )
    headings = ["Controller", *(f"Scenario {title}" for title in paper.SCENARIOS)]
    return section("Table 2: time to simulate", caption, table(headings, lines), wide=True)
