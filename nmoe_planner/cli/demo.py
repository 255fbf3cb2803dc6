"""`nmoe demo`."""

from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

from nmoe_planner import catalog
from nmoe_planner.cli.console import note, working
from nmoe_planner.cli.drive import demo_drive
from nmoe_planner.cli.energy import demo_policy, is_policy
from nmoe_planner.cli.journey import demo_journey
from nmoe_planner.cli.options import NO_PLAN, PROBLEM_HELP, ModelFile, Seed, check_output, load_planner
from nmoe_planner.cli.requests import Goal, ObstacleList, ParameterList, Start, read_request
from nmoe_planner.files import write_atomically
from nmoe_planner.ocp.requests import RequestReader
from nmoe_planner.planning import Plan, Planner
from nmoe_planner.planning.horizon import Horizon

AUDITIONS, AUDITIONS_BY_RESTARTS = 24, 3  # requests drawn, of which one is shown
REPEATS = 21  # of a compiled call, for its median time


def demo(
    name: Annotated[str | None, typer.Argument(metavar="PROBLEM", help=f"{PROBLEM_HELP} By default vehicle.")] = None,
    model: ModelFile = None,
    start: Start = None,
    goal: Goal = None,
    obstacle: ObstacleList = None,
    parameter: ParameterList = None,
    noise: Annotated[float, typer.Option(help="Standard deviation of each state's measurement.")] = 0.0,
    delay: Annotated[float, typer.Option(help="Seconds from a command to its effect.")] = 0.0,
    gain: Annotated[float, typer.Option(help="The share of a command that the actuators deliver.")] = 1.0,
    discs: Annotated[int | None, typer.Option(help="Cross a field of this many on a receding horizon.")] = None,
    horizon: Annotated[float, typer.Option(help="With --discs: metres to the local goal.")] = Horizon.distance,
    scenario: Annotated[
        str | None, typer.Option(help="Drive through clutter: a YAML file, or clutter, dead_end, door or spheres.")
    ] = None,
    seed: Seed = 0,
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("demo.html"),
) -> None:
    """Plan, track in simulation, and show it all on one HTML page.

    Without --start, the request is drawn from the problem's ranges. An energy policy shows its potential and runs.
    With --scenario a Pilot drives its robot, or else PROBLEM.
    """
    page = check_output(out, ".html", Path(scenario) if scenario else None)
    if scenario is not None:
        if start or goal or obstacle or parameter or discs is not None or horizon != Horizon.distance:
            raise ValueError(
                "--scenario gives the whole request: put the start, goal, obstacles and limits in its file"
            )
        flaws = (("noise", noise, 0), ("delay", delay, 0), ("gain", gain, 1))
        return demo_drive(scenario, name, model, {key: own for key, own, usual in flaws if own != usual}, seed, page)
    problem = catalog.load_problem(name := name or "vehicle")
    given = read_request(problem, start, goal, obstacle, parameter)
    if discs is not None:
        if given:
            raise ValueError(
                "--discs draws the whole request: give no --start, --goal, --obstacle or --parameter with it"
            )
        return demo_journey(name, problem, model, discs, horizon, (noise, delay, gain), seed, page)
    if horizon != Horizon.distance:
        raise ValueError("--horizon is for a field of discs: give --discs too")
    if is_policy(name, model):
        if obstacle or (noise, delay, gain) != (0, 0, 1):
            raise ValueError("the demo of an energy policy takes no --obstacle, --noise, --delay or --gain")
        return demo_policy(problem, model or name, given, seed, page)
    from nmoe_planner.control import Tracker
    from nmoe_planner.evaluation import draw_cases
    from nmoe_planner.evaluation.results import format_seconds
    from nmoe_planner.report import demo_page
    from nmoe_planner.simulation import Disturbances, rollout

    disturbances, requests = Disturbances(noise, delay, gain), [given]
    if start is None:
        requests = [{**case.request, **given} for case in draw_cases(problem, AUDITIONS, seed)]
    RequestReader(problem.formulation).read(**requests[0])
    planner = load_planner(name, problem, model)
    with working("Planning and simulating"):
        request, plan = _showiest(planner, requests if planner.model else requests[:AUDITIONS_BY_RESTARTS])
        timings = _timings(planner, request, plan)
        result = rollout(Tracker(problem), plan, disturbances=disturbances, seed=seed) if plan.ok else None
    write_atomically(page, demo_page(planner, plan, result, timings).encode())
    if result:
        took = format_seconds(timings["plan"])
        print(f"Certified a plan of {plan.duration:.3g} s and cost {plan.cost:.5g} in {took}.")
        print(
            f"The simulated robot {'arrived' if result.succeeded else 'missed'}: final error {result.final_error:.2g}."
        )
    print(f"Wrote {page.resolve()}")
    if not plan.ok:
        note(f"No plan ({plan.status}): {plan.message}")
        raise typer.Exit(NO_PLAN)


def _showiest(planner: Planner, requests: list[dict[str, Any]]) -> tuple[dict[str, Any], Plan]:
    """Of the requests that the fast path answers, that on which the most experts had a say, and then the longest."""

    def appeal(pair: tuple[dict[str, Any], Plan]) -> tuple[bool, bool, int, float]:
        plan = pair[1]
        return plan.ok, plan.fast, sum(each.probability is not None for each in plan.candidates), plan.duration

    return max(((request, planner.plan(**request)) for request in requests), key=appeal)


def _timings(planner: Planner, request: dict[str, Any], plan: Plan) -> dict[str, float]:
    from nmoe_planner.evaluation.timing import ColdIpopt, time_calls

    compiled = all(each.probability is not None for each in plan.candidates)
    timings = {"plan": median(time_calls(planner.plan, [request] * (REPEATS if compiled else 1)))}
    if planner.model and plan.ok:
        timings["predict alone"] = median(time_calls(planner.predict, [request] * REPEATS))
        if (solver := ColdIpopt(planner)).takes(request):
            timings["cold IPOPT"] = solver.solve(request)[0]
    return timings
