"""The review page: its data. What it looks like and does is in `web/`."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice

from cellmorph_cli.cells.cell import class_names
from cellmorph_cli.cells.classes import BY_NUMBER
from cellmorph_cli.cells.formats.xml_writing import class_attribute
from cellmorph_cli.cells.identity import digest
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.report.counting.differential import DENOMINATOR, SKIPPED, UNLABELLED, make_scheme
from cellmorph_cli.report.counting.slides import Slide, labelled_classes
from cellmorph_cli.report.counting.thresholds import Thresholds
from cellmorph_cli.report.page import write_page
from cellmorph_cli.report.pictures import GRID, SIDE, outlined_picture
from cellmorph_cli.report.review.first_format import legends
from cellmorph_cli.report.review.records import cell_record, page_json, told_apart, unreviewed_xml
from cellmorph_cli.report.review.resuming import Resumed, resume
from cellmorph_cli.storage.model import Model

SCRIPTS = (
    "data", "differential", "storage", "decisions", "saving", "panel", "tiles", "galleries",
    "selection", "dialogs", "actions", "keys", "mouse", "review",
)  # fmt: skip
KEY_LENGTH = 12  # hexadecimal digits; the browser's storage is small


def write_review_page(
    path: str, slides: Sequence[Slide], model: Model | None, source: str,
    offered: Mapping[int, str], thresholds: Thresholds, workers: Workers,
) -> None:  # fmt: skip
    """`offered` are further classes to move cells to."""
    title = os.path.splitext(os.path.basename(path))[0]
    resumed = list(resume([finding for slide in slides for finding in slide.findings]))
    findings = [each.finding for each in resumed]
    cells = [cell for cell, _ in findings]
    names = {**class_names(cells), **offered, **labelled_classes(slides)}
    names |= model.names if model else {}
    scheme = make_scheme(names, model.names if model else None, thresholds)
    classes = {line.number: line.name for line in scheme.lines if not line.members}
    merge = model.problem.merge if model else {}
    keys = _cell_keys(resumed)
    records = (
        cell_record(each.finding, merge) | {"key": key, "saved": each.decision}
        for each, key in zip(resumed, keys, strict=True)
    )
    pictures = dict(workers.map(partial(on_images, outlined_picture), cells))
    data = {
        "title": title,
        "key": digest("".join(sorted(keys)).encode()),
        "legends": legends(path, title, slides, merge, keys),
        "source": source,
        "denominator": DENOMINATOR,
        "scheme": scheme,
        "unlabelled": UNLABELLED,
        "skipped": SKIPPED,
        "classes": [
            {
                "number": number,
                "name": name,
                "attribute": class_attribute(number, name),
                "own": number >= 0 and number not in BY_NUMBER,
            }
            for number, name in classes.items()
        ],
        "slides": [
            {
                "name": slide.name,
                "patient": slide.patient,
                "skipped": slide.skipped,
                "cells": list(islice(records, len(slide.findings))),
            }
            for slide in slides
        ],
        "xml": unreviewed_xml(findings, (each.attributes for each in resumed)),
        "grid": GRID,
        "side": SIDE,
        "pictures": [pictures.get(cell) for cell in cells],
    }
    write_page(path, "review", SCRIPTS, __package__, data=page_json(data))


def _cell_keys(resumed: Sequence[Resumed]) -> list[str]:
    """What the browser stores each cell's decision under. No model, option or path changes it.

    What the database says of the cell does, so that stored work never hides a newer verdict.
    """
    facts = ((cell.identity, cell.label, decision) for (cell, _), decision, _ in resumed)
    return [digest(page_json(each).encode())[:KEY_LENGTH] for each in told_apart(facts)]
