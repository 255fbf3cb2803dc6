"""Answering the requests that the compiled path leaves open, and saying why when there is no plan."""

from dataclasses import replace

from nmoe_planner.arrays import Array
from nmoe_planner.ocp import Obstacles
from nmoe_planner.ocp.scales import Scales
from nmoe_planner.planning.attempts import Attempt, SearchRecord
from nmoe_planner.planning.certificate import Certificate
from nmoe_planner.planning.crowd import Crowd
from nmoe_planner.planning.engine import Engine
from nmoe_planner.planning.plan import Plan, Status
from nmoe_planner.planning.screening import explain, rest_is_best
from nmoe_planner.planning.search import Search
from nmoe_planner.solvers.newton import COLD, POLISH

PRESSED = 0.01  # of its size: a constraint with less margin than this is in the way
GUIDED_RESTARTS = 32  # in a model's scales; if all fail, the request measures its own
CROWDED_RESTARTS = 6  # with more obstacles seated than were compiled for, each restart is dear


class Fallback:
    def __init__(self, engine: Engine, scales: Scales, sizes: Array, measured: bool) -> None:
        """Unless the scales were `measured` on solutions, each request first measures its own."""
        self._engine, self._scales, self._sizes, self._measured = engine, scales, sizes, measured
        self._rests = rest_is_best(engine.formulation, scales)
        self._wider: dict[int, Engine] = {}
        self._reserved = 0  # the slots of a wider engine that is compiled

    def plan(
        self, crowd: Crowd, obstacles: Obstacles, tried: list[Attempt], trusted: bool, guess: Array | None, until: float
    ) -> Plan:
        """`tried` are the model's attempts. If they are `trusted`, a certified one makes restarts needless."""
        engine, formulation = self._engine, self._engine.formulation
        request = crowd.request(formulation)
        search = Search(engine, request, self._scales, self._sizes, until, crowd.seated)

        def answer(attempt: Attempt | None, status: Status, message: str) -> Plan:
            if status is Status.TIMEOUT and len(obstacles) > max(formulation.slots, self._reserved):
                message += ", or call planner.reserve(count) beforehand for the obstacles in the way"
            record = SearchRecord(search.attempts, attempt, request[formulation.request["parameters"]])
            ends = (attempt.cost, float(attempt.solution[0])) if attempt and status is Status.CERTIFIED else ()
            return Plan(formulation, request, obstacles, record, *ends, status=status, message=message)  # type: ignore[misc]

        if not (checker := self._engine_for(min(len(crowd.at_the_ends), 1), search)):
            return answer(None, *_why_not(search, None))
        for numbers, batch in crowd.batches(crowd.at_the_ends, checker):
            in_bounds, arrived, excesses = checker.screen(batch, self._sizes)
            if not in_bounds:
                return answer(None, *explain(checker.formulation, excesses, numbers))

        best = search.at_rest() if arrived and self._rests else None
        if not best:
            search.attempts += tried
            best = self._first_best(search, trusted, guess)
        while best and not self._clears(search, crowd, best):
            best, search = self._bend(search, crowd, best, guess)
        if best:
            return answer(best, Status.CERTIFIED, "certified")
        closest = search.closest()
        # An attempt may pass only because it was never checked against the standing obstacles.
        refused = closest and closest.certificate and not closest.certificate.ok
        return answer(closest if refused else None, *_why_not(search, closest))

    def reserve(self, slots: int) -> None:
        if slots > max(self._engine.formulation.slots, self._reserved) and self._engine.formulation.position:
            self._wider[slots] = Engine(replace(self._engine.formulation, slots=slots), self._engine.grid.knots)
            self._wider[slots].seconds_per_stage = self._engine.seconds_per_stage * slots
            self._reserved = slots

    def _first_best(self, search: Search, trusted: bool, guess: Array | None) -> Attempt | None:
        if guess is not None and not search.refine("guess", search.engine.grid, guess, POLISH).converged:
            search.refine("guess", search.engine.grid, guess, COLD)
        if trusted:
            if best := search.best():
                return best
            for attempt in [each for each in search.attempts if not each.converged and search.has_time()]:
                search.refine(attempt.source, attempt.grid, attempt.guess, COLD)
        if self._measured:
            search.restart(GUIDED_RESTARTS)
            if best := search.best():
                return best
        search.calibrate()
        search.restart()
        best = search.best() or search.restart_finer()
        return search.settled(best) if best and not self._measured else best

    def _clears(self, search: Search, crowd: Crowd, attempt: Attempt) -> bool:
        """Add the standing obstacles to an attempt's certificate. If time runs out first, it has none."""
        assert attempt.certificate
        if not len(crowd.standing):
            return attempt.certificate.ok
        certificate, attempt.certificate, proved = attempt.certificate, None, []
        clear, doubtful = crowd.bound(self._engine, attempt)
        if len(doubtful):
            if not (checker := self._engine_for(1, search)):
                return False
            for batch in crowd.prove(checker, attempt, doubtful, search.sizes):
                if not search.has_time():
                    return False
                proved += batch
        attempt.certificate = replace(certificate, checks=(*certificate.checks, *proved, *clear))
        return attempt.certificate.ok

    def _bend(
        self, search: Search, crowd: Crowd, attempt: Attempt, guess: Array | None
    ) -> tuple[Attempt | None, Search]:
        """Solve again, with seats for the obstacles that an attempt hit."""
        if not attempt.certificate or not crowd.admit():
            return None, search
        if not (engine := self._engine_for(len(crowd.seated), search)):
            return None, search
        wider = Search(
            engine, crowd.request(engine.formulation), search.scales, search.sizes, search.until, crowd.seated
        )
        wider.refine("more obstacles", engine.grid_of(attempt.grid.knots), attempt.solution, COLD)
        if guess is not None:
            wider.refine("guess", engine.grid, guess, COLD)
        if not wider.optima():
            for detour in self._detours(search, crowd):
                wider.refine("round them all", engine.grid, detour.solution, COLD)
        wider.restart(CROWDED_RESTARTS, enough=0 if wider.optima() else 1)
        return wider.best(), wider

    def _detours(self, search: Search, crowd: Crowd) -> list[Attempt]:
        """Ways round one sphere that holds the seated obstacles. No solver finds its way out from between a wall's."""
        if not (engine := self._engine_for(1, search)):
            return []
        around = Search(engine, crowd.merged(engine.formulation), search.scales, search.sizes, search.until)
        if engine.screen(around.request, search.sizes)[0]:
            around.restart(CROWDED_RESTARTS, enough=1)
        return around.optima()[:2]

    def _engine_for(self, seated: int, search: Search) -> Engine | None:
        """An engine with enough slots, if there is time to build it. Unless reserved, a wider one is slow."""
        if seated <= self._engine.formulation.slots:
            return self._engine
        if (slots := self._reserved if seated <= self._reserved else _seats(seated)) not in self._wider:
            if not search.has_time(self._engine.building_seconds * (2 + slots / 2)):
                return None
            self._wider[slots] = Engine(
                replace(self._engine.formulation, slots=slots), self._engine.grid.knots, compiled=False
            )
            self._wider[slots].seconds_per_stage = self._engine.seconds_per_stage * 20 * slots
        return self._wider[slots]


