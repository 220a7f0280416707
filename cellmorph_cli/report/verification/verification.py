"""Compare what a model would report with the labels, on the same cells."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import compress
from typing import NamedTuple

import numpy as np

from cellmorph_cli import __version__
from cellmorph_cli.arrays import Array
from cellmorph_cli.cells.cell import Cell, by_content, class_names
from cellmorph_cli.cells.classes import TABLE
from cellmorph_cli.cells.identity import digest
from cellmorph_cli.errors import NoCellsError
from cellmorph_cli.jobs.sources import Sources
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.report.counting.differential import Scheme
from cellmorph_cli.report.counting.slides import Finding, Slide, classified, on_slides, scheme_for
from cellmorph_cli.report.counting.thresholds import Thresholds
from cellmorph_cli.report.verification.by_cell import Compared, Figures
from cellmorph_cli.report.verification.by_slide import slide_figures
from cellmorph_cli.storage.classifiers import flatten
from cellmorph_cli.storage.model import Model

FINGERPRINT = 16  # hexadecimal digits
NOTHING_COMPARED: Figures = {
    "cells": 0,
    **dict.fromkeys(("agreement", "kappa", "unidentified")),
    **{key: [] for key in ("per_class", "per_line", "per_reason")},
}


class Candidate(NamedTuple):
    model: Model
    name: str  # in words

    def identity(self) -> Figures:
        """The fingerprint is of the fitted numbers, so it does not depend on the file's name."""
        arrays: dict[str, Array] = {}
        parts = [json.dumps(flatten(self.model.classifier, arrays, "classifier")).encode()]
        parts += [np.ascontiguousarray(array).tobytes() for array in arrays.values()]
        return {
            "name": self.name,
            "fingerprint": digest(b"".join(parts))[:FINGERPRINT],
            "preset": self.model.preset.name,
            "trained_on": len(self.model.trained_on),
        }


class Verification(NamedTuple):
    figures: Figures  # what `verify --json` prints
    compared: Compared | None  # the cells that are new to the model


def verify(
    sources: Sources, candidate: Candidate, against: Candidate | None, thresholds: Thresholds,
    white: Mapping[int, str], workers: Workers,
) -> Verification:  # fmt: skip
    """`white` are own classes that count as white cells."""
    model, labelled = candidate.model, [cell for cell in sources.cells if cell.label is not None]
    if not labelled:
        where = sources.named[0] if len(sources.named) == 1 else "the databases"
        raise NoCellsError(f"no labelled cell in {where}; label some with `cellmorph report`")
    findings = classified(sources, labelled, model, workers)
    seen = model.has_seen([cell for cell, _ in findings])
    new, known = list(compress(findings, ~seen)), list(compress(findings, seen))
    slides = [slide for slide in on_slides(sources, new) if slide.findings]
    scheme = scheme_for(slides, model, thresholds, white, labels=True)
    compared = _compared(new, model, scheme) if new else None
    figures = compared.figures() | slide_figures(slides, scheme) if compared else NOTHING_COMPARED
    patients = {cell.patient for cell, _ in known} & {cell.patient for cell, _ in new}
    queues = sources.listing.remarks.queues
    figures = figures | {
        "trained_on": _compared(known, model, scheme).figures() if known else None,
        "patients_trained_on": sorted(filter(None, patients)),
        "queued": sum(cell.database in queues for cell, _ in new),
        "undecided": _undecided(sources, new),
        "unlabelled": len(sources.cells) - len(labelled),
        "skipped": len(labelled) - len(findings) + _labelled_but_lost(sources),
        "against": against and compared and _paired(sources, compared, against, slides, workers),
        "thresholds": thresholds._asdict(),
        "model": candidate.identity(),
        "data": {"paths": sources.named, "selection": str(sources.databases.selection)}
        | {"fingerprint": _fingerprint([cell for cell, _ in findings])},
        "date": date.today().isoformat(),
        "version": __version__,
    }
    return Verification(figures, compared)


def _compared(findings: Sequence[Finding], model: Model, scheme: Scheme) -> Compared:
    names = {**class_names(cell for cell, _ in findings), **model.names}
    names |= {entry.number: entry.name for entry in TABLE}
    return Compared(findings, names, scheme.nameable or (), model.preset.group_of)


def _paired(
    sources: Sources, compared: Compared, against: Candidate, slides: Sequence[Slide],
    workers: Workers,
) -> Figures:  # fmt: skip
    """On the cells that are new to both models."""
    cells = [cell for cell, _ in compared.findings]
    cells = list(compress(cells, ~against.model.has_seen(cells)))
    theirs = classified(sources, cells, against.model, workers) if cells else []
    figures: Figures = {"model": against.identity(), "cells": len(theirs), "difference": None}
    if not theirs:
        return figures
    shared = {cell.identity for cell, _ in theirs}
    ours = replace(compared, findings=[f for f in compared.findings if f.cell.identity in shared])
    other = _compared(theirs, against.model, scheme_for(slides, against.model, Thresholds(), {}))
    return figures | other.figures() | {"difference": ours.minus(other)}


def _undecided(sources: Sources, tested: Sequence[Finding]) -> int:
    """The cells that a review left without a label, on the slides where it labelled others."""
    reviews = {review.database for review in sources.listing.remarks.reviews}
    begun = {cell.slide for cell, _ in tested if cell.database in reviews}
    shown = {c.identity for c in sources.mentions if c.database in reviews and c.slide in begun}
    return sum(cell.label is None and cell.identity in shown for cell in sources.cells)


def _labelled_but_lost(sources: Sources) -> int:
    return len({cell.identity for cell in sources.lost if cell.label is not None})


def _fingerprint(cells: Sequence[Cell]) -> str:
    """Of the cells and their labels, wherever they lie."""
    listed = sorted((by_content(cell), cell.label) for cell in cells)
    return digest(json.dumps(listed).encode())[:FINGERPRINT]
