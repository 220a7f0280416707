"""The cells of each slide, with what a model makes of them."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from cellmorph_cli.cells.cell import Cell, Identity, class_names
from cellmorph_cli.cells.classes import BY_NUMBER
from cellmorph_cli.cells.images import check_cell, image_size
from cellmorph_cli.cells.stored_classes import table_classes
from cellmorph_cli.cells.xml_writing import legible
from cellmorph_cli.errors import CellmorphError, NoCellsError, NotACellError
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.prediction import Prediction
from cellmorph_cli.jobs.sources import Sources
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.report.counting.differential import SKIPPED, UNLABELLED, Scheme, make_scheme
from cellmorph_cli.report.counting.thresholds import Thresholds

if TYPE_CHECKING:
    from cellmorph_cli.storage.model import Model

log = logging.getLogger(__name__)

QUEUED = "only the cells of a review queue, which are no fair sample; name the whole slide too"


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
    white: Collection[int] = ()  # own classes that a database says are white cells
    queued: bool = False  # whether it has only the cells that a review queue chose

    @property
    def patient(self) -> str | None:
        """None unless the cells that name one agree."""
        patients = {legible(cell.patient) for cell, _ in self.findings if cell.patient}
        return patients.pop() if len(patients) == 1 else None

    @property
    def caveats(self) -> list[str]:
        """Reasons to review it, whatever its counts."""
        return [QUEUED] * self.queued

    def counts(self) -> Counter[int]:
        counts = Counter(finding.counted_as for finding in self.findings)
        counts[SKIPPED] = self.skipped
        return counts


def count_slides(sources: Sources, model: "Model | None", workers: Workers) -> list[Slide]:
    """In order of first mention. A slide none of whose images can be read is still there."""
    sources = sources.for_model(model)
    if model:
        return on_slides(sources, classified(sources, sources.cells, model, workers))
    unchecked = [cell for cell in sources.cells if not sources.is_stored(cell)]
    sound = [cell for cell, _ in workers.map(partial(on_images, _nothing), unchecked)]
    sound += filter(sources.is_stored, sources.cells)
    if not sound:
        raise NoCellsError("none of the images could be read")
    return on_slides(sources, [Finding(cell, None) for cell in sound])


def classified(
    sources: Sources, cells: Sequence[Cell], model: "Model", workers: Workers
) -> list[Finding]:
    predicted = in_table(sources.predictions(model, workers, cells), model)
    return [Finding(prediction.cell, prediction) for prediction in predicted]


def on_slides(sources: Sources, results: Iterable[Finding]) -> list[Slide]:
    """Any cell of `sources` that is not among the `results` counts as skipped."""
    found = {finding.cell.identity: finding for finding in results}
    remarks = sources.listing.remarks
    queues = remarks.queues
    copies: dict[Identity, list[Cell]] = {}
    for cell in (*sources.mentions, *sources.lost):
        copies.setdefault(cell.identity, []).append(cell)
    findings: dict[str, list[Finding]] = {}
    skipped, shared, whole = Counter[str](), 0, set[str]()
    for identity, same in copies.items():
        if identity not in found and not sources.is_stored(same[0]) and _is_overview(same[0]):
            continue
        places = _places(same)
        shared += len(places) > 1
        if any(copy.database not in queues for copy in same):
            whole.update(places)
        for name, copy in places.items():
            listed = findings.setdefault(name, [])
            if identity in found:
                cell, prediction = found[identity]
                if len(places) > 1:
                    cell = cell._replace(image=copy.image, id=copy.id, patient=copy.patient)
                listed.append(Finding(cell._replace(slide=name), prediction))
            else:
                skipped[name] += 1
    for name, images in remarks.skipped:
        if name in findings or not sources.databases.selection:
            findings.setdefault(name, [])
            skipped[name] = max(skipped[name], images)  # the images may have been named as well
    if shared:
        log.warning("cells that are on more than one slide, and count on each: %d", shared)
    return [
        Slide(name, listed, skipped[name], remarks.white, bool(listed) and name not in whole)
        for name, listed in findings.items()
    ]


def scheme_for(
    slides: Sequence[Slide], model: "Model | None", thresholds: Thresholds,
    white: Mapping[int, str], labels: bool = False, further: Mapping[int, str] = {},
) -> Scheme:  # fmt: skip
    """`white` are own classes that the user calls white cells.

    `labels` adds the database's classes to the model's, and `further` adds others.
    """
    names = {**further, **(labelled_classes(slides) if labels or not model else {})}
    names |= model.names if model else {}
    for number in white.keys() - names.keys() - BY_NUMBER.keys():
        log.warning("--white-cell %s: no cell has this class", white[number])
    declared = {number for slide in slides for number in slide.white}
    declared |= model.white if model else set()
    return make_scheme(names, model.assessed if model else None, thresholds, {*white, *declared})


def labelled_classes(slides: Iterable[Slide]) -> dict[int, str]:
    return class_names(finding.cell for slide in slides for finding in slide.findings)


def in_table(predictions: Iterable[Prediction], model: "Model") -> Iterator[Prediction]:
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
