"""Running batches on this machine's cores."""

import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

import loky

IDLE_SECONDS = 30  # after which a worker leaves, as it must if its parent was killed
Result = TypeVar("Result")


@contextmanager
def worker_pool(workers: int) -> Iterator[Executor]:
    """loky's processes start afresh, yet need no `if __name__ == "__main__"` in the user's script."""
    if workers == 1:
        with ThreadPoolExecutor(1) as thread:
            yield thread
        return
    ignore_interrupts = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    pool = loky.ProcessPoolExecutor(workers, timeout=IDLE_SECONDS, **ignore_interrupts)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def as_finished(
    pool: Executor, jobs: Iterable[tuple[str, Callable[[], Result]]], at_once: int
) -> Iterator[tuple[str, Result]]:
    """Named results in the order that they finish. Jobs are made only as there is room, to bound memory."""
    waiting = iter(jobs)
    running: dict[Future[Result], str] = {}
    while True:
        running |= {pool.submit(job): name for name, job in islice(waiting, at_once - len(running))}
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.result()
