"""Compiling CasADi functions to C, calling them cheaply, and the control flow that they are built from."""

from nmoe_planner.codegen.binding import Binding
from nmoe_planner.codegen.compiler import compile_functions
from nmoe_planner.codegen.graphs import Layout, kernel, repeat, when

__all__ = ["Binding", "Layout", "compile_functions", "kernel", "repeat", "when"]
