"""The Dask side of `workers`. The cluster's machines must see the images at the same paths."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.chunks import CHUNKS_AHEAD, Work, split, worker_died

try:
    import distributed
except ImportError:
    raise CellmorphError("--scheduler needs Dask: pip install 'cellmorph[cluster]'") from None

CONNECT_SECONDS = 15
WAIT_FOR_WORKER_SECONDS = 120


def map_on_cluster(work: Work[Any], cells: Sequence[Cell], address: str) -> Iterator[Sequence[Any]]:
    for name in ("distributed", "distributed.client"):  # Dask gives each a level of its own
        logging.getLogger(name).setLevel(logging.CRITICAL)  # failures are reported below
    try:
        with distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(1, WAIT_FOR_WORKER_SECONDS)
            threads = sum(client.nthreads().values()) or 1
            yield from _map(client, work, split(cells, threads), CHUNKS_AHEAD * threads)
    except CellmorphError:
        raise
    except CancelledError:
        raise CellmorphError(
            f"{address}: the Dask cluster failed: its scheduler was lost or cancelled the work; "
            "start it again and rerun"
        ) from None
    except Exception as error:  # Dask has no common class for the failures of a cluster
        reason = str(error) or type(error).__name__
        raise CellmorphError(f"{address}: the Dask cluster failed: {reason}") from None


def _map(client: Any, work: Work[Any], chunks: deque[Any], ahead: int) -> Iterator[Sequence[Any]]:
    started: deque[Any] = deque()
    while chunks:
        while len(started) < min(len(chunks), ahead):
            # In a wrapper, Dask does not take the cells' tuples apart in search of tasks.
            started.append(client.submit(_Task(work, chunks[len(started)]), pure=False))
        chunk, future = chunks.popleft(), started.popleft()
        try:
            yield _result(client, future)
        except distributed.KilledWorker:  # the scheduler has already tried other workers
            yield [worker_died(cell) for cell in chunk]


def _result(client: Any, future: Any) -> Sequence[Any]:
    while True:
        try:
            return future.result(timeout=10)
        except TimeoutError:
            client.wait_for_workers(1, WAIT_FOR_WORKER_SECONDS)


class _Task:
    def __init__(self, work: Work[Any], cells: Sequence[Cell]) -> None:
        self.work, self.cells = work, cells

    def __call__(self) -> Sequence[Any]:
        return self.work(self.cells)
