"""How many cells of each class there are, and how large."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import belongs
from cellmorph_cli.cells.identity import merge_copies
from cellmorph_cli.errors import CellmorphError, NoCellsError, report_skipped


def inventory(mentions: Sequence[Cell], wanted: int | None) -> dict[str, Any]:
    """Of identified cells, copies included: those of the class or group `wanted`, or all."""
    sizes = {}
    for cell in merge_copies(mentions):
        if wanted is None or belongs(cell.label, wanted):
            try:
                sizes[cell] = _size(cell)
            except (OSError, CellmorphError) as error:
                report_skipped(logging.getLogger(__name__), error)
    if not sizes:
        raise NoCellsError("no cells" if wanted is None else f"no cells of class {wanted}")
    copies = Counter(identity for identity, _ in {(c.identity, c.image) for c in mentions})
    classes = []
    for label in sorted({cell.label for cell in sizes if cell.label is not None}):
        members = [cell for cell in sizes if cell.label == label]
        classes.append(
            {
                "class": label,
                "name": members[0].name,
                "cells": len(members),
                "width": _spread([sizes[cell][0] for cell in members]),
                "height": _spread([sizes[cell][1] for cell in members]),
                "resolution": _spread([cell.resolution for cell in members if cell.resolution]),
            }
        )
    return {
        "cells": len(sizes),
        "unlabelled": sum(cell.label is None for cell in sizes),
        "duplicates": sum(copies[cell.identity] - 1 for cell in sizes),
        "patients": len({cell.patient for cell in sizes} - {None}),
        "slides": len({cell.slide for cell in sizes} - {None}),
        "classes": classes,
    }


def _size(cell: Cell) -> tuple[int, int]:
    if cell.box:
        return cell.box.width, cell.box.height
    from cellmorph_cli.cells.images import check_cell, image_size

    size = image_size(cell.image)
    check_cell(cell, size)
    return size


def _spread(values: Sequence[float]) -> dict[str, float] | None:
    if not values:
        return None
    return {"min": min(values), "mean": round(sum(values) / len(values), 6), "max": max(values)}
