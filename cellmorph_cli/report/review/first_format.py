"""Find the decisions that pages of cellmorph 0.1.0 stored in the browser.

Such a page stored its steps as `{revision, done, undone}`, each step `{cells, to}`. `cells` are
positions on the page, and `to` is a class, "withdraw" or "confirm", which does not say as what.
The storage key ends in a digest of the page's name, cells and predictions. So the steps mean
something only together with that page, and a `Legend` holds what is needed of it.

There are two ways to such a page. It is a twin, the page that these cells would have given with
today's predictions or with none. Or, whatever its model was, it is the file about to be replaced.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cellmorph_cli.cells.classes import TABLE, own_number
from cellmorph_cli.cells.identity import digest, read_bytes
from cellmorph_cli.cells.stored_classes import table_classes
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.report.counting.slides import Slide
from cellmorph_cli.report.review.records import (
    Record,
    attributes,
    cell_record,
    page_json,
    placed_elements,
    told_apart,
    unreviewed_xml,
)

CELL_FIELDS = (
    "id", "file", "resolution", "label", "start", "guess", "confidence", "disputed", "trusted",
)  # fmt: skip
_DATA = re.compile(rb'<script id="data" type="application/json">([^<]*)</script>')


class Legend(NamedTuple):
    key: str
    cells: Sequence[str | None]  # for each position, the cell's key on the new page
    starts: Sequence[int]  # for each position, the class that "confirm" means
    classes: Sequence[Record]  # the user's own
    renumbered: Mapping[int, int]  # own classes that have since joined the table


def legends(
    path: str, title: str, slides: Sequence[Slide], merge: Mapping[int, int], keys: Sequence[str]
) -> list[Legend]:
    """For the page that is about to be written to `path`. `keys` are those of its cells."""
    contents = [cell.content for slide in slides for cell, _ in slide.findings]
    twin = _twin(title, slides, merge)
    found = [_legend(page, contents, keys) for page in (twin, _twin(title, _bare(slides), {}))]
    # A file that is no review page, or is damaged, has nothing to hand on.
    with suppress(OSError, CellmorphError, ValueError, LookupError):
        replaced = _page_data(path)
        if replaced["title"] == json.loads(page_json(title)):
            if "legends" in replaced:
                found += [Legend(**legend) for legend in replaced["legends"]]
            else:
                found += _of_replaced(replaced, twin, contents, keys)
    wanted = set(keys)
    return list({each.key: each for each in found if not wanted.isdisjoint(each.cells)}.values())


def _twin(title: str, slides: Sequence[Slide], merge: Mapping[int, int]) -> Record:
    """The data that 0.1.0 would have written. Any change here loses users their stored work."""
    findings = [finding for slide in slides for finding in slide.findings]
    listed = []
    for slide in slides:
        records = (cell_record(finding, merge) for finding in slide.findings)
        cells = [{key: each[key] for key in CELL_FIELDS if key in each} for each in records]
        listed.append(
            {"name": slide.name, "patient": slide.patient, "skipped": slide.skipped, "cells": cells}
        )
    xml = unreviewed_xml(findings, map(attributes, findings))
    return {"title": title, "slides": listed, "xml": xml, "classes": []}


def _bare(slides: Sequence[Slide]) -> list[Slide]:
    """As under --labels."""
    return [s._replace(findings=[f._replace(prediction=None) for f in s.findings]) for s in slides]


def _page_data(path: str) -> Record:
    match = _DATA.search(Path(path).read_bytes()) if os.path.isfile(path) else None
    return json.loads(match[1]) if match else {}


def _of_replaced(
    page: Record, twin: Record, contents: Sequence[str], keys: Sequence[str]
) -> list[Legend]:
    """Nothing if an image has changed since, for a path alone may now be another cell's."""
    key_of = dict(zip(told_apart(_mentions(twin)), keys, strict=True))
    matched = [key_of.get(mention) for mention in told_apart(_mentions(page))]
    if not any(matched):
        return []
    known = dict(zip(_images(twin), contents, strict=True))
    contents = [known.get(image) or digest(read_bytes(image)) for image in _images(page)]
    legend = _legend(page, contents, matched)
    return [legend] if legend.key == page["key"] else []


def _legend(page: Record, contents: Sequence[str], keys: Sequence[str | None]) -> Legend:
    key = digest(page_json([page["title"], page["slides"], page["xml"], contents]).encode())
    own = [entry for entry in page["classes"] if entry["own"]]
    return Legend(key, keys, [cell["start"] for cell in _cells(page)], own, _renumbered(page))


def _renumbered(page: Record) -> dict[int, int]:
    """A twin lists no classes, so the names that a user may have offered are tried too."""
    names = {own_number(name): name for entry in TABLE for name in (entry.name, *entry.spellings)}
    names |= {entry["number"]: entry["name"] for entry in page["classes"]}
    return {number: entry.number for number, entry in table_classes(names).items()}


def _cells(page: Record) -> list[Record]:
    return [cell for slide in page["slides"] for cell in slide["cells"]]


def _images(page: Record) -> list[str]:
    return [image for (image, _), _ in placed_elements(page["xml"].encode())]


def _mentions(page: Record) -> list[tuple[object, int | None]]:
    """Each cell's image, box and label in the database."""
    places, now = placed_elements(page["xml"].encode()), _renumbered(page)
    labels = (now.get(cell["label"], cell["label"]) for cell in _cells(page))
    return [(place, label) for (place, _), label in zip(places, labels, strict=True)]
