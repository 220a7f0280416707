"""A cell's diameter and nuclear ratio, and their usual range in each class."""

from collections.abc import Mapping, Sequence

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.cells.cell import Cell, Identity
from cellmorph_cli.jobs.study.morphometry import BLOCKS, morphometry
from cellmorph_cli.learn.confidence.abstention import AbstainingClassifier
from cellmorph_cli.recipes.recipe import Layout
from cellmorph_cli.storage.feature_rows import vector_names
from cellmorph_cli.storage.model import Model

SHOWN = {"diameter": "cell_diameter_um", "ratio": "nucleus_to_cell_ratio"}
USUAL = 0.05, 0.95  # quantiles
FEWEST = 10  # rows, for a class to have a usual range

Sizes = Mapping[str, float]  # by the keys of SHOWN
Ranges = Mapping[str, Sequence[float]]


def sizes_of(cells: Sequence[Cell], x: Floats, layout: Layout) -> dict[Identity, Sizes]:
    """None without the blood descriptors, and none for a picture in which no cell was found."""
    if not is_measurable(layout):
        return {}
    rows = _measured(x, layout).round(3).tolist()
    return {
        cell.identity: dict(zip(SHOWN, row, strict=True))
        for cell, row in zip(cells, rows, strict=True)
        if np.isfinite(row).all()
    }


def usual_in_model(model: Model | None) -> dict[int, Ranges]:
    """Among the training rows that it retains."""
    if not model or not isinstance(model.classifier, AbstainingClassifier):
        return {}
    kept = model.classifier.retained
    return usual_ranges(kept.rows(), model.layout, kept.labels, kept.weights) if kept else {}


def usual_ranges(x: Floats, layout: Layout, labels: Integers, weights: Floats) -> dict[int, Ranges]:
    if not is_measurable(layout):
        return {}
    values = _measured(x, layout)
    found, ranges = np.isfinite(values).all(axis=1), dict[int, Ranges]()
    for label in np.unique(labels[labels >= 0]).tolist():
        if (rows := found & (labels == label)).sum() >= FEWEST:
            ends = np.quantile(values[rows], USUAL, 0, weights=weights[rows], method="inverted_cdf")
            ranges[label] = dict(zip(SHOWN, ends.T.round(3).tolist(), strict=True))
    return ranges


def is_measurable(layout: Layout) -> bool:
    return {block.name for block in layout}.issuperset(BLOCKS)


def _measured(x: Floats, layout: Layout) -> Floats:
    columns = morphometry(dict(zip(vector_names(layout), x.T, strict=True)))
    return np.stack([columns[name] for name in SHOWN.values()], axis=1, dtype=float)
