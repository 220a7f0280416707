"""The review page: its data. What it looks like and does is in `web/`."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from cellmorph_cli.cells.classes import BY_NUMBER, belongs
from cellmorph_cli.cells.formats.xml_writing import class_attribute, legible, native_xml
from cellmorph_cli.cells.identity import digest
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.report.counting.differential import DENOMINATOR, SKIPPED, UNLABELLED, make_scheme
from cellmorph_cli.report.counting.slides import Finding, Slide, labelled_classes
from cellmorph_cli.report.counting.thresholds import Thresholds
from cellmorph_cli.report.page import write_page
from cellmorph_cli.report.pictures import GRID, outlined_picture
from cellmorph_cli.storage.model import Model

SCRIPTS = ("elements", "differential", "decisions", "saving", "panel", "galleries", "review")


def write_review_page(
    path: str, slides: Sequence[Slide], model: Model | None, source: str,
    offered: Mapping[int, str], thresholds: Thresholds, workers: Workers,
) -> None:  # fmt: skip
    """`offered` are further classes to move cells to."""
    names = {**offered, **labelled_classes(slides), **(model.names if model else {})}
    findings = [finding for slide in slides for finding in slide.findings]
    scheme = make_scheme(names, model.names if model else None, thresholds)
    merge = model.problem.merge if model else {}
    classes = {line.number: line.name for line in scheme.lines if not line.members}
    unreviewed = [cell._replace(label=None) for cell, _ in findings]
    data = {
        "title": os.path.splitext(os.path.basename(path))[0],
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
                "own": number not in BY_NUMBER,
            }
            for number, name in classes.items()
        ],
        "slides": [
            {
                "name": slide.name,
                "patient": slide.patient,
                "skipped": slide.skipped,
                "cells": [_cell(finding, merge) for finding in slide.findings],
            }
            for slide in slides
        ],
        "xml": native_xml(unreviewed, map(_xml_extras, findings)).decode(),
        "grid": GRID,
    }
    # Decisions are stored by cell number, so they must not reach a page that differs in any cell.
    # Two people who review one slide make pages of different names, and stay independent.
    identity = [data["title"], data["slides"], data["xml"], [c.content for c in unreviewed]]
    data["key"] = digest(_json(identity).encode())
    pictures = dict(workers.map(partial(on_images, outlined_picture), unreviewed))
    data["pictures"] = [pictures.get(cell) for cell in unreviewed]
    write_page(path, "review", SCRIPTS, data=_json(data))


def _cell(finding: Finding, merge: Mapping[int, int]) -> dict[str, Any]:
    cell, prediction = finding
    record: dict[str, Any] = {
        "id": None if cell.id is None else str(cell.id),  # may have more digits than a float
        "file": os.path.basename(cell.image),
        "resolution": cell.resolution,
        "label": cell.label,
        "start": finding.counted_as if cell.label is None else cell.label,
    }
    if prediction:
        label = None if cell.label is None else merge.get(cell.label, cell.label)
        guess = prediction.guess
        disputed = label is not None and not (belongs(guess, label) or belongs(label, guess))
        confidence = round(prediction.confidence, 4)
        record |= {"guess": guess, "confidence": confidence, "disputed": disputed}
        record["trusted"] = prediction.verdict == guess
    return record


def _xml_extras(finding: Finding) -> dict[str, object]:
    cell, prediction = finding
    return {
        "guess": prediction and prediction.guess,
        "confidence": prediction and round(prediction.confidence, 4),
        "previous": None if cell.label is None else class_attribute(cell.label, cell.name or ""),
    }


def _json(value: Any) -> str:
    """Safe inside a <script> element, which only a `<` can end."""
    return json.dumps(_plain(value), separators=(",", ":")).replace("<", r"\u003c")


def _plain(value: Any) -> Any:
    """With named tuples as objects, and text that a browser can show."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return legible(value) if isinstance(value, str) else value
