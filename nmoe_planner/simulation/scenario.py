"""A robot, a course and its disturbances, from a YAML file."""

from __future__ import annotations

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, ValidationError

from nmoe_planner import catalog
from nmoe_planner.ocp import Obstacles, Problem
from nmoe_planner.planning.driving import Destination, Driving
from nmoe_planner.simulation import courses
from nmoe_planner.simulation.courses import Course
from nmoe_planner.simulation.documents import Place, read_document
from nmoe_planner.simulation.drives import start_state
from nmoe_planner.simulation.plant import Disturbances
from nmoe_planner.spelling import advice, suggestion

FOLDER = Path(__file__).parent / "scenarios"
SCENARIOS = tuple(sorted(path.stem for path in FOLDER.glob("*.yaml")))
MAX_DISCS = 10_000  # in all
MAX_SECONDS = 600.0
FARTHEST = 1e8  # metres from the origin, and the largest of any other number

Number = Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)]
Point = Annotated[list[Number], Field(min_length=2, max_length=3)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Disc(_Part):
    center: Point
    radius: Number = Field(ge=0)
    velocity: Point | None = None


class _Random(_Part):
    kind: Literal["crossing", "spheres", "thicket"]
    count: int | None = Field(default=None, ge=1, le=MAX_DISCS)
    seed: int = Field(default=0, ge=0)


class _Flaws(_Part):
    noise: float = Field(default=0.0, ge=0, le=1)
    delay: float = Field(default=0.0, ge=0, le=10)
    lag: float = Field(default=0.0, ge=0, le=10)
    gain: float = Field(default=1.0, gt=0, le=10)


class _File(_Part):
    robot: str
    start: list[Number]
    goal: list[Number]
    radius: NonNegativeFloat | None = None
    footprint: list[Point] | None = None
    sight: Number = Driving.sight
    margin: Number = Driving.margin
    tolerance: Number = Driving.tolerance
    yaw_tolerance: Number = Driving.yaw_tolerance
    limits: dict[str, Number] = {}
    guide: list[Point] | None = Field(default=None, min_length=1)
    obstacles: list[_Disc] = []
    walls: list[Annotated[list[Point], Field(min_length=2)]] = []
    random: _Random | None = None
    disturbances: _Flaws = _Flaws()
    seconds: float = Field(default=100.0, gt=0, le=MAX_SECONDS)


PARTS: dict[Any, type[_Part]] = {"obstacles": _Disc, "random": _Random, "disturbances": _Flaws}


@dataclass(frozen=True, eq=False)
class Scenario:
    robot: str
    problem: Problem
    options: Driving
    limits: dict[str, float]
    course: Course
    disturbances: Disturbances
    seconds: float  # after which a simulated drive ends

    @property
    def request(self) -> dict[str, Any]:
        """Its start, goal and obstacles, as keywords of `plan`."""
        formulation = self.problem.formulation
        exact = Destination(formulation, self.course.goal, self.limits).exact
        entries = zip(
            formulation.state_names, *(exact[formulation.request[k]] for k in ("goal", "wanted")), strict=True
        )
        goal = {name: value for name, value, wanted in entries if wanted}
        return {"start": start_state(formulation, self.course), "goal": goal, "obstacles": self.course.obstacles}


def load_scenario(name: str | Path, problem: Problem | None = None) -> Scenario:
    """A shipped scenario by name, or a file. A `problem` takes the place of its robot."""
    path = FOLDER / f"{name}.yaml" if name in SCENARIOS else Path(name).expanduser()
    if not path.is_file():
        shipped = f"a shipped scenario ({', '.join(SCENARIOS)})"
        raise ValueError(f"{str(name)!r} is neither {shipped} nor a file{suggestion(name, SCENARIOS)}")
    try:
        document, lines = read_document(path)
        if not isinstance(document, dict):
            raise ValueError("it must be a mapping, with keys such as robot, start and goal")
        try:
            return _build(_File.model_validate(document), problem)
        except ValidationError as error:
            faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            raise ValueError(_explain(faults[0], lines)) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _explain(fault: Any, lines: dict[Place, int]) -> str:
    place = fault["loc"]
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part:.40}" for part in place)[1:]
    line = next(lines[place[:depth]] for depth in range(len(place), -1, -1) if place[:depth] in lines)
    if fault["type"] == "extra_forbidden":
        known = (PARTS[place[0]] if place[1:] else _File).model_fields
        return f"line {line}: {name} is unknown: {advice(place[-1], known)}"
    if fault["type"] == "missing":
        return f"line {line}: {name} is missing"
    wanted = "Input should be a mapping" if fault["type"] == "model_type" else fault["msg"]
    return f"line {line}: {name} is {fault['input']!r:.60}: {wanted}"


