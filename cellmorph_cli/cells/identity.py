"""A cell is its image's bytes and its box. Copies are one cell."""

import hashlib
import logging
import os
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from cellmorph_cli.cells.cell import Cell, Identity
from cellmorph_cli.cells.classes import GROUP_OF, UNIDENTIFIED, class_numbered, normalised
from cellmorph_cli.errors import CellmorphError, NoCellsError, describe_failure

log = logging.getLogger(__name__)

LARGEST_FILE = 2**30

Fingerprint = tuple[str, int, int]  # content, size, time


def read_bytes(path: str) -> bytes:
    return _read(path, os.stat(path))


def holds_embedded_image(path: str) -> bool:
    """A LabelMe file may stand for the picture in it, whose bytes are then the cell's."""
    return path[-5:].lower() == ".json"


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def content_of(image: str) -> str:
    """Its path stands for a file that cannot be read, which `identify` reports if it is chosen."""
    try:
        return digest(read_bytes(image))
    except (OSError, CellmorphError):
        return image


def identify(
    cells: Iterable[Cell],
    known: Mapping[str, Fingerprint] | None = None,
    look: Callable[[str, bytes], None] | None = None,
) -> list[Cell]:
    """The cells whose image can be read, with its fingerprint. The others are named and skipped.

    A cell from a feature file is identified already. A file that has the size and time listed in
    `known` is not read again. `look` is shown the path and the bytes of each file that is read.
    """
    seen: dict[str, Fingerprint | None] = {}
    identified = []
    for cell in cells:
        if cell.content:
            identified.append(cell)
            continue
        if cell.image not in seen:
            seen[cell.image] = _fingerprint(cell, known.get(cell.image) if known else None, look)
        if fingerprint := seen[cell.image]:
            identified.append(Cell._make(cell[:-3] + fingerprint))
    if not identified:
        raise NoCellsError("none of the images could be read")
    return identified


def merge_copies(cells: Iterable[Cell]) -> list[Cell]:
    """One cell for each identity, in order of first mention, with the best label of its copies."""
    copies: dict[Identity, list[Cell]] = {}
    for cell in cells:
        copies.setdefault(cell.identity, []).append(cell)
    merged = [same[0] if len(same) == 1 else _merged(same) for same in copies.values()]
    return with_one_name_a_class(merged)


def repeated(mentions: Sequence[Cell]) -> list[Cell]:
    """The mentions of the cells that have several."""
    counts = Counter(cell.identity for cell in mentions)
    return [cell for cell in mentions if counts[cell.identity] > 1]


def absent(cells: Iterable[Cell], others: Iterable[Cell]) -> list[Cell]:
    """The cells that are not among `others`."""
    identities = {cell.identity for cell in others}
    return [cell for cell in cells if cell.identity not in identities]


def differing(before: Sequence[Cell], now: Sequence[Cell]) -> tuple[list[Cell], list[Cell]]:
    """Both lists, without the images whose cells are just the same in both."""
    start = common_start(before, now)
    touched = {cell.content for cell in set(before[start:]).symmetric_difference(now[start:])}
    return [c for c in before if c.content in touched], [c for c in now if c.content in touched]


def common_start(before: Sequence[Cell], now: Sequence[Cell]) -> int:
    """The number of cells with which both lists begin."""
    pairs = enumerate(zip(before, now, strict=False))
    return next((n for n, (a, b) in pairs if a is not b and a != b), min(len(before), len(now)))


def _read(path: str, status: os.stat_result) -> bytes:
    if not stat.S_ISREG(status.st_mode):
        raise CellmorphError(f"{path}: not an ordinary file")
    if status.st_size > LARGEST_FILE:
        raise CellmorphError(f"{path}: larger than the limit of 1 GiB for an image file")
    with open(path, "rb", buffering=0) as file:
        data = file.read()
    if holds_embedded_image(path):
        from cellmorph_cli.cells.pixels.embedded import embedded_image

        return embedded_image(data, path)
    return data


def _fingerprint(
    cell: Cell, earlier: Fingerprint | None, look: Callable[[str, bytes], None] | None
) -> Fingerprint | None:
    try:
        status = os.stat(cell.image)
        if earlier and earlier[1:] == (status.st_size, status.st_mtime_ns):
            return earlier
        data = _read(cell.image, status)
        if look:
            look(cell.image, data)
        return digest(data), status.st_size, status.st_mtime_ns
    except (OSError, CellmorphError) as error:
        listed = f" (listed in {cell.database})" if cell.database else ""
        log.error("%s%s", describe_failure(error), listed)
        return None


def _merged(copies: list[Cell]) -> Cell:
    labelled = [cell for cell in copies if cell.label is not None]
    labelled = [cell for cell in labelled if cell.database] or labelled
    labelled = [cell for cell in labelled if cell.label != UNIDENTIFIED] or labelled
    implied = {GROUP_OF.get(cell.label or 0) for cell in labelled}
    labelled = [cell for cell in labelled if cell.label not in implied]
    best = (labelled or copies)[0]
    if rival := next((cell for cell in labelled if cell.label != best.label), None):
        log.warning(
            "%s is filed as %s and %s, the same cell, as %s; it is left unlabelled",
            *(best, best.name, rival, rival.name),
        )
        best = best._replace(label=None, name=None)
    for field in ("id", "slide", "patient", "resolution"):
        stated = (getattr(cell, field) for cell in (best, *copies))
        best = best._replace(**{field: next((v for v in stated if v is not None), None)})  # type: ignore[arg-type]
    return best


def with_one_name_a_class(cells: list[Cell]) -> list[Cell]:
    """Spellings of one class become one. Two classes that share a number are refused."""
    names: dict[int | None, str | None] = {None: None}
    pairs = {(c.label, c.name) for c in cells if c.label is not None and c.name is not None}
    for label, name in sorted(pairs):
        unnamed, first = class_numbered(label).name, names.setdefault(label, name)
        if first == unnamed:
            names[label] = name
        elif name != unnamed and normalised(name) != normalised(first or ""):
            raise CellmorphError(f"classes '{first}' and '{name}' both get {label}; rename one")
    return [c if c.name == names[c.label] else c._replace(name=names[c.label]) for c in cells]
