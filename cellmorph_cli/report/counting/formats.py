"""Differential counts as a table, as CSV and as JSON."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cellmorph_cli.cells.xml_writing import legible
from cellmorph_cli.report.counting.differential import (
    DENOMINATOR,
    SKIPPED,
    UNLABELLED,
    Differential,
    Figures,
    Scheme,
    differential,
    kind_of,
    tenths,
)
from cellmorph_cli.report.counting.slides import Slide
from cellmorph_cli.report.counting.thresholds import Thresholds
from cellmorph_cli.report.csv_text import csv_line
from cellmorph_cli.report.text import aligned, one_line

NOT_ASSESSED, NEEDS_REVIEW = "not assessed", "needs review"
CSV_COLUMNS = (
    "slide", "patient", "class", "name", "kind", "count", "percent", "low", "high", "per_100",
    "white_cells", "status", "review", "source", "thresholds",
)  # fmt: skip


class Counts(NamedTuple):
    slides: Sequence[Slide]
    scheme: Scheme
    thresholds: Thresholds
    source: str

    def table(self) -> Iterator[str]:
        for slide, result in self._differentials():
            patient = f", patient {slide.patient}" if slide.patient else ""
            yield one_line(f"Slide {slide.name}{patient}") + "\n"
            for reason in result.review:
                yield one_line(f"{NEEDS_REVIEW}: {reason}") + "\n"
            rows: list[Sequence[object]] = [
                ["", "count", "%", "95% limits"],
                *(_table_row(figures) for figures in result.figures if figures.line.white),
                ["white cells", result.white_cells, "100.0" if result.white_cells else "-", ""],
                [""] * 4,
                ["", "count", "per 100", ""],
                *(_table_row(figures) for figures in result.figures if not figures.line.white),
            ]
            yield aligned(rows, left=[0]) + "\n\n"
        yield one_line(f"Counted by {self.source}.") + "\n"
        yield textwrap.fill(f"{DENOMINATOR} {self.scheme.thresholds}", 80) + "\n"

    def csv(self) -> Iterator[str]:
        yield ",".join(CSV_COLUMNS) + "\n"
        for slide, result in self._differentials():
            shared = {
                "slide": slide.name,
                "patient": slide.patient,
                "white_cells": result.white_cells,
                "status": _status(result),
                "review": "; ".join(result.review),
                "source": self.source,
                "thresholds": self.scheme.thresholds,
            }
            for figures in result.figures:
                row = shared | _record(figures)
                if figures.cells is None:
                    row["count"] = NOT_ASSESSED
                yield csv_line(row[column] for column in CSV_COLUMNS)

    def json(self) -> Iterator[str]:
        nameable = self.scheme.nameable or ()
        for slide, result in self._differentials():
            tally = slide.counts()
            counts = {
                line.number: tally[line.number] if line.members else cells
                for line, cells, *_ in result.figures
                # A group's number stands for its own cells alone, so that the counts add up.
                if line.number >= 0 and (not line.members or line.number in nameable)
            }
            record = {
                "slide": slide.name,
                "patient": slide.patient,
                "white_cells": result.white_cells,
                "counts": counts,
                "unlabelled": tally[UNLABELLED],
                "skipped": tally[SKIPPED],
                "status": _status(result),
                "review": result.review,
                "lines": [_record(figures) for figures in result.figures],
                "source": self.source,
                "denominator": DENOMINATOR,
                "thresholds": self.thresholds._asdict(),
            }
            yield json.dumps(record) + "\n"

    def _differentials(self) -> Iterator[tuple[Slide, Differential]]:
        for slide in self.slides:
            result = differential(slide.counts(), self.scheme)
            yield slide, result._replace(review=slide.caveats + result.review)


def _status(result: Differential) -> str:
    return NEEDS_REVIEW if result.review else "not marked"


def _table_row(figures: Figures) -> list[object]:
    line, cells, per_100, limits = figures
    name = "  " * line.indented + legible(line.name)
    if cells is None:
        return [name, NOT_ASSESSED, "", ""]
    between = "-".join(map(tenths, limits)) if limits else ""
    return [name, cells, "-" if per_100 is None else tenths(per_100), between]


def _record(figures: Figures) -> dict[str, Any]:
    line, cells, per_100, limits = figures
    share, low, high = (v if v is None else round(v, 2) for v in (per_100, *(limits or [None] * 2)))
    return {
        "class": line.number if line.number >= 0 else None,
        "name": line.name,
        "kind": kind_of(line),
        "count": cells,
        "percent": share if line.white else None,
        "low": low,
        "high": high,
        "per_100": None if line.white else share,
    }
