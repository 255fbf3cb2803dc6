"""The page that shows one request: what was tried, what was proved, and how the robot moved."""

from collections.abc import Mapping, Sequence
from math import isnan

from nmoe_planner.arrays import Array
from nmoe_planner.planning import Plan, Planner
from nmoe_planner.report.charts import signals_figure, timings_figure
from nmoe_planner.report.motion import candidates_figure, motion_figure, ranked
from nmoe_planner.report.page import Html, page, plot, section, swatch, table, tiles, verdict
from nmoe_planner.report.style import number, series_color
from nmoe_planner.simulation import Rollout


def demo_page(planner: Planner, plan: Plan, rollout: Rollout | None, timings: Mapping[str, float]) -> str:
    """One self-contained HTML page. `timings` are seconds by name. A plan that is not ok has no rollout."""
    formulation, parts = planner.formulation, [_headlines(plan, rollout)]
    if rollout:
        figure = motion_figure(formulation, plan, rollout)
        parts.append(section("Motion", "The simulated robot follows the plan under LQR feedback.", plot(figure)))
    if plan.candidates:
        caption = "Each guess is dotted, and the optimum that it was refined to is solid."
        parts.append(section("Candidates", caption, plot(candidates_figure(formulation, plan))))
    if rollout and plan.trajectory:
        figure = signals_figure(formulation, plan.trajectory, plan.parameters, rollout)
        caption = (
            "After the plan ends, a regulator keeps the goal."
            if rollout.stabilized
            else "The rollout ends with the plan."
        )
        parts.append(section("States and controls", caption, plot(figure), wide=True))
    if plan.candidates:
        parts.append(section("What was tried", "The cheapest certified candidate is the plan.", _tried(plan)))
    if timings:
        parts.append(section("Timings", "On a logarithmic axis.", plot(timings_figure(timings))))
    if plan.certificate.checks:
        caption = "The least room that each check leaves, and when."
        parts.append(section("Certificate", caption, _margins(plan), wide=True))
    return page(formulation.name, _request(formulation.state_names, plan) if plan.ok else plan.message, parts)


def _request(names: Sequence[str], plan: Plan) -> str:
    def written(values: Array) -> str:
        return ", ".join("free" if isnan(value) else f"{value:.3g}" for value in values)

    start = written(plan.trajectory.state(0)) if plan.trajectory else ""
    return f"From ({start}) to ({written(plan.goal)}), as ({', '.join(names)})."


def _headlines(plan: Plan, rollout: Rollout | None) -> Html:
    figures: dict[str, object] = {"Plan": verdict(plan.status.value, plan.ok)}
    if plan.trajectory:
        figures |= {"Cost": number(plan.cost), "Duration": f"{number(plan.duration, 3)} s"}
    figures["Candidates"] = len(plan.candidates)
    if rollout:
        figures["Rollout"] = verdict("arrived" if rollout.succeeded else "missed", rollout.succeeded)
        figures["Final error"] = number(rollout.final_error, 2)
    if rollout and plan.obstacles:
        figures["Worst penetration"] = number(rollout.penetration, 2)
    return tiles(figures)


def _tried(plan: Plan) -> Html:
    rows = (
        (
            swatch(series_color(index), each.source),
            number(each.probability, 3),
            number(each.cost),
            each.iterations,
            verdict(each.outcome, True) if each.outcome == "chosen" else each.outcome,
        )
        for index, each in enumerate(ranked(plan))
    )
    return table(("Source", "Probability", "Cost", "Iterations", "Outcome"), rows)


def _margins(plan: Plan) -> Html:
    rows = (
        (
            check.name,
            number(check.margin, 3),
            number(check.allowance, 2),
            number(check.time, 3),
            verdict("passed" if check.passed else "failed", check.passed),
        )
        for check in plan.certificate.checks
    )
    return table(("Check", "Margin", "Shortfall allowed", "Time (s)", "Result"), rows)
