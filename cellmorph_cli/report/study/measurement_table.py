"""The CSV of `measure`: a row for each cell, or for each class of a slide or a patient."""

import logging
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.study.measurements import Measurements
from cellmorph_cli.report.csv_text import csv_line

log = logging.getLogger(__name__)

QUARTILES = {"median": 0.5, "q1": 0.25, "q3": 0.75}
BYTE_ORDER_MARK = "\ufeff"

Heading = Sequence[object]  # what stands before a row's numbers


def measurement_csv(measured: Measurements, by: str) -> Iterator[str]:
    """`by` is cell, slide or patient."""
    header, headings, values = _cell_rows(measured) if by == "cell" else _class_rows(measured, by)
    # Excel needs the mark to read UTF-8. Some other programs stumble on it, so ASCII has none.
    if not all(str(field).isascii() for heading in headings for field in heading):
        yield BYTE_ORDER_MARK
    yield csv_line(header)
    for heading, row in zip(headings, values, strict=True):
        numbers = ("" if np.isnan(value) else f"{value:.6g}" for value in row.tolist())
        yield ",".join([csv_line(heading).removesuffix("\n"), *numbers]) + "\n"


def _slide(cell: Cell) -> str | None:
    """As `count` names it."""
    return cell.slide or cell.database


def _cell_rows(measured: Measurements) -> tuple[list[str], list[Heading], Iterable[Floats]]:
    header = ["image", "box", "id", "slide", "patient", "class", "name", "classed_by"]
    headings: list[Heading] = [
        (c.image, c.box and str(c.box), c.id, _slide(c), c.patient, c.label, c.name, classed_by)
        for c, classed_by in zip(measured.cells, measured.classed_by, strict=True)
    ]
    return header + measured.columns, headings, measured.values


def _class_rows(
    measured: Measurements, by: str
) -> tuple[list[str], list[Heading], Iterable[Floats]]:
    groups: dict[tuple[str | None, ...], dict[int | None, list[int]]] = {}
    for row, cell in enumerate(measured.cells):
        place: tuple[str | None, ...] = (
            (_slide(cell), cell.patient) if by == "slide" else (cell.patient,)
        )
        groups.setdefault(place, {}).setdefault(cell.label, []).append(row)
    if (None,) in groups:
        if len(groups) == 1:
            raise CellmorphError(
                "no cell has a patient; give --patient REGEX to find it in the paths, or --by slide"
            )
        log.warning("cells without a patient are pooled in rows with a blank patient")
    headings: list[Heading] = []
    values = []
    for place, classes in groups.items():
        for label in sorted(classes, key=lambda label: (label is None, label)):
            rows = classes[label]
            headings.append((*place, label, measured.cells[rows[0]].name, len(rows)))
            values.append(_quartiles(measured.values[rows]))
    header = [*(["slide"] if by == "slide" else []), "patient", "class", "name", "count"]
    header += [f"{quartile}_{column}" for column, quartile in product(measured.columns, QUARTILES)]
    return header, headings, values


def _quartiles(values: Floats) -> Floats:
    """Column by column, of the cells that have a value."""
    quantile = np.nanquantile if np.isnan(values).any() else np.quantile  # which is far quicker
    with warnings.catch_warnings(action="ignore"):  # that no cell has one
        return np.ravel(quantile(values, list(QUARTILES.values()), axis=0).T)