def _seats(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _why_not(search: Search, closest: Attempt | None) -> tuple[Status, str]:
    failures = closest.certificate.failures if closest and closest.certificate else []
    cause = f"; in the closest attempt, {failures[0]}" if failures else ""
    if search.interrupted:
        return Status.TIMEOUT, f"no plan was certified before the deadline{cause}. Allow more time"
    if closest and closest.converged:
        return Status.REFUSED, f"no solution passed the certificate{cause}. Try more knots, or a guess"
    pressed = " and ".join(_pressed(search, closest.certificate)[:4]) if closest and closest.certificate else ""
    demands = f"the goal together with {pressed}" if pressed else "the goal"
    return Status.INFEASIBLE, f"no solver met {demands}{cause}. Relax those, or give a guess if a plan exists"


def _pressed(search: Search, certificate: Certificate) -> list[str]:
    """The constraints that an attempt breaks or leans on. The solvers keep to them, and break the dynamics instead."""
    formulation, layout = search.engine.formulation, search.engine.shooting.sizes
    names = formulation.path.names + formulation.end_inequalities.names + formulation.end_equalities.names
    sizes = dict(zip(names, search.sizes[layout["path"].start : layout["end_equalities"].stop], strict=True))
    (position,) = search.sizes[layout["position"]]
    checks = [check for check in certificate.checks if check.kind in ("path", "obstacles", "ends")]
    shares = {check.name: check.margin / sizes.get(check.name, position) for check in checks}
    return sorted((name for name, share in shares.items() if share < PRESSED), key=shares.__getitem__)
