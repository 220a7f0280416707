"""The page of `verify`, to read on screen and to print for the laboratory's records."""

from collections.abc import Iterator

from cellmorph_cli.cells.xml_writing import legible
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.report.verification import tables
from cellmorph_cli.report.verification.by_cell import Compared, Figures
from cellmorph_cli.report.verification.confusion import Squares
from cellmorph_cli.report.verification.plots import line_plots
from cellmorph_cli.report.verification.sheet import (
    E,
    Element,
    definitions,
    note,
    section,
    table,
    write_sheet,
)
from cellmorph_cli.report.verification.verification import Verification


def write_verification_page(
    path: str, verification: Verification, preset: Preset, workers: Workers
) -> None:
    figures, compared = verification
    caveats = (E.p(text, {"class": "caveat"}) for text in tables.caveats(figures))
    sections = [E.section(definitions(tables.identity(figures), "facts"), *caveats)]
    sections[0].set("class", "wide")
    for title, about, rows, notes in tables.tables(figures):
        remarks = (note(legible(text)) for text in notes)
        sections.append(section(title, about, table(rows), *remarks, wide=len(rows[0]) > 4))
    if compared:
        squares = _squares(compared)
        sections += [*_plots(figures), squares.matrix(), squares.gallery(preset, workers)]
    sections.append(E.p(E.span("Checked by"), E.span("Date"), id="signature"))
    write_sheet(path, "Verification", legible(figures["model"]["name"]), sections)


def _plots(figures: Figures) -> Iterator[Element]:
    slides = [legible(each["slide"]) for each in figures["per_slide"]]
    lines = [line for line in figures["per_line"] if line["assessed"] and line["class"]]
    if slides and lines:
        about = (
            "A point is a slide, per 100 white cells. Left: Passing-Bablok's line. Right: "
            "Bland-Altman's bias and limits. The grey line is perfect agreement."
        )
        pairs = E.div(*(line_plots(line, slides) for line in lines), id="plots")
        yield section("Each line of the differential", about, pairs, wide=True)


def _squares(compared: Compared) -> Squares:
    squares = zip(*(numbers.tolist() for numbers in compared.grouped), strict=True)
    predictions = [prediction for _, prediction in compared.findings if prediction]
    placed = zip(squares, predictions, strict=True)
    return Squares.of(placed, compared.classes, compared.names, "class")
