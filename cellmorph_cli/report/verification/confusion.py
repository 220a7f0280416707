"""A confusion matrix each of whose squares opens its cells."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, zip_longest
from typing import NamedTuple

from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.xml_writing import legible
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.prediction import Prediction
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.report.pictures import outlined_picture, plain_picture
from cellmorph_cli.report.verification.sheet import E, Element, section

log = logging.getLogger(__name__)

MOST_PICTURES = 1500  # about 12 MB; further cells are only named
MOST_RIGHT = 24  # pictures in a square of the diagonal

Square = tuple[int, int]  # the class of its row, and of its column


class Squares(NamedTuple):
    cells: Mapping[Square, Sequence[Prediction]]  # most confident first
    classes: Sequence[int]  # in the order of the rows
    names: Mapping[int, str]
    column: str  # what a column is, in a word

    @classmethod
    def of(
        cls, placed: Iterable[tuple[Square, Prediction]], classes: Sequence[int],
        names: Mapping[int, str], column: str,
    ) -> "Squares":  # fmt: skip
        cells: dict[Square, list[Prediction]] = {}
        for square, prediction in sorted(placed, key=lambda pair: -pair[1].confidence):
            cells.setdefault(square, []).append(prediction)
        return cls(cells, classes, {n: legible(name) for n, name in names.items()}, column)

    def matrix(self) -> Element:
        names = [self.names[number] for number in self.classes]
        head = E.tr(E.td(), *(E.th(E.span(name), scope="col", title=name) for name in names))
        about = (
            f"A row is a label and a column the model's {self.column}. Colour shows the share of "
            "the row. On screen, each square opens its cells."
        )
        rows = map(self._row, self.classes)
        return section("Confusion matrix", about, E.table(head, *rows, id="confusion"))

    def gallery(self, preset: Preset, workers: Workers) -> Element:
        """It starts with all the mistakes. sheet.js shows one square in their place."""
        pictured = self._pictured()
        pictures = _pictures([prediction.cell for _, prediction in pictured], preset, workers)
        figures = (
            self._figure(square, prediction, _where(prediction.cell, preset), picture)
            for (square, prediction), picture in zip(pictured, pictures, strict=True)
        )
        shown = {prediction.cell for _, prediction in pictured}
        lists = []
        for square, predictions in self.cells.items():
            if others := [_where(p.cell, preset) for p in predictions if p.cell not in shown]:
                summary = E.summary(f"{len(others):,} more {self._title(square)}, by name")
                lists.append(E.details(summary, E.pre("\n".join(others)), _marks(square)))
        wrong = sum(len(cells) for (row, column), cells in self.cells.items() if row != column)
        back = E.button("Show all mistakes", id="all-mistakes", hidden="")
        about = "The most confident come first, and some may be wrong labels. Click to enlarge."
        gallery = section(
            f"Mistakes: {wrong:,}", about, back, E.div(*figures, id="cells"), *lists, wide=True
        )
        gallery.set("id", "gallery")
        return gallery

    def _row(self, label: int) -> Element:
        row = E.tr(E.th(self.names[label], scope="row", title=self.names[label]))
        counts = [len(self.cells.get((label, column), ())) for column in self.classes]
        for column, count in zip(self.classes, counts, strict=True):
            share = count / max(sum(counts), 1)
            heat = share**0.5  # or the small shares, which are the mistakes, would not show
            kinds = ["right" if column == label else "wrong", *["dark"] * (heat > 0.65)]
            row.append(E.td({"class": " ".join(kinds), "style": f"--heat:{heat:.2f}"}))
            if count:
                title = f"{self._title((label, column))}: {count:,} ({share:.1%} of the row)"
                row[-1].append(E.button(str(count), _marks((label, column)), title=title))
        return row

    def _title(self, square: Square) -> str:
        return " → ".join(self.names[number] for number in square)

    def _pictured(self) -> list[tuple[Square, Prediction]]:
        """The squares take turns, so that a rare mistake is always shown."""
        queues = [
            [(square, each) for each in cells[: MOST_RIGHT if len(set(square)) == 1 else None]]
            for square, cells in self.cells.items()
        ]
        turns = (pair for turn in zip_longest(*queues) for pair in turn if pair)
        return sorted(islice(turns, MOST_PICTURES), key=lambda pair: -pair[1].confidence)

    def _figure(
        self, square: Square, prediction: Prediction, where: str, picture: str | None
    ) -> Element:
        view = E.div("no picture", {"class": "picture missing"})
        if picture:
            view = E.img({"class": "picture"}, src=picture, alt=where, loading="lazy")
        guess = self.names[prediction.guess]
        called = f"→ {guess}" if prediction.verdict == prediction.guess else f"→ ? {guess}"
        caption = E.figcaption(
            E.div(legible(prediction.cell.name or ""), {"class": "label"}),
            E.div(called, {"class": "guess"}),
            E.div(f"{prediction.confidence:.0%} · {where.rpartition('/')[2]}", {"class": "quiet"}),
        )
        return E.figure(view, caption, _marks(square), title=where, tabindex="0")


def _marks(square: Square) -> dict[str, str]:
    return {"data-square": "{} {}".format(*square), "data-right": str(len(set(square)) == 1)}


def _where(cell: Cell, preset: Preset) -> str:
    return legible(str(cell) if preset.reads_images else f"line {cell.id}")


def _pictures(cells: Sequence[Cell], preset: Preset, workers: Workers) -> Iterator[str | None]:
    """The images of a feature file may be gone, which is no reason to fail."""
    if not preset.reads_images:
        return iter([None] * len(cells))
    drawn = dict(workers.map(partial(_draw, preset.outlined), sorted(set(cells), key=str)))
    if lost := [why for url, why in drawn.values() if url is None]:
        log.warning("%d of the cells are shown without a picture (%s)", len(lost), lost[0])
    return (drawn.get(cell, (None, ""))[0] for cell in cells)


def _draw(outlined: bool, cells: Sequence[Cell]) -> list[tuple[str | None, str] | CellmorphError]:
    """Each cell's picture, or else why it has none."""

    def url(image: Image.Image, cell: Cell) -> str:
        return (outlined_picture if outlined else plain_picture)(image, cell).url

    outcomes = on_images(url, cells)
    return [(each, "") if isinstance(each, str) else (None, str(each)) for each in outcomes]
