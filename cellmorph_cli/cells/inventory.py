"""How many cells of each class and patient there are, how large, and what is wrong with them."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import belongs
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.identity import absent, identify, merge_copies
from cellmorph_cli.cells.pixels.bounds import MOST_PIXELS, check_cell
from cellmorph_cli.cells.pixels.glance import size_at_a_glance
from cellmorph_cli.errors import CellmorphError, NoCellsError, NotACellError, report_skipped

log = logging.getLogger(__name__)

Size = tuple[int, int]
# The size of each cell's image that can be decoded, by path. It names the others.
Decoder = Callable[[Sequence[Cell]], Mapping[str, Size]]
# The cells that a recipe can describe. It names the others.
Describer = Callable[[Sequence[Cell]], list[Cell]]

FAULTS = FAULTY_ENTRY, MISSING, UNUSABLE, OUTSIDE, OVERVIEW, REFUSED = (
    "faulty entry", "missing file", "unusable image", "box outside its image", "overview",
    "refused by the preset",
)  # fmt: skip


class _SkippedEntries(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.add(record.getMessage())


def inventory(
    databases: Databases, wanted: int | None, decode: Decoder, thorough: bool = False,
    describe: Describer | None = None,
) -> dict[str, Any]:  # fmt: skip
    """Of the class or group `wanted`, or of all. Unless `thorough`, few images are decoded."""
    entries, package = _SkippedEntries(), logging.getLogger("cellmorph_cli.cells")
    package.addHandler(entries)
    try:
        listed = databases.mentions()
    finally:
        package.removeHandler(entries)
    images: dict[str, Size] = {}

    def glance(path: str, data: bytes) -> None:
        if (size := size_at_a_glance(data)) and 0 < size[0] * size[1] <= MOST_PIXELS:
            images[path] = size

    def chosen(cells: list[Cell]) -> list[Cell]:
        return cells if wanted is None else [cell for cell in cells if belongs(cell.label, wanted)]

    mentions = identify(listed, look=None if thorough else glance)
    cells = chosen(merge_copies(mentions))
    if doubtful := {cell.image: cell for cell in cells if cell.image not in images}:
        images |= decode(list(doubtful.values()))
    good, faults = _checked(cells, images)
    _name_copies([cell for cell, fault in faults.items() if fault == UNUSABLE], mentions)
    if describe:
        sound, good = good, describe(good)
        faults |= dict.fromkeys(absent(sound, good), REFUSED)
    if len(mentions) < len(listed):
        read = {cell.image for cell in mentions}
        faults |= {cell: MISSING for cell in chosen(listed) if cell.image not in read}
    if not good:
        raise NoCellsError("no cells" if wanted is None else f"no cells of class {wanted}")
    totals = Counter(faults.values()) + Counter({FAULTY_ENTRY: len(entries.messages)})
    return _totals(good, images, mentions) | {
        "faults": {kind: totals[kind] for kind in FAULTS if totals[kind]},
        "by_patient": _by_patient(good, faults),
    }


def _checked(
    cells: Sequence[Cell], images: Mapping[str, Size]
) -> tuple[list[Cell], dict[Cell, str]]:
    """The good cells, and the fault of each other."""
    good, faults = [], {}
    for cell in cells:
        if (size := images.get(cell.image)) is None:
            faults[cell] = UNUSABLE
            continue
        try:
            check_cell(cell, size)
            good.append(cell)
        except CellmorphError as error:
            report_skipped(log, error)
            faults[cell] = OVERVIEW if isinstance(error, NotACellError) else OUTSIDE
    return good, faults


def _name_copies(unusable: Iterable[Cell], mentions: Iterable[Cell]) -> None:
    """Or they would come to light only once the first file is mended or set aside."""
    named = {cell.content: cell.image for cell in unusable}
    for image, content in {c.image: c.content for c in mentions if c.content in named}.items():
        if image != named[content]:
            log.error("%s: a copy of %s, and as unusable", image, named[content])


def _by_patient(good: Iterable[Cell], faulty: Iterable[Cell]) -> list[dict[str, Any]]:
    """Empty if no cell has a patient."""
    cells: dict[str | None, list[Cell]] = {}
    for cell in good:
        cells.setdefault(cell.patient, []).append(cell)
    skipped = Counter(cell.patient for cell in faulty)
    patients = sorted({*cells, *skipped}, key=lambda name: (name is None, name))
    return [
        {
            "patient": patient,
            "slides": len({cell.slide for cell in cells.get(patient, ())} - {None}),
            "cells": len(cells.get(patient, ())),
            "unlabelled": sum(cell.label is None for cell in cells.get(patient, ())),
            "skipped": skipped[patient],
        }
        for patient in (patients if any(patients) else ())
    ]


def _totals(
    good: Sequence[Cell], images: Mapping[str, Size], mentions: Sequence[Cell]
) -> dict[str, Any]:
    members: dict[int, list[Cell]] = {}
    for cell in good:
        if cell.label is not None:
            members.setdefault(cell.label, []).append(cell)
    return {
        "cells": len(good),
        "unlabelled": len(good) - sum(map(len, members.values())),
        "duplicates": _duplicates(good, mentions),
        "patients": len({cell.patient for cell in good} - {None}),
        "slides": len({cell.slide for cell in good} - {None}),
        "classes": [_class(members[label], images) for label in sorted(members)],
    }


def _duplicates(good: Sequence[Cell], mentions: Sequence[Cell]) -> int:
    """The further files that hold these cells."""
    if len(good) == len(mentions):
        return 0
    identities = {cell.identity for cell in good}
    return len({(c.image, c.box) for c in mentions if c.identity in identities}) - len(good)


def _class(members: Sequence[Cell], images: Mapping[str, Size]) -> dict[str, Any]:
    sizes = [cell.box[2:] if cell.box else images[cell.image] for cell in members]
    return {
        "class": members[0].label,
        "name": members[0].name,
        "cells": len(members),
        "width": _spread([width for width, _ in sizes]),
        "height": _spread([height for _, height in sizes]),
        "resolution": _spread([cell.resolution for cell in members if cell.resolution]),
    }


def _spread(values: Sequence[float]) -> dict[str, float] | None:
    if not values:
        return None
    return {"min": min(values), "mean": round(sum(values) / len(values), 6), "max": max(values)}
