"""The page of `cohort --report`: the ROC curve, the scores, and the cells behind them."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from lxml import html
from lxml.builder import ElementMaker

from cellmorph_cli.cells.xml_writing import legible
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.study.cohort import Study, telling_cells
from cellmorph_cli.recipes.presets.catalogue import preset_of
from cellmorph_cli.report.page import write_page
from cellmorph_cli.report.pictures import outlined_picture, plain_picture
from cellmorph_cli.report.study import cohort_summary as summary

log = logging.getLogger(__name__)

MOST_CELLS, MOST_A_PATIENT = 24, 3  # for each outcome
PLOT = 300  # the side of the ROC plot's square
COLOURS = "#2f5fd0", "#d55e00", "#009e73", "#cc79a7", "#1d2433", "#e69f00", "#56b4e9"
LEAST_SHARE = 0.01  # of the vote, for a pool to be listed

E = ElementMaker()
Element = Any


def write_cohort_page(path: str, study: Study, record: summary.Record) -> None:
    headline = {"patients": f"{record['patients']:,}", "cells": f"{record['cells']:,}"}
    if record["auc"] is not None:
        about = f"for {legible(record['positive'])}" if record["positive"] else "on average"
        headline[f"AUC {about} (95% limits)"] = summary.auc_text(record)
        headline |= {rate: f"{record[rate]:.1%}" for rate in summary.RATES}
    pools = [[pool, f"{s:.0%}"] for pool, s in record["pools"].items() if s >= LEAST_SHARE]
    subject = " · ".join(filter(None, [record["column"], summary.method(record)]))
    parts = {
        "subject": [E.span(legible(subject))],
        "headline": [E.div(E.dt(name), E.dd(value)) for name, value in headline.items()],
        "curves": _curves(study),
        "outcomes": _table(summary.outcome_rows(record)),
        "pools": _table([["pool", "share of the vote"], *pools]),
        "galleries": _galleries(study),
        "scores": _table(summary.score_rows(record)),
    }
    markup = {
        name: "".join(html.tostring(element, encoding="unicode") for element in elements)
        for name, elements in parts.items()
    }
    untested = "hidden" if record["auc"] is None else ""
    write_page(path, "cohort", (), __package__, untested=untested, **markup)


def _table(rows: Sequence[Sequence[str]]) -> Iterator[Element]:
    header, *body = ([legible(text) for text in row] for row in rows)
    yield E.thead(E.tr(*map(E.th, header)))
    yield E.tbody(*(E.tr(E.th(first, scope="row"), *map(E.td, rest)) for first, *rest in body))


def _curves(study: Study) -> Iterator[Element]:
    model, curves = study.model, summary.curves(study)
    places = [place for place in curves if len(model.outcomes) > 2 or place == model.positive]
    for rank, place in enumerate(places):
        roc, colour = curves[place], COLOURS[rank % len(COLOURS)]
        points = zip(PLOT * roc.false, PLOT * (1 - roc.true), strict=True)
        yield E.polyline(points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points), stroke=colour)
        legend = f"{legible(model.outcomes[place])[:30]}: {roc.area:.3f}"
        yield E.text(legend, x=str(PLOT - 8), y=str(PLOT - 18 * (len(places) - rank)), fill=colour)


def _galleries(study: Study) -> Iterator[Element]:
    draw = outlined_picture if preset_of(study.model.recipe).outlined else plain_picture
    known = study.outcomes.of if study.outcomes else {}
    galleries, lost = telling_cells(study, MOST_CELLS, MOST_A_PATIENT), []
    for outcome, gallery in zip(study.model.outcomes, galleries, strict=True):
        figures = []
        pictures = on_images(draw, [cell for cell, _ in gallery])
        for (cell, guess), picture in zip(gallery, pictures, strict=True):
            where, patient = legible(str(cell)), str(cell.patient)
            if isinstance(picture, CellmorphError):
                lost.append(picture)
                view = E.div("no picture", {"class": "picture missing"})
            else:
                view = E.img({"class": "picture"}, src=picture.url, alt=where)
            lines = " · ".join(filter(None, [patient, known.get(patient)])), guess
            caption = E.figcaption(*(E.div(legible(line)) for line in lines))
            figures.append(E.figure(view, caption, title=where))
        yield E.h3(f"For {legible(outcome)}")
        yield E.div({"class": "gallery"}, *figures)
    if lost:
        log.warning("%d cells are shown without a picture (%s)", len(lost), lost[0])