def _build(given: _File, problem: Problem | None) -> Scenario:
    # A file holds data, so it can name a shipped robot but no Python to run.
    if problem is None and given.robot not in catalog.DRIVEN:
        raise ValueError(f"robot {given.robot!r:.40} is unknown: {advice(given.robot, catalog.DRIVEN)}")
    problem = problem or catalog.load_problem(given.robot)
    formulation = problem.formulation
    if formulation.homing is None:
        raise ValueError(f"{problem.name} cannot be driven: use one of {', '.join(catalog.DRIVEN)}")
    for name in given.limits.keys() - set(formulation.parameter_names):
        raise ValueError(f"limits.{name:.40} is unknown: {advice(name, formulation.parameter_names)}")
    options = Driving(**given.model_dump(include={each.name for each in fields(Driving)}))
    size = formulation.dimension
    guide = None if given.guide is None else _points("guide", given.guide, size)
    course = Course(np.array(given.start), np.array(given.goal), _obstacles(given, size), guide, by_centers=False)
    start_state(formulation, course)
    if len(course.goal) > size + 1:
        raise ValueError(f"goal has {len(course.goal)} values, but needs {size} coordinates, with or without a yaw")
    Destination(formulation, course.goal, given.limits)
    flaws = Disturbances(**given.disturbances.model_dump())
    return Scenario(given.robot, problem, options, given.limits, course, flaws, given.seconds)


def _points(label: str, points: list[list[float]], size: int) -> Any:
    if wrong := next((point for point in points if len(point) != size), None):
        raise ValueError(f"{label} has the point {wrong}, but this robot needs {size} coordinates")
    return np.reshape(points, (-1, size))


def _obstacles(given: _File, size: int) -> Obstacles:
    centers = _points("obstacles", [each.center for each in given.obstacles], size)
    velocities = _points("obstacles", [each.velocity or [0.0] * size for each in given.obstacles], size)
    parts = [Obstacles(centers, [each.radius for each in given.obstacles], velocities)]
    walls = [_points("walls", corners, size) for corners in given.walls]
    if sum(np.linalg.norm(np.diff(corners, axis=0), axis=1).sum() for corners in walls) > MAX_DISCS * courses.WALL:
        raise ValueError(f"the walls are over the limit of {MAX_DISCS * courses.WALL:g} m in all")
    for posts in (courses.wall(*corners) for corners in walls):
        parts.append(Obstacles(posts, np.full(len(posts), courses.WALL)))
    if drawn := given.random:
        count = [] if drawn.count is None else [drawn.count]
        parts.append(getattr(courses, drawn.kind)(np.random.default_rng(drawn.seed), *count).obstacles)
        if parts[-1].dimension != size:
            raise ValueError(f"random.kind {drawn.kind} has {parts[-1].dimension} coordinates, but needs {size}")
    if (total := sum(map(len, parts))) > MAX_DISCS:
        raise ValueError(f"it has {total:,} discs, walls included, which is over the limit of {MAX_DISCS:,}")
    return Obstacles(
        *(np.concatenate([getattr(part, name) for part in parts]) for name in ("centers", "radii", "velocities"))
    )
