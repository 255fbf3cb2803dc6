"""The options of a robot that drives through clutter, and its goal."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from math import dist, inf, remainder, tau
from numbers import Real
from typing import Any

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array, finite_array
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.body import Body
from nmoe_planner.ocp.requests import RequestReader
from nmoe_planner.world.transforms import require_earthly

DEFAULT_RADIUS = 0.3  # metres
ROOM = 0.25  # metres beyond the margin that are wanted at top speed
SEEN = 0.87  # of the sight: plans aim no farther, since an obstacle at its edge may jut in unreported


@dataclass(frozen=True)
class Driving:
    """Lengths are in metres."""

    radius: float | None = None  # of a round robot
    footprint: Any = None  # or else the corners of its outline, ahead and to the left of its position
    sight: float = 4.0  # within which obstacles are reported
    margin: float = 0.04  # that every plan keeps clear, for the tracker's error
    tolerance: float = 0.1  # from the goal, within which it has arrived
    yaw_tolerance: float = 0.1  # radians, likewise
    period: float = 0.05  # seconds between cycles
    network: bool = True  # whether the model's experts offer candidates

    def __post_init__(self) -> None:
        if self.radius is not None and self.footprint is not None:
            raise ValueError("give radius or footprint, and not both")
        for name in ("radius", "sight", "margin", "tolerance", "yaw_tolerance", "period"):
            value, nought = getattr(self, name), name in ("radius", "margin")
            if (name, value) == ("radius", None):
                continue
            if not isinstance(value, Real) or not 0 <= float(value) < inf or not (value or nought):
                least = "of zero or more" if nought else "above zero"
                raise ValueError(f"{name} must be a finite number {least}, not {value!r:.80}")
        if self.reach < self.body.extent / 2:
            needed = (1.5 * self.body.extent + self.margin) / SEEN
            raise ValueError(f"sight is {self.sight:g} m, but a robot of this size needs {needed:.2g} m to move in")

    @property
    def body(self) -> Body:
        if self.footprint is not None:
            return Body.covering(self.footprint)
        return Body.round(DEFAULT_RADIUS if self.radius is None else float(self.radius))

    @property
    def reach(self) -> float:
        """How far from where it looked the robot may aim to stop."""
        return SEEN * self.sight - self.body.extent - self.margin


class Destination:
    """A goal and its limits, checked. `rest` is the request to stop anywhere, and `exact` that to stop there."""

    def __init__(self, formulation: Formulation, goal: Any, parameters: Mapping[str, Any]) -> None:
        layout, entries, reader = formulation.request, formulation.position_entries, RequestReader(formulation)
        self._entries, self._heading = entries, heading_entry(formulation)
        anywhere = np.zeros(len(formulation.states))
        self.rest = reader.read(anywhere, None, None, parameters)
        given = reader.read(anywhere, self._named(formulation, goal), None, parameters)
        values, wanted = given[layout["goal"]], given[layout["wanted"]] == 1
        require_earthly("goal", np.abs(values[wanted]).max(initial=0))
        pose = [*entries, *(index for index in self._heading if wanted[index])]
        self.rest[layout["wanted"]][[*entries, *self._heading]] = 0
        for index, name in enumerate(formulation.state_names):
            if index in entries and not wanted[index]:
                raise ValueError(f"goal must give {name}")
            if index not in pose and wanted[index] and values[index] != self.rest[layout["goal"]][index]:
                raise ValueError(f"goal has {name} = {values[index]:g}, but a drive ends at rest: give only a pose")
        self.exact = self.rest.copy()
        self.exact[layout["goal"]][pose], self.exact[layout["wanted"]][pose] = values[pose], 1
        self.position, self.yaw = values[entries], float(values[pose[-1]]) if len(pose) > len(entries) else None

        self._formulation, self._weakened = formulation, (1.0, self)
        self._set_limits(self.rest[layout["parameters"]].copy())
        for each, value in zip(formulation.parameters, self.parameters, strict=True):
            least = (each.start or (0,))[0]  # one that is learned on one side of zero has no meaning on the other
            if (least > 0 >= value) or (least == 0 > value):
                raise ValueError(f"{each.name} is {value:g}, but must be {'above zero' if least else 'zero or more'}")
        if not (room := self.limits[0] < self.limits[1]).all():
            name = (formulation.state_names + formulation.control_names)[room.argmin()]
            raise ValueError(f"these parameters leave no room between the limits of {name}")

    def weakened(self, share: float) -> Destination:
        """The same for actuators that deliver this share, as far as parameters set the limits of the controls."""
        if share != self._weakened[0]:
            other = copy(self)
            other.rest, other.exact = self.rest.copy(), self.exact.copy()
            other._set_limits(self.parameters * np.where(self._strengths(), share, 1))
            self._weakened = share, other
        return self._weakened[1]

    def _set_limits(self, parameters: Array) -> None:
        formulation, place = self._formulation, self._formulation.request["parameters"]
        self.parameters = self.rest[place] = self.exact[place] = parameters
        self.limits = formulation.limits(parameters)
        self.top_speed, self.stopping_time = formulation.pace(parameters).full().ravel().tolist()  # type: ignore[misc]

    def _strengths(self) -> list[bool]:
        """For each parameter, whether all that it does to the motion is to scale the limits of some controls."""
        formulation, size, found = self._formulation, len(self._formulation.states), []
        for moves, factors in zip(
            formulation.dynamics.which_depends(formulation.dynamics.name_in(3), formulation.dynamics.name_out(), 1),
            1 - np.eye(len(self.parameters)) / 2,
            strict=True,
        ):
            halved = formulation.limits(self.parameters * factors)
            changed = halved != self.limits
            scales = changed.any() and np.allclose(2 * halved[changed], self.limits[changed])
            found.append(bool(scales and not moves and not changed[:, :size].any()))
        return found

    def is_met(self, state: Array, options: Driving, leniency: float = 1.0) -> bool:
        turned = 0 if self.yaw is None else abs(remainder(state[self._heading[0]] - self.yaw, tau))
        distance = dist(state[self._entries], self.position)
        return bool(distance <= leniency * options.tolerance and turned <= leniency * options.yaw_tolerance)

    def _named(self, formulation: Formulation, goal: Any) -> Any:
        if goal is None or isinstance(goal, Mapping):
            return goal
        values, size = finite_array("goal", goal), len(self._entries)
        if values.shape not in ((size,), (size + 1,), (len(formulation.states),)):
            raise ValueError(f"goal has shape {values.shape}, but needs {size} coordinates, with or without a yaw")
        if len(values) == len(formulation.states):
            return values
        # A robot with no heading among its states, such as the drone, leaves the yaw to its own controller.
        places = [*self._entries, *self._heading]
        return {formulation.state_names[index]: value for index, value in zip(places, values, strict=False)}


def heading_entry(formulation: Formulation) -> list[int]:
    """The state that is the heading, if one is."""
    if formulation.heading is None:
        return []
    x, p = formulation.heading.sx_in()
    return [index for index in range(x.numel()) if ca.is_equal(formulation.heading(x, p), x[index])]
