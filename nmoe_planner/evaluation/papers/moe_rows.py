"""One row of the comparison: a method's trajectories for the validation set, and what tracking them came to."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from nmoe_planner.arrays import Array
from nmoe_planner.control import Tracker
from nmoe_planner.files import write_atomically
from nmoe_planner.simulation import rollout
from nmoe_planner.trajectory import Trajectory

Summary = dict[str, float | None]


@dataclass(frozen=True, eq=False)
class Row:
    """`arrays` are what figures draw: `solutions` and `experts` for the validation samples and then the sweep's."""

    summary: Summary
    arrays: dict[str, Array]


def track(
    tracker: Tracker, trajectories: Iterable[Trajectory | None], requests: Sequence[Mapping[str, Any]]
) -> Summary:
    """The paper's two measures. What cannot be tracked is a failure, and has no penetration to count."""

    def outcome(trajectory: Trajectory | None, request: Mapping[str, Any]) -> tuple[bool, float]:
        try:
            result = trajectory and rollout(tracker, trajectory, **request)
        except ValueError:  # a wild prediction, along which the dynamics overflow
            result = None
        return (result.succeeded, result.penetration) if result else (False, nan)

    succeeded, depths = np.array([outcome(*each) for each in zip(trajectories, requests, strict=True)]).T
    tracked = depths[~np.isnan(depths)]
    return {
        "success": float(succeeded.mean()),
        "penetration": float(tracked.mean()) if tracker.formulation.slots and len(tracked) else None,
        "untracked": len(depths) - len(tracked),
    }


def kept_row(path: Path, compute: Callable[[], Row]) -> Row:
    """The row in the file if that is whole; or else a new one, which is then kept there."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
            return Row(json.loads(file.metadata()["summary"]), arrays)
    except (FileNotFoundError, safetensors.SafetensorError):
        row = compute()
    write_atomically(path, safetensors.numpy.save(row.arrays, {"summary": json.dumps(row.summary)}))
    return row
