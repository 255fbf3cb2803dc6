"""The one integrator, shared by the solvers, the certificate and the simulated plant."""

from collections.abc import Callable
from typing import Any


def rk4(rate: Callable[[float, Any], Any], value: Any, seconds: Any) -> Any:
    """`value` after one classical Runge-Kutta step. `rate` takes the fraction of the step, and a value."""
    first = rate(0.0, value)
    second = rate(0.5, value + seconds / 2 * first)
    third = rate(0.5, value + seconds / 2 * second)
    fourth = rate(1.0, value + seconds * third)
    return value + seconds / 6 * (first + fourth + 2 * (second + third))
