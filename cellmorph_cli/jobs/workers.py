"""Map a function over chunks of cells, in order, on local processes or a Dask cluster."""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cores import usable_cores
from cellmorph_cli.errors import CellmorphError, report_skipped
from cellmorph_cli.jobs.chunks import Result, Work, split
from cellmorph_cli.progress import with_progress

log = logging.getLogger(__name__)

OnSkip = Callable[[Cell, CellmorphError], None]


class Workers(NamedTuple):
    jobs: int | None = None  # None: every core that the process may use
    scheduler: str | None = None  # a Dask scheduler's address

    @property
    def processes(self) -> int:
        return self.jobs or usable_cores()

    def map(
        self, work: Work[Result], cells: Sequence[Cell], on_skip: OnSkip | None = None
    ) -> Iterator[tuple[Cell, Result]]:
        """Each cell with its result. Those that fail are named, shown to `on_skip` and skipped."""
        if not cells:
            return
        jobs = self.processes
        if self.scheduler:
            from cellmorph_cli.jobs.cluster import map_on_cluster

            chunks = map_on_cluster(work, cells, self.scheduler)
        elif jobs == 1 or len(cells) < 8:
            chunks = map(work, split(cells, 1))
        else:
            from cellmorph_cli.jobs.pool import map_locally

            # The first cell loads or compiles the kernels once, for the workers to take over.
            chunks = chain([work(cells[:1])], map_locally(work, cells[1:], jobs))
        outcomes = with_progress(chain.from_iterable(chunks), len(cells))
        for cell, outcome in zip(cells, outcomes, strict=True):
            if isinstance(outcome, CellmorphError):
                report_skipped(log, outcome)
                if on_skip:
                    on_skip(cell, outcome)
            else:
                yield cell, outcome
