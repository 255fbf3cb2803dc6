"""Rewriting the slow parts of CasADi's C, with the same results.

CasADi tests a pointer at every load and store, multiplies matrices one dependent sum at a time, and runs a
mapped function once for each column. Here the tests are hoisted, and a mapped function runs on several columns
at once, one in each lane of the processor's vectors. Whatever is not recognised is left as CasADi wrote it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files

import casadi as ca

from nmoe_planner.trajectory.replay import instructions

RUNTIME = files(__package__).joinpath("runtime.h").read_text(encoding="utf-8")
MAX_STACK_ENTRIES = 4000  # of a mapped function's inputs and outputs, which its lanes keep on the stack

_FUNCTION = re.compile(r"^(/\* (\w+):[^\n]*\*/\nstatic int casadi_f\d+\([^\n]*\{\n)(.*?)^\}", re.M | re.S)
_ROUTINES = {
    r"void casadi_copy\(const casadi_real\* x, casadi_int n, casadi_real\* y\)": (
        "if (y && x) memmove(y, x, n * sizeof *y); else if (y) memset(y, 0, n * sizeof *y); return;"
    ),
    r"void casadi_clear\(casadi_real\* x, casadi_int n\)": "if (x) { memset(x, 0, n * sizeof *x); } return;",
    r"void casadi_mtimes_dense\(const casadi_real\* x, casadi_int nrow_x, casadi_int ncol_x,\s+"
    r"const casadi_real\* y, casadi_int ncol_y, casadi_real\* z, casadi_int tr\)": (
        "if (!tr) { multiply_add(x, nrow_x, ncol_x, y, ncol_y, 0, z); return; }"
    ),
    r"void casadi_mtimes_dense_sparse\(const casadi_real\* x, casadi_int nrow_x,\s+"
    r"const casadi_real\* y, const casadi_int\* sp_y, casadi_real\* z\)": (
        "multiply_add(x, nrow_x, sp_y[0], y, sp_y[1], sp_y, z); return;"
    ),
    # CasADi 3.7 has only this product.
    r"void casadi_mtimes\(const casadi_real\* x, const casadi_int\* sp_x, const casadi_real\* y, "
    r"const casadi_int\* sp_y, casadi_real\* z, const casadi_int\* sp_z, casadi_real\* w, casadi_int tr\)": (
        "if (!tr && DENSE(sp_x) && DENSE(sp_z)) { multiply_add(x, sp_x[0], sp_y[0], y, sp_y[1], sp_y, z); return; }"
    ),
    # The C library's are calls, since they must pass over a NaN. No graph here relies on that.
    r"casadi_real casadi_fmax\(casadi_real x, casadi_real y\)": "return x > y ? x : y;",
    r"casadi_real casadi_fmin\(casadi_real x, casadi_real y\)": "return x < y ? x : y;",
}
_IN_LANES = {
    ca.OP_ADD: "{0} + {1}",
    ca.OP_SUB: "{0} - {1}",
    ca.OP_MUL: "{0} * {1}",
    ca.OP_DIV: "{0} / {1}",
    ca.OP_NEG: "-{0}",
    ca.OP_SQ: "{0} * {0}",
    ca.OP_TWICE: "{0} + {0}",
    ca.OP_INV: "1 / {0}",
    ca.OP_FMAX: "PICK({0} > {1}, {0}, {1})",
    ca.OP_FMIN: "PICK({0} < {1}, {0}, {1})",
    ca.OP_FABS: "PICK({0} < 0, -{0}, {0})",
    ca.OP_LT: "PICK({0} < {1}, SPREAD(1), SPREAD(0))",
    ca.OP_LE: "PICK({0} <= {1}, SPREAD(1), SPREAD(0))",
    ca.OP_NOT: "PICK({0} == 0, SPREAD(1), SPREAD(0))",
    ca.OP_IF_ELSE_ZERO: "PICK({0} != 0, {1}, SPREAD(0))",
}
_PAIRED = ca.OP_SIN, ca.OP_COS
_LANE_BY_LANE = {
    ca.OP_CONSTPOW: "pow",
    **{
        getattr(ca, f"OP_{name.upper()}"): name
        for name in "sqrt exp log pow tan asin acos atan atan2 sinh cosh tanh hypot floor ceil erf".split()
    },
}
_KNOWN = {*_IN_LANES, *_PAIRED, *_LANE_BY_LANE, ca.OP_INPUT, ca.OP_OUTPUT, ca.OP_CONST}


def tune(source: str, functions: Sequence[ca.Function]) -> str:
    """The source that CasADi generated for these functions, made faster."""
    # The source knows a function only by its name, so one whose name is shared is left alone.
    names = Counter(match[2] for match in _FUNCTION.finditer(source))
    found = (each for function in functions for each in (function, *function.find_functions()))
    known = {function.name(): function for function in found if names[function.name()] == 1}

    def rewrite(match: re.Match[str]) -> str:
        head, name, body = match.groups()
        function = known.get(name)
        if function is not None and function.class_name() == "Map":
            body = _mapped(function) or body
        elif function is not None and function.class_name() == "SXFunction":
            body = _hoisted(body, function)
        return f"{head}{_shuffles(body)}}}"

    source = _FUNCTION.sub(rewrite, source)
    source = re.sub(r"casadi_copy\(\w+, 0, 0\b[^;]*\);", ";", source)  # its target is an integer, which GCC 14 refuses
    for signature, shortcut in _ROUTINES.items():
        source = re.sub(rf"^({signature} \{{)", rf"INLINE \1\n  {shortcut}", source, flags=re.M)
    return RUNTIME + source


def replace_bodies(source: str, bodies: Mapping[str, str]) -> str:
    """The source with these functions, which only stood in for C that CasADi cannot write, given that C."""
    if missing := bodies.keys() - {match[2] for match in _FUNCTION.finditer(source)}:
        raise RuntimeError(f"CasADi {ca.__version__} wrote {', '.join(sorted(missing))} in a form that is not known")
    return _FUNCTION.sub(lambda match: f"{match[1]}{bodies.get(match[2], match[3])}}}", source)


def _shuffles(body: str) -> str:
    """Loops that only move numbers about: a run of them is one copy, and the rest are unrolled."""
    body = re.sub(
        r"for \(i=0, cs=(\w+); i<(\d+); \+\+i\) \*rr\+\+ = \*cs\+\+;",
        r"{ memmove(rr, \1, \2 * sizeof *rr); rr += \2; }",
        body,
    )
    body = re.sub(
        r"for \(rr=(\w+), cs=(\w+)\+(\d+); cs!=\2\+(\d+); cs\+=1\) \*rr\+\+ = \*cs;",
        r"memmove(\1, \2 + \3, (\4 - \3) * sizeof *rr);",
        body,
    )
    return re.sub(r"for \((?=cii=|j=0)", "UNROLLED for (", body)


def _hoisted(body: str, function: ca.Function) -> str:
    """A scalar function that tests each pointer once: an absent input reads zeros, and an absent output is dropped."""
    body = re.sub(r"arg\[(\d+)\]\? arg\[\1\](\[\d+\]) : 0", r"in\1\2", body)
    body = re.sub(r"if \(res\[(\d+)\]!=0\) res\[\1\]", r"out\1", body)
    longest = max([1, *map(function.nnz_in, range(function.n_in()))])
    lines = [f"static const double zeros[{longest}] __attribute__((unused));"]
    for index in sorted(set(re.findall(r"\bin(\d+)\[", body))):
        lines.append(f"const double* restrict in{index} = arg[{index}] ? arg[{index}] : zeros;")
    for index in sorted(set(re.findall(r"\bout(\d+)\[", body))):
        lines.append(f"double spare{index}[{function.nnz_out(int(index))}];")
        lines.append(f"double* restrict out{index} = res[{index}] ? res[{index}] : spare{index};")
    return "".join(f"  {line}\n" for line in lines) + body


def _mapped(function: ca.Function) -> str | None:
    """The body of a scalar function's map, in lanes; None if it has an operation that lanes lack."""
    inner = function.get_function("f")
    if inner.class_name() != "SXFunction" or inner.nnz_in() + inner.nnz_out() > MAX_STACK_ENTRIES:
        return None
    steps = list(instructions(inner))
    if {step.operation for step in steps} - _KNOWN:
        return None
    count, lines = function.size2_out(0) // inner.size2_out(0), []
    for index in range(inner.n_in()):
        used = sorted({step.source[1] for step in steps if step.operation == ca.OP_INPUT and step.source[0] == index})
        if used:
            rows, start = inner.nnz_in(index), f"arg[{index}] ? arg[{index}] + first * {inner.nnz_in(index)} : 0"
            lines.append(f"static const int used{index}[] = {{{', '.join(map(str, used))}}}; lanes in{index}[{rows}];")
            lines.append(f"gather(in{index}, {start}, {rows}, {count} - first, used{index}, {len(used)});")
    outputs = {index: inner.nnz_out(index) for index in range(inner.n_out()) if inner.nnz_out(index)}
    lines += [f"lanes out{index}[{rows}];" for index, rows in outputs.items()]
    lines += [f"lanes a{register} = {{0}};" for register in range(inner.sz_w())]
    lines += _statements(inner)
    for index, rows in outputs.items():
        lines.append(f"if (res[{index}]) scatter(res[{index}] + first * {rows}, out{index}, {rows}, {count} - first);")
    loop = "".join(f"    {line}\n" for line in lines)
    return f"  for (int first = 0; first < {count}; first += LANES) {{\n{loop}  }}\n  return 0;\n"


