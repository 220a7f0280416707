"""The cells of each slide, with what a model makes of them."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from cellmorph_cli.cells.cell import Cell, Identity, class_names
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.formats.xml_writing import legible
from cellmorph_cli.cells.identity import identify, merge_copies
from cellmorph_cli.cells.images import check_cell, image_size
from cellmorph_cli.cells.stored_classes import table_classes
from cellmorph_cli.errors import CellmorphError, NoCellsError, NotACellError
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.prediction import Prediction, predict_cells
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.report.counting.differential import SKIPPED, UNLABELLED

if TYPE_CHECKING:
    from cellmorph_cli.storage.model import Model

log = logging.getLogger(__name__)


class Finding(NamedTuple):
    cell: Cell
    prediction: Prediction | None  # None without a model

    @property
    def counted_as(self) -> int:
        if self.prediction:
            return self.prediction.verdict
        return UNLABELLED if self.cell.label is None else self.cell.label


class Slide(NamedTuple):
    name: str
    findings: list[Finding]
    skipped: int  # cells that could not be read or classified

    @property
    def patient(self) -> str | None:
        """None unless the cells that name one agree."""
        patients = {legible(cell.patient) for cell, _ in self.findings if cell.patient}
        return patients.pop() if len(patients) == 1 else None

    def counts(self) -> Counter[int]:
        counts = Counter(finding.counted_as for finding in self.findings)
        counts[SKIPPED] = self.skipped
        return counts


def read_slides(databases: Databases, model: "Model | None", workers: Workers) -> list[Slide]:
    """In order of first mention. A slide none of whose images can be read is still there."""
    mentions = databases._replace(expected=model.names if model else None).mentions()
    identified = identify(mentions)
    cells = merge_copies(identified)
    if model:
        predicted = _in_table(predict_cells(model, cells, workers), model)
        found = {p.cell.identity: Finding(p.cell, p) for p in predicted}
    else:
        sound = workers.map(partial(on_images, _nothing), cells)
        found = {cell.identity: Finding(cell, None) for cell, _ in sound}
        if not found:
            raise NoCellsError("none of the images could be read")

    readable = {cell.image for cell in identified}
    missing = [cell._replace(content=cell.image) for cell in mentions if cell.image not in readable]
    copies: dict[Identity, list[Cell]] = {}
    for cell in (*identified, *missing):
        copies.setdefault(cell.identity, []).append(cell)
    findings: dict[str, list[Finding]] = {}
    skipped, shared = Counter[str](), 0
    for identity, same in copies.items():
        if identity not in found and _is_overview(same[0]):
            continue
        places = _places(same)
        shared += len(places) > 1
        for name, copy in places.items():
            listed = findings.setdefault(name, [])
            if identity in found:
                cell, prediction = found[identity]
                if len(places) > 1:
                    cell = cell._replace(image=copy.image, id=copy.id, patient=copy.patient)
                listed.append(Finding(cell._replace(slide=name), prediction))
            else:
                skipped[name] += 1
    if shared:
        log.warning("cells that are on more than one slide, and count on each: %d", shared)
    return [Slide(name, listed, skipped[name]) for name, listed in findings.items()]


def labelled_classes(slides: Iterable[Slide]) -> dict[int, str]:
    return class_names(finding.cell for slide in slides for finding in slide.findings)


def _in_table(predictions: Iterable[Prediction], model: "Model") -> Iterator[Prediction]:
    """A model's own class that the table has since gained is counted as the table's."""
    now = table_classes(model.names)
    for prediction in predictions:
        if entry := now.get(prediction.guess):
            if prediction.verdict == prediction.guess:
                prediction = prediction._replace(verdict=entry.number, name=entry.name)
            prediction = prediction._replace(guess=entry.number)
        yield prediction


def _places(copies: Sequence[Cell]) -> dict[str, Cell]:
    """The slides that a cell is on: those that XML states, else its folders', else its XML files.

    Each of several is kept, so that a count does not depend on which other slides were named.
    """
    stated = [cell for cell in copies if cell.slide]
    places: dict[str, Cell] = {}
    for cell in [cell for cell in stated if cell.database] or stated or copies:
        # As the name reads back from a saved review, which may lie among the same images.
        places.setdefault(legible(cell.slide or cell.database or "").strip(), cell)
    return places


def _nothing(*_: object) -> None:
    """For images that only need to be readable."""


def _is_overview(cell: Cell) -> bool:
    try:
        check_cell(cell, image_size(cell.image))
    except (OSError, CellmorphError) as error:
        return isinstance(error, NotACellError)
    return False
