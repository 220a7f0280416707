"""Map a function over chunks of cells, in order, on local processes or a Dask cluster."""

import gc
import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cores import usable_cores
from cellmorph_cli.errors import CellmorphError, report_skipped
from cellmorph_cli.progress import with_progress

log = logging.getLogger(__name__)

Result = TypeVar("Result")
# From some cells to a result, or a CellmorphError, for each. It must be picklable.
Work = Callable[[Sequence[Cell]], Sequence[Result | CellmorphError]]

LARGEST_CHUNK = 64
CHUNKS_AHEAD = 3  # for each worker; it bounds the results that wait in memory


class Workers(NamedTuple):
    jobs: int | None = None  # None: every core that the process may use
    scheduler: str | None = None  # a Dask scheduler's address

    def map(self, work: Work[Result], cells: Sequence[Cell]) -> Iterator[tuple[Cell, Result]]:
        """Each cell with its result. Those that fail are named and skipped."""
        if not cells:
            return
        jobs = self.jobs or usable_cores()
        if self.scheduler:
            from cellmorph_cli.jobs.cluster import map_on_cluster

            chunks = map_on_cluster(work, cells, self.scheduler)
        elif jobs == 1 or len(cells) < 8:
            chunks = map(work, split(cells, 1))
        else:
            # The first cell loads or compiles the kernels once, for the workers to inherit.
            chunks = chain([work(cells[:1])], _map_locally(work, cells[1:], jobs))
        outcomes = with_progress(chain.from_iterable(chunks), len(cells))
        for cell, outcome in zip(cells, outcomes, strict=True):
            if isinstance(outcome, CellmorphError):
                report_skipped(log, outcome)
            else:
                yield cell, outcome


def split(cells: Sequence[Cell], workers: int) -> deque[Sequence[Cell]]:
    size = max(1, min(LARGEST_CHUNK, len(cells) // (4 * workers)))
    return deque(cells[start : start + size] for start in range(0, len(cells), size))


def worker_died(cell: Cell) -> CellmorphError:
    return CellmorphError(f"{cell}: its worker process died, perhaps for lack of memory")


def _map_locally(work: Work[Any], cells: Sequence[Cell], jobs: int) -> Iterator[Sequence[Any]]:
    chunks = split(cells, jobs)
    while chunks:
        try:
            yield from _map_in_pool(work, chunks, jobs)
        except BrokenExecutor:
            # The oldest chunk is tried again alone, so that a cell that kills its worker is found.
            log.warning("a worker process died; its cells are tried again")
            suspects = deque([cell] for cell in chunks.popleft())
            while suspects:
                try:
                    yield from _map_in_pool(work, suspects, 1)
                except BrokenExecutor:
                    yield [worker_died(suspects.popleft()[0])]


def _map_in_pool(work: Work[Any], chunks: deque[Any], jobs: int) -> Iterator[Sequence[Any]]:
    """Takes each chunk from `chunks` only when it is finished."""
    gc.freeze()  # or the collector would make each worker copy the whole heap
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(min(jobs, len(chunks)), context, _become_worker)
    started: deque[Future[Any]] = deque()
    try:
        while chunks:
            while len(started) < min(len(chunks), CHUNKS_AHEAD * jobs):
                started.append(pool.submit(work, chunks[len(started)]))
            results = started.popleft().result()
            chunks.popleft()
            yield results
    finally:
        pool.shutdown(wait=not chunks, cancel_futures=True)
        gc.unfreeze()


def _become_worker() -> None:
    """The parent answers signals, and a worker does not outlive it, even after SIGKILL."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
