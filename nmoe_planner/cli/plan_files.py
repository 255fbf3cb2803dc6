"""Plans as JSON and as CSV."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.evaluation.cases import Columns
from nmoe_planner.evaluation.spreadsheet import format_table, unclaimed
from nmoe_planner.ocp import Formulation
from nmoe_planner.planning import Plan
from nmoe_planner.trajectory import Trajectory

Requests = Sequence[Mapping[str, Any]]


def sampled(trajectory: Trajectory, points: int) -> tuple[Array, Array, Array]:
    """Evenly spaced times, and the states and the controls at them."""
    times = np.linspace(0, trajectory.duration, points)
    return times, trajectory.state(times), trajectory.control(times)


def plans_as_json(formulation: Formulation, requests: Requests, plans: Sequence[Plan], points: int) -> bytes:
    """Samples, and also the polynomial itself, since that is what was certified."""
    columns, entries = Columns(formulation), []
    for request, plan in zip(requests, plans, strict=True):
        entry = {"request": columns.values(request), "ok": plan.ok, "status": plan.status, "message": plan.message}
        if trajectory := plan.trajectory:
            times, states, controls = (part.tolist() for part in sampled(trajectory, points))
            entry |= {"cost": plan.cost, "duration": plan.duration}
            entry |= {"times": times, "states": states, "controls": controls}
            entry["trajectory"] = {name: part.tolist() for name, part in vars(trajectory).items()}
        entries.append(entry)
    names = {"state_names": formulation.state_names, "control_names": formulation.control_names}
    return json.dumps({"problem": formulation.name, **names, "plans": entries}, allow_nan=False).encode()


def plans_as_csv(formulation: Formulation, requests: Requests, plans: Sequence[Plan], points: int) -> bytes:
    """One row a sample. A request that has no plan keeps one row, with its status."""
    names = (*formulation.state_names, *formulation.control_names)

    def rows() -> Iterator[list[object]]:
        for number, plan in enumerate(plans, 1):
            if plan.trajectory:
                samples = np.column_stack(sampled(plan.trajectory, points)).tolist()
                yield from ([number, plan.status.value, plan.cost, *sample] for sample in samples)
            else:
                yield [number, plan.status.value, *[None] * (2 + len(names))]

    own = [unclaimed(column, names) for column in ("request", "status", "cost", "time")]
    return format_table((*own, *names), rows())
