"""Declaring a node's parameters, and reading them into its settings. A mistake raises a ValueError that names it."""

from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from nmoe_planner.arrays import finite_array
from nmoe_planner.ocp import Formulation
from nmoe_planner.ros.settings import KINDS, Settings

S = TypeVar("S", bound=Settings)


def read_settings(node: Node, kind: type[S]) -> S:
    values = {
        name: _declare(node, name, None if field.is_required() else field.default, field.description or "")
        for name, field in kind.model_fields.items()
    }
    try:
        return kind(**{name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        faults = (
            f"parameter {'.'.join(map(str, each['loc']))}: {each['msg']}" if each["loc"] else str(each["ctx"]["error"])
            for each in error.errors()
        )
        raise ValueError("; ".join(faults)) from None


def read_problem_parameters(node: Node, formulation: Formulation) -> dict[str, float]:
    """Those that are given."""
    given = {}
    for each in formulation.parameter_names:
        value = _declare(node, f"parameters.{each}", None, f"The value of the problem's parameter {each}")
        if value is not None:
            if finite_array(f"parameters.{each}", value).shape:
                raise ValueError(f"parameters.{each} must be one number, not {value}")
            given[each] = float(value)
    return given


def refuse_unknown(node: Node) -> None:
    """ROS ignores a misspelt parameter, which would leave a robot with the default size or speed."""
    known = {*node.list_parameters([], 0).names, *(name for kind in KINDS for name in kind.model_fields)}
    for name in node._parameter_overrides:  # rclpy has no public list of them
        if name not in known and not name.startswith("qos_overrides."):
            like = [each for each in known if each.endswith(f".{name}")] or get_close_matches(name, known, 1)
            raise ValueError(f"parameter {name} is unknown" + "".join(f": is {each} meant?" for each in like))


def _declare(node: Node, name: str, default: Any, description: str) -> Any:
    # Dynamic typing lets an integer stand for a float, and a parameter stay unset.
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    return node.declare_parameter(name, default, descriptor).value
