"""Worker processes on this machine, which answer no signal and do not outlive their parent."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.chunks import CHUNKS_AHEAD, Result, Work, split, worker_died

log = logging.getLogger(__name__)

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
MOST_ON_WINDOWS = 61  # processes in one pool


def map_beside(
    own_work: Callable[[], object], work: Callable[[Any], Result], chunks: Sequence[Any], jobs: int
) -> Iterator[Result]:
    """Local workers begin on the chunks while `own_work` runs here. If one dies, results stop."""
    with suppress(BrokenExecutor), _pool(jobs) as submit:
        started = deque(submit(work, chunk) for chunk in chunks)
        own_work()
        while started:
            yield started.popleft().result()


def map_locally(work: Work[Any], cells: Sequence[Cell], jobs: int) -> Iterator[Sequence[Any]]:
    chunks = split(cells, jobs)
    while chunks:
        try:
            yield from _map_in_pool(work, chunks, jobs)
        except BrokenExecutor:
            _check_that_workers_start()
            # The oldest chunk is tried again alone, so that a cell that kills its worker is found.
            log.warning("a worker process died; its cells are tried again")
            suspects = deque([cell] for cell in chunks.popleft())
            while suspects:
                try:
                    yield from _map_in_pool(work, suspects, 1)
                except BrokenExecutor:
                    yield [worker_died(suspects.popleft()[0])]


def _check_that_workers_start() -> None:
    try:
        list(_map_in_pool(list, deque([[]]), 1))
    except BrokenExecutor:
        raise CellmorphError(
            "worker processes cannot start; use one job, or in a Python script put the work "
            'under `if __name__ == "__main__":`'
        ) from None


def _map_in_pool(work: Work[Any], chunks: deque[Any], jobs: int) -> Iterator[Sequence[Any]]:
    """Takes each chunk from `chunks` only when it is finished."""
    started: deque[Future[Any]] = deque()
    with _pool(min(jobs, len(chunks))) as submit:
        while chunks:
            while len(started) < min(len(chunks), CHUNKS_AHEAD * jobs):
                started.append(submit(work, chunks[len(started)]))
            results = started.popleft().result()
            chunks.popleft()
            yield results


@contextmanager
def _pool(jobs: int) -> Iterator[Callable[..., Future[Any]]]:
    """Gives a function that submits work. After a failure, no worker is waited for."""
    gc.freeze()  # or the collector would make each worker copy the whole heap
    if sys.platform == "win32":
        jobs = min(jobs, MOST_ON_WINDOWS)
    context = multiprocessing.get_context(_start_method())
    pool, is_done = ProcessPoolExecutor(jobs, context, _become_worker), False

    def submit(work: Callable[[Any], Any], chunk: Any) -> Future[Any]:
        with _signals_held():  # this may start a worker
            return pool.submit(work, chunk)

    try:
        yield submit
        is_done = True
    finally:
        pool.shutdown(wait=is_done, cancel_futures=True)
        gc.unfreeze()


def _start_method() -> str:
    """Forked workers need not load the kernels again, but only Linux forks safely."""
    chosen = multiprocessing.get_start_method(allow_none=True)
    return "fork" if sys.platform == "linux" and chosen != "spawn" else "spawn"


@contextmanager
def _signals_held() -> Iterator[None]:
    """A signal waits until the block ends. In a new worker it waits until that is ready."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _become_worker() -> None:
    """The parent answers signals, and a worker does not outlive it, even after SIGKILL."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
