"""Mitosis detection: the candidates' labels, the detections among them, and their score."""

import logging
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import normalised
from cellmorph_cli.cells.formats.labelme import Outline
from cellmorph_cli.cells.truth import Truth, centre
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.prediction import Prediction
from cellmorph_cli.recipes.presets.mitosis import BACKGROUND, MITOSIS

log = logging.getLogger(__name__)

SPELLINGS = ("mitosis", "mitoses", "mitotic", "mitotic figure", "mitotic cell", str(MITOSIS.number))
NEGATIVES = ("background", "non mitosis", "nonmitosis", "non mitotic", "not mitotic figure")
ONE_CELL = 1.5  # times the longer side of two boxes: closer ones are halves of one mitosis


def only_mitoses(truth: Truth) -> Truth:
    """Without the other shapes, and with one name for those that stay."""
    kept: dict[str, list[Outline]] = {}
    for image in truth.images:
        if image.content not in kept:
            drawn = [o.corners for o in truth.outlines[image.content] if _is_mitosis(o.label)]
            if not all(drawn):
                raise CellmorphError(
                    f"{image.image}: a mitosis is marked by a line or has no box; outline it"
                )
            kept[image.content] = [Outline(MITOSIS.name, each) for each in dict.fromkeys(drawn)]
    if not any(kept.values()):
        log.warning("--truth has no shape with the label or class 'mitosis'")
    return Truth(truth.images, kept)


def _is_mitosis(label: str) -> bool:
    if normalised(label) not in (*SPELLINGS, *NEGATIVES):
        log.warning("shapes labelled '%s' are not taken for mitoses", label)
    return normalised(label) in SPELLINGS


def labelled(candidates: Iterable[Cell], mitoses: Truth) -> list[Cell]:
    classes = ((cell, MITOSIS if mitoses.at(cell) else BACKGROUND) for cell in candidates)
    return [cell._replace(label=kind.number, name=kind.name) for cell, kind in classes]


def detections(predictions: Iterable[Prediction]) -> list[Prediction]:
    """The candidates that are guessed to be mitoses. Of close ones, the most confident.

    The guess decides, even where the model abstains: the threshold has weighed the doubt already.
    """
    likely = [prediction for prediction in predictions if prediction.guess == MITOSIS.number]
    kept: dict[str, list[Prediction]] = {prediction.cell.content: [] for prediction in likely}
    for prediction in sorted(likely, key=lambda prediction: -prediction.confidence):
        others = kept[prediction.cell.content]
        if not any(_one_cell(prediction.cell, other.cell) for other in others):
            others.append(prediction)
    return [prediction for in_image in kept.values() for prediction in in_image]


def _one_cell(one: Cell, other: Cell) -> bool:
    assert one.box and other.box
    return math.dist(centre(one), centre(other)) < ONE_CELL * max(*one.box[2:], *other.box[2:])


class Score(NamedTuple):
    images: int
    mitoses: int
    candidates: int
    covered: int  # mitoses that hold a candidate's centre
    detections: int
    hits: int
    rejected: int  # background candidates that were not detected

    def figures(self) -> dict[str, float | None]:
        """What `detect --json` prints. A share of nothing is None."""
        false, missed = self.detections - self.hits, self.mitoses - self.hits
        # Cohen's (p_o − p_e) / (1 − p_e), multiplied out for two classes.
        chance = self.detections * (false + self.rejected) + self.mitoses * (missed + self.rejected)
        return self._asdict() | {
            "coverage": _share(self.covered, self.mitoses),
            "precision": _share(self.hits, self.detections),
            "recall": _share(self.hits, self.mitoses),
            "f_measure": _share(2 * self.hits, self.detections + self.mitoses),
            "kappa": _share(2 * (self.hits * self.rejected - false * missed), chance),
        }


def score(
    images: Sequence[Cell], candidates: Sequence[Cell], detected: Sequence[Cell], mitoses: Truth
) -> Score:
    """A mitosis is hit at most once, and one without a candidate counts as missed."""
    within = {cell: {(cell.content, each) for each in mitoses.at(cell)} for cell in candidates}
    hit: set[tuple[str, Outline]] = set()
    for cell in sorted(detected, key=lambda cell: len(within[cell])):  # outlines may overlap
        hit.update(sorted(within[cell] - hit)[:1])
    return Score(
        images=len(images),
        mitoses=sum(len(mitoses.outlines[image.content]) for image in images),
        candidates=len(candidates),
        covered=len({each for held in within.values() for each in held}),
        detections=len(detected),
        hits=len(hit),
        rejected=sum(not within[cell] for cell in within.keys() - set(detected)),
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
