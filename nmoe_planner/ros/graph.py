"""The graph of nodes, as data: the launch files start it, and so do the tests."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from nmoe_planner.catalog import POLICIES
from nmoe_planner.ros.parameter_files import check_file
from nmoe_planner.ros.settings import ControllerSettings

RVIZ_START_UP = 5.0  # seconds that the simulator's first goal waits, so that the motion is seen from its beginning

# Each launch argument's default and description. One without a default is required.
ARGUMENTS: dict[str, tuple[str | None, str]] = {
    "problem": (None, "A shipped problem's name, or my_file.py:my_problem"),
    "model": ("", "A trained model's file; by default a shipped problem's own, else none"),
    "controller": ("", "tracker, or with no planner energy or mpc; by default energy for the mirror, else tracker"),
    "horizon": ("", "Metres to the local goal of a receding horizon; by default, plans go all the way"),
    "optimal": ("", "Whether every plan is refined, as by default, or only a prediction that is not certified"),
    "params_file": ("", "A parameter file whose values replace those in config/"),
    "namespace": ("", "The namespace of the nodes and their topics"),
    "use_sim_time": ("false", "Whether the nodes take their time from /clock"),
    "rviz": ("false", "Whether to open RViz"),
}
SIMULATION_ARGUMENTS = ARGUMENTS | {
    "problem": ("vehicle", ARGUMENTS["problem"][1]),
    "discs": ("", "How many discs lie in a field to cross, each seen only from near by; by default there is none"),
    "rviz": ("true" if shutil.which("rviz2") else "false", "Whether to open RViz; by default, if it is installed"),
}


@dataclass(frozen=True)
class Process:
    """The keywords of a launch_ros Node. Each item of `parameters` is a file or a mapping, and the later wins."""

    package: str
    executable: str
    name: str
    namespace: str | None
    parameters: list[str | dict[str, Any]]
    arguments: list[str]


def processes(config: Path, arguments: Mapping[str, str], simulate: bool) -> list[Process]:
    """The processes for these launch arguments, with the parameter files in the folder `config`."""
    rviz, clock = _switch(arguments, "rviz"), {"use_sim_time": _switch(arguments, "use_sim_time")}
    namespace = arguments["namespace"] or None
    own_file = [arguments["params_file"]] if arguments["params_file"] else []
    if own_file:
        check_file(Path(own_file[0]), sorted(path.stem for path in config.glob("*.yaml")), namespace or "")

    def node(name: str, **values: Any) -> Process:
        given = {
            "problem": arguments["problem"],
            **clock,
            **{key: value for key, value in values.items() if value or value is False},
        }
        parameters: list[str | dict[str, Any]] = [str(config / f"{name}.yaml"), *own_file, given]
        return Process("nmoe_planner", f"nmoe_{name}", name, namespace, parameters, [])

    controller = arguments["controller"] or ("energy" if arguments["problem"] in POLICIES else "tracker")
    if controller not in (known := get_args(ControllerSettings.model_fields["controller"].annotation)):
        raise ValueError(f"controller must be one of {', '.join(known)}, not {controller!r}")
    if planned := controller == "tracker":
        optimal = _switch(arguments, "optimal") if arguments["optimal"] else None
        planner = node("planner", model=arguments["model"], horizon=_number(arguments, "horizon"), optimal=optimal)
        graph = [planner, node("controller", controller=controller)]
    else:
        graph = [node("controller", controller=controller, model=arguments["model"])]
    if simulate:
        wait, discs = RVIZ_START_UP if rviz else None, _number(arguments, "discs")
        graph.append(node("simulator", await_planner=planned, goal_delay=wait, discs=discs))
    if rviz:
        graph.append(Process("rviz2", "rviz2", "rviz", namespace, [clock], ["-d", str(config / "nmoe.rviz")]))
    return graph


def _number(arguments: Mapping[str, str], name: str) -> float | None:
    try:
        return float(arguments[name]) if arguments[name] else None
    except ValueError:
        raise ValueError(f"{name} must be a number, not {arguments[name]!r}") from None


def _switch(arguments: Mapping[str, str], name: str) -> bool:
    if arguments[name].lower() not in ("true", "false"):
        raise ValueError(f"{name} must be true or false, not {arguments[name]!r}")
    return arguments[name].lower() == "true"
