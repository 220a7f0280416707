"""From whole fields to the cells in them."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import parse_class
from cellmorph_cli.cells.trees import in_export
from cellmorph_cli.cells.truth import Truth
from cellmorph_cli.cells.xml_writing import class_attribute, native_xml
from cellmorph_cli.errors import CellmorphError, NoCellsError
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.jobs import mitoses
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.prediction import Prediction, predict_cells
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.recipes.presets.catalogue import DEFAULT, PRESETS, preset_named
from cellmorph_cli.storage.model import Model
from cellmorph_cli.tables import imported

log = logging.getLogger(__name__)


def fields_of(cells: Sequence[Cell], slide: str | None = None) -> list[Cell]:
    """Each image once, without box or label. Its slide is its folder, unless that is stated."""
    fields: dict[str, Cell] = {}
    for cell in cells:
        folder = os.path.dirname(cell.image)
        stated = slide or ((cell.database or in_export(folder)) and cell.slide) or folder
        field = cell._replace(box=None, id=None, label=None, name=None, slide=stated)
        fields.setdefault(cell.content, field)
    return list(fields.values())


def choose_detector(
    name: str | None, model: Model | None, whole_only: bool, workers: Workers
) -> "Detector":
    """Without a preset's name, for the class that the model knows. A misfit is refused."""
    known = model.names if model else {}
    seekers = [each for each in PRESETS.values() if each.sought and each.sought.number in known]
    preset = seekers[0] if seekers and not name else preset_named(name or DEFAULT)
    if preset.sought is None:
        if model and model.preset.sought:
            raise CellmorphError(
                f"the model is for tissue, not for {preset.name}; use --preset {model.preset.name}"
            )
        return Detector(preset, model, whole_only, workers)
    if model and preset not in seekers:
        raise CellmorphError(
            f"the model has no class '{preset.sought.name}'; train one on what --truth DB writes"
        )
    return MitosisDetector(preset, model, whole_only, workers)


@dataclass(frozen=True)
class Detector:
    """Reports every cell that it finds."""

    preset: Preset
    model: Model | None
    whole_only: bool  # drop the cells at a field's edge
    workers: Workers

    def database(self, fields: Sequence[Cell], truth: Truth | None = None) -> bytes:
        """As XML: the cells with the model's guesses, or the candidates with the truth's labels."""
        cells = self._search(fields)[1]
        guesses = {each.cell: self._attributes(each) for each in self._predict(cells)}
        cells = self._labelled(cells, truth) if truth else self._reported(cells, list(guesses))
        return native_xml(cells, (guesses.get(cell, {}) for cell in cells))

    def _search(self, fields: Sequence[Cell]) -> tuple[list[Cell], list[Cell]]:
        """The fields that could be read, and their cells, numbered from 1."""
        work = partial(
            on_images, partial(_boxes, self.preset.detector, self.whole_only), fields=True
        )
        searched: list[tuple[Cell, list[Box]]] = list(self.workers.map(work, fields))
        if not searched:
            raise NoCellsError("no field could be read")
        found = [(field, box) for field, boxes in searched for box in boxes]
        if not found:
            log.warning("no cell was found")
        cells = [field._replace(box=box, id=id_) for id_, (field, box) in enumerate(found, 1)]
        return [field for field, _ in searched], cells

    def _predict(self, cells: Sequence[Cell]) -> list[Prediction]:
        return list(predict_cells(self.model, cells, self.workers)) if self.model and cells else []

    def _reported(self, found: list[Cell], predicted: list[Cell]) -> list[Cell]:
        return found

    def _attributes(self, prediction: Prediction) -> dict[str, object]:
        assert self.model
        guess = class_attribute(prediction.guess, self.model.names[prediction.guess])
        return {"guess": guess, "confidence": round(prediction.confidence, 4)}

    def _labelled(self, cells: Sequence[Cell], truth: Truth) -> list[Cell]:
        """Each with the class of the outlines that hold its centre, if they agree."""
        labelled = []
        for cell in cells:
            try:
                classes = {parse_class(o.label)[:2] for o in truth.at(cell) if o.label.strip()}
            except ValueError as error:
                raise CellmorphError(f"{cell.image}: {error}; correct its label") from None
            label, name = classes.pop() if len(classes) == 1 else (None, None)
            labelled.append(cell._replace(label=label, name=name))
        return labelled


class MitosisDetector(Detector):
    """For a preset that seeks a rare class: a model keeps only the candidates that it accepts."""

    def database(self, fields: Sequence[Cell], truth: Truth | None = None) -> bytes:
        return super().database(fields, truth and mitoses.only_mitoses(truth))

    def figures(self, fields: Sequence[Cell], truth: Truth) -> dict[str, float | None]:
        """How well the model finds the mitoses of fields that the truth describes."""
        assert self.model
        truth = mitoses.only_mitoses(truth)
        fields, cells = self._search(fields)
        found = [each.cell for each in self._predict(cells)]
        if seen := int(self.model.has_seen(fields).sum()):
            log.warning("the model was trained on %d of these images, which flatters it", seen)
        return mitoses.score(fields, cells, found, truth).figures() | {"trained_on": seen}

    def _predict(self, cells: Sequence[Cell]) -> list[Prediction]:
        return mitoses.detections(super()._predict(cells))

    def _reported(self, found: list[Cell], predicted: list[Cell]) -> list[Cell]:
        return predicted if self.model else found

    def _labelled(self, cells: Sequence[Cell], truth: Truth) -> list[Cell]:
        return mitoses.labelled(cells, truth)


def _boxes(detector: str, whole_only: bool, image: Image.Image, field: Cell) -> list[Box]:
    boxes: list[Box] = imported(detector)(image, field.resolution)
    return [box for box in boxes if not (whole_only and at_edge(box, image.size))]


def at_edge(box: Box, size: tuple[int, int]) -> bool:
    left, top, right, bottom = box.corners
    return min(left, top, size[0] - right, size[1] - bottom) <= 0
