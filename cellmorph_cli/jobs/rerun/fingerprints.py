"""Read and hash many new image files on other cores, while this process loads the kernels."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.identity import Fingerprint, digest, read_bytes
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.workers import Workers

FILES_A_CHUNK = 1000  # fewer are not worth a process
FILES_A_WORKER = 10_000  # which are hashed in about the time that the kernels take to load


def add_new_files(
    known: dict[str, Fingerprint],
    cells: Sequence[Cell],
    workers: Workers,
    meanwhile: Callable[[], object],
) -> None:
    """Only if they are many, and as far as it succeeds. `identify` reads whatever is left."""
    paths = list(dict.fromkeys(cell.image for cell in cells if cell.image not in known))
    if len(paths) >= FILES_A_CHUNK and workers.processes > 1:
        from cellmorph_cli.jobs.pool import map_beside

        chunks = [paths[n : n + FILES_A_CHUNK] for n in range(0, len(paths), FILES_A_CHUNK)]
        count = min(workers.processes, 1 + len(paths) // FILES_A_WORKER)
        for some in map_beside(meanwhile, _fingerprints, chunks, count):
            known.update(some)


def _fingerprints(paths: Sequence[str]) -> dict[str, Fingerprint]:
    found = {}
    for path in paths:
        with suppress(OSError, CellmorphError):  # `identify` names such a file
            status = os.stat(path)
            found[path] = digest(read_bytes(path)), status.st_size, status.st_mtime_ns
    return found
