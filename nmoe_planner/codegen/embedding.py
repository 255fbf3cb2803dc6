"""Functions as C for another program to include: nothing in it is visible outside that file, or allocates."""

import re
from collections.abc import Mapping, Sequence

import casadi as ca

from nmoe_planner.codegen import tuning

_QUIET = ("unused-function", "unused-parameter", "unused-variable", "unused-const-variable", "unused-but-set-variable")


def embedded_source(functions: Sequence[ca.Function], bodies: Mapping[str, str] | None = None) -> str:
    """Each function is static, under its own name. `bodies` replace those of stand-ins."""
    generator = ca.CodeGenerator("graph.c")
    for function in functions:
        generator.add(function)
    source = tuning.replace_bodies(tuning.tune(generator.dump(), functions), bodies or {})
    source = re.sub(r"^ */\* #\d+:.*?\*/\n", "", source, flags=re.M | re.S)
    source = re.sub(r"^(?=(?:void|int|casadi_real|casadi_int) casadi_\w+\()", "static ", source, flags=re.M)
    # Pointers to the arguments and results of nested calls follow the caller's own, in the same two arrays.
    pointers = [max(getattr(function, size)() for function in functions) for size in ("sz_arg", "sz_res")]
    head = [
        "#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)",
        '#error "Compile this without -ffast-math, which would let a NaN pass the checks."',
        "#endif",
        "typedef char needs_64_bit_doubles[sizeof(double) == 8 ? 1 : -1];",
        *(f'#pragma GCC diagnostic ignored "-W{warning}"' for warning in _QUIET),
        "#define CASADI_SYMBOL_EXPORT static",
        f"#define INPUTS(...) (const double*[{pointers[0]}]){{__VA_ARGS__}}",
        f"#define OUTPUTS(...) (double*[{pointers[1]}]){{__VA_ARGS__}}",
    ]
    return "\n".join([*head, source])
