"""The page of `train --report`: where a model goes wrong, and whether its confidence is right."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from lxml import html
from lxml.builder import ElementMaker

from cellmorph_cli.arrays import Flags, Floats
from cellmorph_cli.cells.classes import TABLE
from cellmorph_cli.cells.formats.xml_writing import legible
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.prediction import Prediction
from cellmorph_cli.jobs.training.assessment import Assessment
from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.report.counting.differential import binomial_limits
from cellmorph_cli.report.page import write_page
from cellmorph_cli.report.pictures import outlined_picture, plain_picture

log = logging.getLogger(__name__)

BINS = 10
MOST_MISTAKES = 60
PLOT = 300  # the side of the calibration plot's square

E = ElementMaker()
Element = Any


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
    preset: Preset,
) -> None:  # fmt: skip
    """`figures` are those of `train --json`, and `predicted` the rows of `train --predictions`."""
    if not predicted:
        raise CellmorphError(
            f"{data}: no cell is new to the model, so there is nothing to report; "
            "cross-validate with -f N in place of -l"
        )
    if preset.blood_labels:
        figures = _in_table_order(figures)
    names = {entry["class"]: legible(entry["name"]) for entry in figures["per_class"]}
    assessment = Assessment(predicted, names, preset.group_of)
    right = assessment.labels == assessment.guesses
    confidences = np.array([prediction.confidence for prediction in predicted])
    bins = calibration_bins(confidences, right)
    wrong = [p for p, is_right in zip(predicted, right, strict=True) if not is_right]
    wrong.sort(key=lambda prediction: -prediction.confidence)
    folds = len(figures["fold_errors"])
    how = (
        f"{folds} folds, grouped by {figures['grouped_by']}" if folds else "cells new to the model"
    )
    headline = {
        "cells tested": f"{len(predicted):,}",
        "error": _percent(figures["error"]),
        "balanced accuracy": _percent(figures["balanced_accuracy"]),
        "unidentified": _percent(sum(p.verdict != p.guess for p in predicted) / len(predicted)),
        "calibration error": _percent(calibration_error(bins)),
    }
    shown = wrong[:MOST_MISTAKES]
    parts = {
        "subject": [E.span(f"{legible(data)} · {how}")],
        "headline": [E.div(E.dt(name), E.dd(value)) for name, value in headline.items()],
        "confusion": _heat_map(figures["confusion"], list(names.values())),
        "classes": _class_rows(figures, names),
        "calibration": _calibration_marks(bins),
        "share": [E.span(f"{len(shown)} of {len(wrong)}" if wrong else "none")],
        "mistakes": _mistakes(shown, names, preset),
    }
    markup = {
        name: "".join(html.tostring(element, encoding="unicode") for element in elements)
        for name, elements in parts.items()
    }
    write_page(path, "training", (), **markup)


def _in_table_order(figures: Mapping[str, Any]) -> Mapping[str, Any]:
    """Related classes side by side, so that their confusions lie near the diagonal."""
    ranks = {entry.number: rank for rank, entry in enumerate(TABLE)}
    order = np.argsort([ranks.get(c, len(ranks)) for c in figures["classes"]], kind="stable")
    return {
        **figures,
        "per_class": [figures["per_class"][place] for place in order],
        "confusion": np.array(figures["confusion"])[np.ix_(order, order)].tolist(),
    }


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _heat_map(confusion: Sequence[Sequence[int]], names: Sequence[str]) -> Iterator[Element]:
    yield E.tr(E.td(), *(E.th(E.span(name), scope="col", title=name) for name in names))
    for label, counts in enumerate(confusion):
        row = E.tr(E.th(names[label], scope="row", title=names[label]))
        for guess, count in enumerate(counts):
            share = count / max(sum(counts), 1)
            heat = share**0.5  # or the small shares, which are the mistakes, would not show
            kinds = ["right" if guess == label else "wrong", *["dark"] * (heat > 0.65)]
            about = f"{_percent(share)} of {names[label]} guessed as {names[guess]}"
            look = {"class": " ".join(kinds), "style": f"--heat:{heat:.2f}", "title": about}
            row.append(E.td(str(count or ""), look))
        yield row


def _class_rows(figures: Mapping[str, Any], names: Mapping[int, str]) -> Iterator[Element]:
    for place, entry in enumerate(figures["per_class"]):
        right, cells = figures["confusion"][place][place], entry["cells"]
        guessed = sum(row[place] for row in figures["confusion"])
        limits = "{:.1f}–{:.1f}".format(*binomial_limits(right, cells)) if cells else ""
        yield E.tr(
            E.th(names[entry["class"]], scope="row"),
            E.td(f"{cells:,}"),
            E.td(_percent(entry["recall"])),
            E.td(limits, {"class": "quiet"}),
            E.td(_percent(entry["precision"])),
            E.td(_percent(2 * right / (cells + guessed))),
        )


def _calibration_marks(bins: Sequence[Bin]) -> Iterator[Element]:
    most = max(b.cells for b in bins)
    for cells, right, confidence in bins:
        x = f"{PLOT * confidence:.1f}"
        shares = (*binomial_limits(right, cells), 100 * right / cells)
        low, high, y = (f"{PLOT * (1 - share / 100):.1f}" for share in shares)
        about = f"{right} of {cells} right, at a mean confidence of {_percent(confidence)}"
        yield E.line(x1=x, x2=x, y1=low, y2=high)
        yield E.circle(E.title(about), cx=x, cy=y, r=f"{3 + 6 * (cells / most) ** 0.5:.1f}")


def _mistakes(
    wrong: Sequence[Prediction], names: Mapping[int, str], preset: Preset
) -> Iterator[Element]:
    draw = outlined_picture if preset.outlined else plain_picture
    cells = [prediction.cell for prediction in wrong]
    pictures = on_images(draw, cells) if preset.reads_images else [None] * len(cells)
    if lost := [picture for picture in pictures if isinstance(picture, CellmorphError)]:
        log.warning("%d of the mistakes are shown without a picture (%s)", len(lost), lost[0])
    for prediction, picture in zip(wrong, pictures, strict=True):
        cell, guess, confidence = prediction.cell, prediction.guess, prediction.confidence
        where = legible(str(cell) if preset.reads_images else f"line {cell.id}")
        if picture is None or isinstance(picture, CellmorphError):
            view = E.div("no picture", {"class": "picture missing"})
        else:
            view = E.img({"class": "picture"}, src=picture.url, alt=where)
        yield E.figure(
            view,
            E.figcaption(
                E.div(names[cell.label or 0], {"class": "label"}),
                E.div(f"→ {names[guess]}", {"class": "guess"}),
                E.div(f"{confidence:.0%} · {where.rpartition('/')[2]}", {"class": "quiet"}),
            ),
            title=where,
        )
