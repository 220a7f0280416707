"""The rows that `predict` and `train --predictions` write."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from cellmorph_cli.report.text import tab_separated

if TYPE_CHECKING:
    from cellmorph_cli.jobs.prediction import Prediction

COLUMNS = (
    "image", "id", "class", "name", "guess", "confidence", "label", "slide", "patient", "box",
)  # fmt: skip
HEADER = "\t".join(COLUMNS) + "\n"


def prediction_lines(
    predictions: Iterable["Prediction"], as_json: bool, merge: Mapping[int, int] | None = None
) -> Iterator[str]:
    """`merge` is the model's class mapping, so that `label` can be compared with `guess`."""
    for prediction in predictions:
        cell, label = prediction.cell, prediction.cell.label
        if merge and label is not None:
            label = merge.get(label, label)
        values = (
            cell.image, cell.id, prediction.verdict, prediction.name, prediction.guess,
            round(prediction.confidence, 4), label, cell.slide, cell.patient, cell.box,
        )  # fmt: skip
        if as_json:
            yield json.dumps(dict(zip(COLUMNS, values, strict=True)) | _details(prediction)) + "\n"
        else:
            yield tab_separated(values) + "\n"


def _details(prediction: "Prediction") -> dict[str, object]:
    return {
        "probabilities": {number: round(p, 4) for number, p in prediction.probabilities.items()},
        "reason": prediction.reason,
        "resolution": prediction.resolution and round(prediction.resolution, 6),
    }
