"""Declaring a node's parameters, and reading them into its settings. A mistake raises a ValueError that names it."""

from typing import Any, TypeVar

from pydantic import ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from nmoe_planner.arrays import finite_array
from nmoe_planner.ocp import Formulation
from nmoe_planner.ros.settings import Settings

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


def _declare(node: Node, name: str, default: Any, description: str) -> Any:
    # Dynamic typing lets an integer stand for a float, and a parameter stay unset.
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    return node.declare_parameter(name, default, descriptor).value
