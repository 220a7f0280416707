"""Each slide's differential and reasons to review, by a model and by the same cells' labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from cellmorph_cli.arrays import Flags, Integers
from cellmorph_cli.report.counting.differential import (
    UNLABELLED,
    Line,
    Scheme,
    binomial_limits,
    is_assessed,
    kind_of,
    white_cells,
)
from cellmorph_cli.report.counting.slides import Slide
from cellmorph_cli.report.verification.by_cell import Figures
from cellmorph_cli.report.verification.method_comparison import (
    bland_altman,
    correlation,
    passing_bablok,
)
from cellmorph_cli.report.verification.resampling import Bootstrap

TOO_FEW, ANY_REASON = "too few white cells", "any reason"


class Counted(NamedTuple):
    """One method's counts of all the slides."""

    counts: list[Counter[int]]
    white: Integers

    @classmethod
    def of(cls, counts: list[Counter[int]], scheme: Scheme) -> Self:
        return cls(counts, np.array([white_cells(each, scheme) for each in counts]))

    def cells(self, line: Line) -> Integers:
        return np.array(
            [sum(each[n] for n in (line.number, *line.members)) for each in self.counts]
        )

    def marks(self, scheme: Scheme) -> dict[str, Flags]:
        """For each reason to review, the slides that have it."""
        slides = list(zip(self.counts, self.white.tolist(), strict=True))
        marks = {
            rule.name: np.array([rule.is_broken(*slide) for slide in slides])
            for rule in scheme.rules
            if UNLABELLED not in rule.classes  # such cells are not compared
        }
        marks[TOO_FEW] = self.white < scheme.least_cells
        return marks | {ANY_REASON: np.any(list(marks.values()), axis=0)}


def slide_figures(slides: Sequence[Slide], scheme: Scheme) -> Figures:
    """Every cell of the slides has a label and a prediction."""
    labels = Counted.of([Counter(c.label or 0 for c, _ in s.findings) for s in slides], scheme)
    model = Counted.of([Counter(f.counted_as for f in s.findings) for s in slides], scheme)
    usable = (labels.white > 0) & (model.white > 0)
    lines = [line for line in scheme.lines if not line.optional]
    return {
        "slides": len(slides),
        "slides_without_white_cells": [slides[n].name for n in np.flatnonzero(~usable).tolist()],
        "per_line": [
            _of_line(line, labels, model, usable, scheme)
            for line in lines
            if labels.cells(line).any() or model.cells(line).any()
        ],
        "per_slide": [
            {
                "slide": slides[n].name,
                "patient": slides[n].patient,
                "cells": len(slides[n].findings),
            }
            for n in np.flatnonzero(usable).tolist()
        ],
        "per_reason": list(_reasons(slides, labels, model, scheme)),
    }


def _of_line(line: Line, labels: Counted, model: Counted, usable: Flags, scheme: Scheme) -> Figures:
    cells, white = labels.cells(line)[usable], labels.white[usable]
    x, y = 100 * cells / white, 100 * model.cells(line)[usable] / model.white[usable]
    slope, intercept = passing_bablok(x, y)
    bias, low, high = bland_altman(x, y)
    within = None
    if line.white and len(x):  # Rümke's limits, which are those of a percentage
        least, most = np.transpose(list(map(binomial_limits, cells, white)))
        within = float(np.mean((least <= y) & (y <= most)))
    return {
        "class": line.number,
        "name": line.name,
        "kind": kind_of(line),
        "member": line.indented,
        "assessed": bool(y.any()) or is_assessed((line.number, *line.members), scheme),
        "slides": len(x),
        **slope.named("slope"),
        **intercept.named("intercept"),
        "correlation": correlation(x, y),
        "bias": bias,
        "limit_low": low,
        "limit_high": high,
        "within_limits": within,
        "by_labels": x.round(4).tolist(),
        "by_model": y.round(4).tolist(),
    }


def _reasons(
    slides: Sequence[Slide], labels: Counted, model: Counted, scheme: Scheme
) -> Iterator[Figures]:
    share = Bootstrap.of([slide.patient or slide.name for slide in slides]).share
    marks = model.marks(scheme)
    marks[ANY_REASON] = marks[ANY_REASON] | bool(scheme.caveats)
    for reason, due in labels.marks(scheme).items():
        marked = marks[reason]
        yield {
            "reason": reason,
            "by_labels": int(due.sum()),
            "by_model": int(marked.sum()),
            **share(marked, due).named("sensitivity"),
            **share(~marked, ~due).named("specificity"),
            "missed": [
                {
                    "slide": slides[n].name,
                    "patient": slides[n].patient,
                    "marked_otherwise": bool(marks[ANY_REASON][n]),
                }
                for n in np.flatnonzero(due & ~marked).tolist()
            ],
        }
