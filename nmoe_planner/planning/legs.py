"""A Planner as the Replanner's source: all the way to the goal, or leg by leg on a receding horizon."""

from collections.abc import Callable, Mapping
from math import inf
from typing import Any

import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.ocp.requests import RequestReader
from nmoe_planner.planning.horizon import SEATS, Horizon, Leg
from nmoe_planner.planning.plan import Plan
from nmoe_planner.planning.planner import Planner
from nmoe_planner.planning.situation import Answer, Progress, Situation
from nmoe_planner.trajectory import Trajectory

MAX_LAG = 0.05  # seconds of planning after which the plan's start is out of date
RETRY_PERIOD = 1.0  # seconds between attempts at a goal that has no plan


class Legs:
    drives = False

    def __init__(self, planner: Planner, clock: Callable[[], float], horizon: Horizon | None, optimal: bool) -> None:
        if horizon and planner.formulation.position_entries:  # refuses a problem that has no place for a local goal
            planner.reserve(SEATS)
        self.formulation, self._reader = planner.formulation, RequestReader(planner.formulation)
        self._planner, self._clock, self._horizon, self._optimal = planner, clock, horizon, optimal
        self._goal: Any = None
        self._parameters: Mapping[str, Any] = {}
        self._late: Trajectory | None = None

    def aim(self, goal: Any, parameters: Mapping[str, Any], guide: Array | None) -> None:
        if guide is not None:
            raise ValueError(f"only a Driver follows a guide, and this {self.formulation.name} has a plain Planner")
        self._reader.read(np.zeros(len(self.formulation.states)), goal, None, parameters)
        self._goal, self._parameters = goal, parameters

    def forget(self) -> None:
        self._late = None

    def answer(self, situation: Situation) -> Answer:
        time, held, news = situation.time, situation.plan, situation.new_goal or situation.new_obstacles
        late, self._late = self._late if held and not news else None, None
        plan, final = self._ask(situation, late)
        spent, left = self._clock() - time, plan.duration
        # The robot has moved on during a long search, so the answer is refined once more from where it is now.
        if plan.ok and late is None and spent > MAX_LAG:
            self._late = plan.trajectory
            return Answer(plan, False, final, -inf, Progress.DRIVING)
        if not plan.ok:
            if not held or not (late or self._still_holds(situation)):
                return Answer(plan, False, False, spent + RETRY_PERIOD, Progress.BLOCKED, plan.message)
            final, left = situation.final, held.end - time
        wait = min(self._horizon.period, left) if self._horizon and not final else inf
        return Answer(plan, True, final, wait, Progress.DRIVING)

    def _still_holds(self, situation: Situation) -> bool:
        held = situation.plan
        if not held or situation.new_goal or situation.time >= held.end:
            return False
        parameters, since = np.array(list(held.parameters.values())), situation.time - held.start
        return not situation.new_obstacles or self._planner.clears(
            held.trajectory, parameters, situation.obstacles, since
        )

    def _ask(self, situation: Situation, late: Trajectory | None) -> tuple[Plan, bool]:
        """The plan of the first leg that has one, and whether that leg is the last. The legs share the deadline."""
        legs = [Leg(self._goal, situation.obstacles, final=True)]
        if self._horizon:
            request = self._reader.read(situation.state, self._goal, None, self._parameters)
            legs = self._horizon.legs(self.formulation, request, situation.obstacles)
        deadline = situation.deadline if late is None else MAX_LAG
        for leg in legs:
            plan = self._planner.plan(
                start=situation.state,
                goal=leg.goal,
                obstacles=leg.obstacles,
                parameters=self._parameters,
                guess=late,
                deadline=deadline and deadline / len(legs),
                optimal=self._optimal,
            )
            if plan.ok:
                break
        return plan, leg.final
