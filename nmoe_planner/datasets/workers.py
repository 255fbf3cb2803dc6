"""Running jobs on this machine's cores, or on a Dask cluster."""

import logging
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from itertools import islice
from typing import Any, TypeVar

import loky

from nmoe_planner.arrays import whole_number

log = logging.getLogger(__name__)

IDLE_SECONDS = 30  # after which a worker leaves, as it must if its parent was killed
CONNECT_SECONDS = 10
JOBS_PER_WORKER = 2  # under way at once, so that none waits for its next
SHARED_PACKAGES = ("nmoe_planner", "casadi")  # other releases of these would give other samples
Key = TypeVar("Key")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: Callable[[], int]  # a cluster's may change

    def as_finished(self, jobs: Iterable[tuple[Key, Callable[[], Result]]]) -> Iterator[tuple[Key, Result]]:
        """Results in the order that they finish. Jobs are made only as there is room, to bound memory."""
        waiting = iter(jobs)
        running: dict[Future[Result], Key] = {}
        while True:
            room = max(JOBS_PER_WORKER * self.count() - len(running), 0)
            running |= {self.executor.submit(job): key for key, job in islice(waiting, room)}
            if not running:
                return
            # Failures come last, so that they lose nothing that finished with them.
            for future in sorted(wait(running, return_when=FIRST_COMPLETED).done, key=_failed):
                yield running.pop(future), future.result()

    def in_order(self, jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        early: dict[int, Result] = {}
        due = 0
        for number, result in self.as_finished(enumerate(jobs)):
            early[number] = result
            while due in early:
                yield early.pop(due)
                due += 1


def _failed(future: Future[Result]) -> bool:
    return future.cancelled() or future.exception() is not None


def open_workers(processes: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    if scheduler is None:
        return _cores(loky.cpu_count() if processes is None else whole_number("workers", processes, 1, 1024))
    if processes is not None:
        raise ValueError("workers counts this machine's processes, but a scheduler has its own: give only one of them")
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise ValueError(f"scheduler must be an address, such as tcp://127.0.0.1:8786, not {scheduler!r:.80}")
    if not find_spec("distributed"):
        raise ModuleNotFoundError('a scheduler needs Dask: install the cluster extra, pip install ".[cluster]"')
    return _cluster(scheduler.strip())


@contextmanager
def _cores(count: int) -> Iterator[Workers]:
    """loky's processes start afresh, yet need no `if __name__ == "__main__"` in the user's script."""
    if count == 1:
        with ThreadPoolExecutor(1) as thread:
            yield Workers(thread, lambda: 1)
        return
    ignore_interrupts = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    pool = loky.ProcessPoolExecutor(count, timeout=IDLE_SECONDS, **ignore_interrupts)
    try:
        yield Workers(pool, lambda: count)
    except BrokenExecutor as error:
        raise ChildProcessError("a worker was killed, perhaps for lack of memory") from error
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    """Dask itself gives a dead worker's jobs to the others."""
    import distributed

    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}") from error
    lost = ConnectionError(f"the Dask scheduler at {address} stopped, or cancelled the work")

    def count() -> int:
        try:
            return max(len(client.nthreads()), 1)
        except OSError as error:
            raise lost from error

    with client:
        try:
            if not client.nthreads():
                log.warning("waiting for a worker to join %s", address)
                client.wait_for_workers(1)
            if max(client.nthreads().values(), default=1) > 1:
                log.warning("each worker solves on one core: start them with --nworkers CORES --nthreads 1")
            for package in SHARED_PACKAGES:
                _check_releases(client, package)
            yield Workers(client.get_executor(pure=False), count)
        except distributed.KilledWorker as error:
            raise ChildProcessError("several workers died on one batch, perhaps for lack of memory") from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise lost from error


def _check_releases(client: Any, package: str) -> None:
    releases = client.run(version, package, on_error="return")
    try:  # the scheduler opens each job too
        releases["the scheduler"] = client.run_on_scheduler(version, package)
    except PackageNotFoundError:
        releases["the scheduler"] = None
    for machine, release in releases.items():
        if release != version(package):
            found = release if isinstance(release, str) else "none"
            raise ValueError(f"the whole cluster needs {package} {version(package)}, but {machine} has {found}")
