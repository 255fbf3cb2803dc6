"""Writing the folder: a header, the planner, the tracker, an example and a CMake file."""

from importlib.resources import files
from pathlib import Path

import casadi as ca
import numpy as np

from nmoe_planner.arrays import Array
from nmoe_planner.codegen.embedding import embedded_source
from nmoe_planner.control import Tracker
from nmoe_planner.exporting import text
from nmoe_planner.exporting.planning import FREE, ExportedPath, Outcome, as_asked, asked_layout, course_layout
from nmoe_planner.exporting.tracking import ExportedTracker, sampler
from nmoe_planner.exporting.weights import StoredExperts
from nmoe_planner.files import write_atomically
from nmoe_planner.networks.mixture import MixtureOfExperts
from nmoe_planner.ocp import Formulation
from nmoe_planner.ocp.requests import RequestReader, draw_requests
from nmoe_planner.planning import Planner
from nmoe_planner.planning.certificate import check_layout, read_certificate
from nmoe_planner.planning.online import MAX_CANDIDATES
from nmoe_planner.solvers.grid import STATE_DEGREE
from nmoe_planner.solvers.newton import WARM

MARK = "Written by nmoe export, which replaces it."
EXAMPLE_DRAWS = 20


def export(planner: Planner, folder: str | Path, tracker: Tracker | None = None, name: str | None = None) -> list[Path]:
    """Write a planner with a mixture of experts, and a tracker for it, as C. Returns the files.

    The tracker's period and weights are compiled in. `name` begins every C name, and by default is the problem's.
    Only files from an earlier export are replaced.
    """
    if not isinstance(planner, Planner):
        raise ValueError(f"planner must be a Planner, such as Planner.load('vehicle'), not {planner!r:.80}")
    formulation, model = planner.formulation, planner.model
    if not model or not isinstance(model.network, MixtureOfExperts):
        has = f"a model of kind {model.network.kind!r}" if model else "no model"
        raise ValueError(f"only a mixture of experts can be exported, but {formulation.name} has {has}: train one")
    if tracker is not None and not (isinstance(tracker, Tracker) and tracker.formulation is formulation):
        raise ValueError("tracker must be a Tracker of the planner's own problem: Tracker(planner.problem)")
    prefix, folder = text.prefix_of(formulation.name, name), Path(folder).expanduser()
    own = ("planner.h", "planner.c", "planner.inc", "tracker.c", "tracker.inc")
    paths = {each: folder / f"{prefix}_{each}" for each in own}
    paths |= {each: folder / each for each in ("example.c", "CMakeLists.txt")}
    for path in paths.values():
        if path.exists() and not (path.is_file() and MARK.encode() in path.read_bytes()[: 2 * len(MARK)]):
            raise ValueError(
                f"cannot write {path}: it exists and is not from an earlier export, so choose another folder"
            )

    stored = model.network
    network = StoredExperts(stored.gate, stored.experts, stored.decoder, stored.activation)
    online, tracker = ExportedPath(formulation, model, network), tracker or Tracker(planner.problem)
    tracking = ExportedTracker(tracker, online.grid)
    planning, following = [online.function(), sampler(online.grid)], tracking.functions()
    values = {
        "mark": MARK,
        "name": prefix,
        "NAME": prefix.upper(),
        **_declarations(formulation, prefix.upper()),
        **_requests(planner),
        **network.tables(),
        **_work([*planning, *following]),
        "knots": model.knots,
        "points": STATE_DEGREE + 1,
        "period": text.number(tracker.period),
        "gains": tracking.most_steps + 1,
        "ending": tracking.ending.size,
        "course": course_layout(online.grid).size,
        "planning": embedded_source(planning, network.bodies),
        "tracking": embedded_source(following),
    }
    templates = files(__package__).joinpath("templates")
    written = {path: text.fill(templates.joinpath(each).read_text("utf-8"), values) for each, path in paths.items()}
    for path, content in written.items():
        write_atomically(path, content.encode("ascii"))
    return list(written)


def _declarations(formulation: Formulation, lead: str) -> dict[str, object]:
    groups = {kind: getattr(formulation, f"{kind}_names") for kind in ("state", "control", "parameter")}
    checks = read_certificate(formulation, np.zeros(3 * check_layout(formulation).size)).checks
    return {
        **{f"{kind}s": len(names) for kind, names in groups.items()},
        **{f"{kind}_names": text.strings(names) for kind, names in groups.items()},
        "indices": "".join(text.indices(f"{lead}_{kind.upper()}", names) for kind, names in groups.items()),
        "statuses": ",\n".join(f"  {lead}_STATUS_{each.name} = {each.value}" for each in Outcome),
        "check_names": text.strings(check.name for check in checks),
        "slots": formulation.slots,
        "dimension": formulation.dimension,
        "free": text.number(FREE),
    }


def _requests(planner: Planner) -> dict[str, object]:
    """The declared request, and as an example a drawn one that the compiled path answers."""
    formulation, reader = planner.formulation, RequestReader(planner.formulation)
    drawn = draw_requests(planner.problem, EXAMPLE_DRAWS, np.random.default_rng(0))
    example = reader.read(**next((each for each in drawn if planner.plan(**each).fast), drawn[0]))
    asked, layout = as_asked(formulation, example), asked_layout(formulation)
    lines = [
        f"request.{part}[{index}] = {_short(value)};"
        for part in ("start", "goal", "parameters")
        for index, value in enumerate(asked[layout[part]])
        if value not in (FREE, as_asked(formulation, reader.declared)[layout[part]][index])
    ]
    slots = example[formulation.request["obstacles"]].reshape(formulation.slots, formulation.slot_size)
    for slot in slots[slots[:, -1] == 1]:
        center, velocity = (", ".join(map(_short, part)) for part in np.split(slot[:-2], 2))
        obstacle = f"{{{{{center}}}, {{{velocity}}}, {_short(slot[-2])}}}"
        lines.append(f"{{ const obstacle seen = {obstacle}; request.obstacles[request.obstacle_count++] = seen; }}")
    return {
        "declared": text.rows(map(text.number, as_asked(formulation, reader.declared))),
        "iterations": int(MAX_CANDIDATES * WARM.iterations),
        "example": "\n  ".join(lines),
    }


def _short(value: Array) -> str:
    return f"{value:.6g}"


def _work(functions: list[ca.Function]) -> dict[str, object]:
    return {"reals": max(each.sz_w() for each in functions), "integers": max(1, *(each.sz_iw() for each in functions))}
