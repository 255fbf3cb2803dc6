"""The graph of nodes, as data: the launch files start it, and so do the tests."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from nmoe_planner.catalog import POLICIES, load_problem
from nmoe_planner.ros.parameter_files import check_file
from nmoe_planner.ros.settings import ControllerSettings
from nmoe_planner.simulation.scenario import load_scenario

RVIZ_START_UP = 5.0  # seconds that the simulator's first goal waits, so that the motion is seen from its beginning

# Each launch argument's default and description. One that is empty leaves its parameter to the files.
ARGUMENTS = {
    "problem": ("", "A shipped problem's name, or my_file.py:my_problem; by default as in params_file"),
    "model": ("", "A trained model's file; by default a shipped problem's own, else none"),
    "controller": ("", "tracker, or with no planner energy or mpc; by default energy for the mirror, else tracker"),
    "horizon": ("", "Metres to the local goal of a receding horizon; by default, plans go all the way"),
    "optimal": ("", "Whether every plan is refined, as by default, or only a prediction that is not certified"),
    "params_file": ("", "A parameter file whose values replace the defaults: your own, or one in config/ by its name"),
    "namespace": ("", "The namespace of the nodes and their topics"),
    "use_sim_time": ("", "Whether the nodes take their time from /clock"),
    "rviz": ("false", "Whether to open RViz"),
}
SIMULATION_ARGUMENTS = ARGUMENTS | {
    "problem": ("", "A shipped problem's name, or my_file.py:my_problem; by default the scenario's, or else vehicle"),
    "discs": ("", "How many discs lie in a field to cross, each seen only from near by; by default there is none"),
    "scenario": ("", "A scenario's file or shipped name, which gives the robot unless problem does"),
    "rviz": ("true" if shutil.which("rviz2") else "false", "Whether to open RViz; by default, if it is installed"),
}
IRSIM_ARGUMENTS = ARGUMENTS | {
    "problem": ("rover", "rover or car"),
    "world": ("", "An ir-sim world file; by default the one in config/irsim for that problem"),
}
ROTORPY_ARGUMENTS = ARGUMENTS | {"seed": ("", "Which field of spheres to cross")}
# What stands in for the robot, and the arguments of its launch file.
PLANTS = {"": ARGUMENTS, "simulator": SIMULATION_ARGUMENTS, "irsim": IRSIM_ARGUMENTS, "rotorpy": ROTORPY_ARGUMENTS}
CONFIGURED = "controller", "planner", "simulator"  # the nodes that have a file of defaults
IRSIM_STACKS = {"rover": "ros2_control.yaml", "car": "f1tenth.yaml"}


@dataclass(frozen=True)
class Process:
    """The keywords of a launch_ros Node. Each item of `parameters` is a file or a mapping, and the later wins."""

    package: str
    executable: str
    name: str
    namespace: str | None
    parameters: list[str | dict[str, Any]]
    arguments: list[str]


def processes(config: Path, given: Mapping[str, str], plant: str = "") -> list[Process]:
    """The processes for these launch arguments, with the parameter files in the folder `config`."""
    arguments = {name: given.get(name, default) for name, (default, _) in PLANTS[plant].items()}
    problem, namespace = arguments["problem"], arguments["namespace"] or None
    clock = _given({"use_sim_time": _switch(arguments, "use_sim_time")})
    files = [_find(config, "params_file", arguments["params_file"])] if arguments["params_file"] else []
    for file in files:
        check_file(Path(file), [*CONFIGURED, *({plant} - {"", *CONFIGURED})], namespace or "")
    body: dict[str, Any] = {}
    limits: dict[str, float] = {}
    if arguments.get("scenario"):
        scenario = load_scenario(arguments["scenario"], load_problem(problem) if problem else None)
        problem, options = problem or scenario.robot, scenario.options
        limits = {f"parameters.{name}": value for name, value in scenario.limits.items()}
        body = {name: getattr(options, name) for name in ("radius", "sight", "margin", "tolerance", "yaw_tolerance")}
        body["footprint"] = None if options.footprint is None else np.ravel(options.footprint).astype(float).tolist()
    elif plant == "simulator":
        problem = problem or "vehicle"
    # Other people's simulators are driven with the very files that real stacks are.
    if plant == "irsim":
        if problem not in IRSIM_STACKS:
            raise ValueError(f"problem must be {' or '.join(IRSIM_STACKS)} in ir-sim, not {problem!r}")
        files.insert(0, str(config / IRSIM_STACKS[problem]))
    elif plant == "rotorpy":
        files.insert(0, str(config / "px4.yaml"))
    elif not (problem or files):
        raise ValueError("give problem, or a params_file that names one")

    def node(name: str, **values: Any) -> Process:
        defaults = [str(config / f"{name}.yaml")] if name in CONFIGURED else []
        parameters: list[str | dict[str, Any]] = [*defaults, *files]
        if values := _given({"problem": problem, **clock, **limits, **values}):
            parameters.append(values)
        return Process("nmoe_planner", f"nmoe_{name}", name, namespace, parameters, [])

    controller = arguments["controller"] or ("energy" if problem in POLICIES else "tracker")
    if controller not in (known := get_args(ControllerSettings.model_fields["controller"].annotation)):
        raise ValueError(f"controller must be one of {', '.join(known)}, not {controller!r}")
    if planned := controller == "tracker":
        horizon, optimal = _number(arguments, "horizon"), _switch(arguments, "optimal")
        planner = node("planner", model=arguments["model"], horizon=horizon, optimal=optimal, **body)
        graph = [planner, node("controller", controller=controller)]
    else:
        graph = [node("controller", controller=controller, model=arguments["model"])]
    rviz = _switch(arguments, "rviz")
    if plant == "simulator":
        wait, discs = RVIZ_START_UP if rviz else None, _number(arguments, "discs")
        graph.append(node(plant, await_planner=planned, goal_delay=wait, discs=discs, scenario=arguments["scenario"]))
    elif plant == "irsim":
        world = _find(config / "irsim", "world", arguments["world"] or f"{problem}.yaml")
        graph.append(node(plant, world=world))
    elif plant:
        graph.append(node(plant, seed=_number(arguments, "seed")))
    if rviz:
        view = ["-d", str(config / "nmoe.rviz")]
        graph.append(Process("rviz2", "rviz2", "rviz", namespace, [clock] if clock else [], view))
    return graph


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "")}


def _find(folder: Path, argument: str, name: str) -> str:
    for path in (Path(name).expanduser(), folder / name):
        if path.is_file():
            return str(path.resolve())
    raise ValueError(f"{argument} {name} does not exist")


def _number(arguments: Mapping[str, str], name: str) -> float | None:
    try:
        return float(arguments[name]) if arguments[name] else None
    except ValueError:
        raise ValueError(f"{name} must be a number, not {arguments[name]!r}") from None


def _switch(arguments: Mapping[str, str], name: str) -> bool | None:
    if arguments[name].lower() not in ("true", "false", ""):
        raise ValueError(f"{name} must be true or false, not {arguments[name]!r}")
    return arguments[name].lower() == "true" if arguments[name] else None