def _statements(function: ca.Function) -> Iterator[str]:
    angles: dict[int, str] = {}  # where the sine and cosine of a register's present value are kept
    for step, (operation, source, target, constant) in enumerate(instructions(function)):
        if operation == ca.OP_INPUT:
            yield f"a{target[0]} = in{source[0]}[{source[1]}];"
        elif operation == ca.OP_OUTPUT:
            yield f"out{target[0]}[{target[1]}] = a{source[0]};"
        elif operation == ca.OP_CONST:
            yield f"a{target[0]} = SPREAD({repr(constant).replace('inf', 'INFINITY').replace('nan', 'NAN')});"
        elif operation in _PAIRED:
            if source[0] not in angles:
                angles[source[0]] = f"both{step}"
                yield f"lanes both{step}[2]; lanes_sincos(a{source[0]}, both{step});"
            yield f"a{target[0]} = {angles[source[0]]}[{_PAIRED.index(operation)}];"
        elif operation in _IN_LANES:
            yield f"a{target[0]} = {_IN_LANES[operation].format(*(f'a{each}' for each in source))};"
        else:
            call = f"{_LANE_BY_LANE[operation]}({', '.join(f'a{each}[lane]' for each in source)})"
            yield f"for (int lane = 0; lane < LANES; ++lane) a{target[0]}[lane] = {call};"
        if operation != ca.OP_OUTPUT:
            angles.pop(target[0], None)
