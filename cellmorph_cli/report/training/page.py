"""The page of `train --report`: where a model goes wrong, and whether its confidence is right."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cellmorph_cli.arrays import Flags, Floats
from cellmorph_cli.cells.classes import TABLE, table_order
from cellmorph_cli.cells.xml_writing import legible
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.prediction import Prediction
from cellmorph_cli.jobs.training.assessment import Assessment
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.report.counting.differential import binomial_limits
from cellmorph_cli.report.verification.confusion import Squares
from cellmorph_cli.report.verification.plots import Axes
from cellmorph_cli.report.verification.sheet import (
    E,
    Element,
    definitions,
    section,
    table,
    write_sheet,
)

BINS = 10


class Bin(NamedTuple):
    cells: int
    right: int
    confidence: float  # the mean


def calibration_bins(confidences: Floats, right: Flags) -> list[Bin]:
    """Those of BINS equal ranges of confidence that hold cells."""
    places = np.minimum((confidences * BINS).astype(int), BINS - 1)
    inside = (places == place for place in np.unique(places))
    return [Bin(int(m.sum()), int(right[m].sum()), float(confidences[m].mean())) for m in inside]


def calibration_error(bins: Sequence[Bin]) -> float:
    """Σ (n_b / n) |accuracy_b − confidence_b|."""
    return sum(abs(b.right - b.cells * b.confidence) for b in bins) / sum(b.cells for b in bins)


def write_training_page(
    path: str, data: str, figures: Mapping[str, Any], predicted: Sequence[Prediction],
    preset: Preset, workers: Workers,
) -> None:  # fmt: skip
    """`figures` are those of `train --json`, and `predicted` the rows of `train --predictions`."""
    if not predicted:
        raise CellmorphError(
            f"{data}: no cell is new to the model, so there is nothing to report; "
            "cross-validate with -f N in place of -l"
        )
    classes = sorted(figures["classes"], key=table_order if preset.blood_labels else None)
    names = {entry["class"]: entry["name"] for entry in figures["per_class"]}
    assessment = Assessment(predicted, names, preset.group_of)
    confidences = np.array([prediction.confidence for prediction in predicted])
    bins = calibration_bins(confidences, assessment.labels == assessment.guesses)
    places = zip(assessment.labels.tolist(), assessment.guesses.tolist(), strict=True)
    if preset.blood_labels:  # a guess inside a cell's group may be no cell's label
        names = {entry.number: entry.name for entry in TABLE} | names
    squares = Squares.of(zip(places, predicted, strict=True), classes, names, "guess")
    folds = len(figures["fold_errors"])
    how = (
        f"{folds} folds, grouped by {figures['grouped_by']}" if folds else "cells new to the model"
    )
    headline = {
        "cells tested": f"{len(predicted):,}",
        "error": _percent(figures["error"]),
        "balanced accuracy": _percent(figures["balanced_accuracy"]),
        "unidentified": _percent(figures["unidentified"]),
        "calibration error": _percent(calibration_error(bins)),
    }
    about = "Recall is of the cells with this label, and precision of those with this guess."
    sections = [
        E.section(definitions(headline, "headline"), {"class": "wide"}),
        section("Classes", about, table(list(_class_rows(figures, classes)), id="classes")),
        _calibration(bins),
        squares.matrix(),
        squares.gallery(preset, workers),
    ]
    write_sheet(path, "Training report", f"{legible(data)} · {how}", sections)


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _class_rows(figures: Mapping[str, Any], classes: Sequence[int]) -> Iterator[list[str]]:
    yield ["class", "cells", "recall", "95% limits", "precision", "F1"]
    for place in map(figures["classes"].index, classes):
        entry, right = figures["per_class"][place], figures["confusion"][place][place]
        cells, guessed = entry["cells"], sum(row[place] for row in figures["confusion"])
        yield [
            legible(entry["name"]),
            f"{cells:,}",
            _percent(entry["recall"]),
            "{:.1f}–{:.1f}".format(*binomial_limits(right, cells)) if cells else "",
            _percent(entry["precision"]),
            _percent(2 * right / (cells + guessed)),
        ]


def _calibration(bins: Sequence[Bin]) -> Element:
    axes, points, bars = Axes((0, 100), (0, 100)), [], []
    for cells, right, confidence in bins:
        about = f"{right} of {cells} right, at a mean confidence of {_percent(confidence)}"
        points.append((100 * confidence, 100 * right / cells, about))
        (x, low), (_, high) = (axes.at(100 * confidence, y) for y in binomial_limits(right, cells))
        bars.append(E.line({"class": "bar"}, x1=x, x2=x, y1=low, y2=high))
    titles = "confidence, %", "guesses that are right, %"
    plot = axes.plot(titles, points, axes.line(0, 1, "ideal"), *bars)
    plot.set("id", "calibration")
    about = "Points under the diagonal are overconfident. A bar gives exact 95% limits."
    return section("Calibration", about, plot)
