"""The review page: its data. What it looks like and does is in `web/`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from cellmorph_cli.cells.cell import class_names
from cellmorph_cli.cells.classes import BY_NUMBER
from cellmorph_cli.cells.identity import digest
from cellmorph_cli.cells.stored_classes import table_classes
from cellmorph_cli.cells.xml_writing import class_attribute
from cellmorph_cli.errors import NoCellsError
from cellmorph_cli.report.counting.differential import DENOMINATOR, SKIPPED, UNLABELLED, Scheme
from cellmorph_cli.report.counting.slides import scheme_for
from cellmorph_cli.report.counting.thresholds import Thresholds
from cellmorph_cli.report.page import write_page
from cellmorph_cli.report.pictures import GRID, SIDE
from cellmorph_cli.report.review.contents import Contents
from cellmorph_cli.report.review.first_format import legends
from cellmorph_cli.report.review.records import (
    Record,
    attributes,
    cell_record,
    page_json,
    reasoning,
    told_apart,
    unreviewed_xml,
    with_remarks,
)
from cellmorph_cli.report.review.resuming import Resumed, resume

SCRIPTS = (
    "data", "differential", "storage", "decisions", "saving", "panel", "tiles", "galleries",
    "queue", "selection", "reasons", "dialogs", "actions", "keys", "mouse", "review",
)  # fmt: skip
KEY_LENGTH = 12  # hexadecimal digits; the browser's storage is small


def write_review_page(
    path: str, contents: Contents, source: str, offered: Mapping[int, str],
    white: Mapping[int, str], thresholds: Thresholds,
) -> None:  # fmt: skip
    """`offered` are further white cells to move cells to, and `white` own classes that are such."""
    if not contents.pictures:
        raise NoCellsError("no cell's image is as its feature file has it; run cellfeatures again")
    title = os.path.splitext(os.path.basename(path))[0]
    slides, model, queue = contents.slides, contents.model, contents.queue
    listed = [finding for slide in slides for finding in slide.findings]
    # A queue asks anew, even about a cell that was reviewed before.
    resumed = [Resumed(f, None, attributes(f)) for f in listed] if queue else list(resume(listed))
    findings = [each.finding for each in resumed]
    names = {**class_names(cell for cell, _ in findings), **contents.names, **offered}
    scheme = scheme_for(slides, model, thresholds, {**white, **offered}, labels=True, further=names)
    merge = model.problem.merge if model else {}
    now = table_classes(model.names) if model else {}
    keys = _cell_keys(resumed)

    def record(each: Resumed, key: str) -> Record:
        cell, prediction = each.finding
        known = cell_record(each.finding, merge) | reasoning(prediction, now)
        known |= {"key": key, "saved": each.decision, "sizes": contents.sizes.get(cell.identity)}
        if queue:
            known["origin"] = {"name": cell.slide or "", "patient": cell.patient}
            known["filed"] = contents.filed_as.get(cell.identity)
        return known

    records = map(record, resumed, keys)
    xml = unreviewed_xml(findings, (each.attributes for each in resumed))
    data = {
        "title": title,
        "key": digest("".join(sorted(keys)).encode()),
        "legends": [] if queue else legends(path, title, slides, merge, keys),
        "queue": queue,
        "source": source,
        "denominator": DENOMINATOR,
        "scheme": scheme,
        "unlabelled": UNLABELLED,
        "skipped": SKIPPED,
        "classes": list(_classes(scheme)),
        "usual": {now[n].number if n in now else n: each for n, each in contents.usual.items()},
        "slides": [
            {
                "name": slide.name,
                "patient": None if queue else slide.patient,
                "skipped": slide.skipped,
                "caveats": slide.caveats,
                "cells": list(islice(records, len(slide.findings))),
            }
            for slide in slides
        ],
        "xml": with_remarks(xml, slides),
        "grid": GRID,
        "side": SIDE,
        "pictures": [contents.pictures.get(cell.identity) for cell, _ in findings],
    }
    write_page(path, "review", SCRIPTS, __package__, data=page_json(data))


def _classes(scheme: Scheme) -> Iterator[Record]:
    """An own class says how it is counted, for stored work takes it to pages that lack it."""
    for number, name, white, members, *_ in scheme.lines:
        if members:
            continue
        own = number >= 0 and number not in BY_NUMBER
        entry = {"number": number, "name": name, "attribute": class_attribute(number, name)}
        if own and not white:
            entry["outside"] = next(rule for rule in scheme.rules if rule.classes == (number,))
        yield entry | {"own": own}


def _cell_keys(resumed: Sequence[Resumed]) -> list[str]:
    """What the browser stores each cell's decision under. No model, option or path changes it.

    What the database says of the cell does, so that stored work never hides a newer verdict.
    """
    facts = ((cell.identity, cell.label, decision) for (cell, _), decision, _ in resumed)
    return [digest(page_json(each).encode())[:KEY_LENGTH] for each in told_apart(facts)]
