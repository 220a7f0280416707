"""Teach a fitted classifier a laboratory's own cells, beside the rows that it retained."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.learn.adaptation.retained_rows import RetainedRows
from cellmorph_cli.learn.classifiers.network import Network, NetworkClassifier
from cellmorph_cli.learn.confidence.calibration import ByClass
from cellmorph_cli.learn.examples import Examples, is_local, matrix
from cellmorph_cli.learn.wrappers.scaling import ScaledClassifier, Scaling

OWN_SHARE = 0.3  # the laboratory's weight, against the retained rows', where its cells are few
GENTLY: dict[str, Any] = {"effort": 4, "rate": 2e-3}  # how networks are trained further
# The retained rows that one of its cells may outweigh: of a known class, and of a new one.
HEAVIEST, HEAVIEST_NEW = 20.0, 60.0
MOVED_WEIGHT = 0.5  # of a retained row that is moved towards the laboratory
FULL_PACE, SLOWEST = 200, 0.15  # fewer cells than this move the networks less, down to this share
HALVING = 700  # the laboratory's cells that halve a model's offsets


def joined(retained: RetainedRows, own: Examples) -> Examples:
    """The laboratory's rows, made heavier if they are few, and then the retained ones.

    No local blocks are retained, so they are left out.
    """
    vectors = {name: block for name, block in own.blocks.items() if not is_local(block)}
    ends = np.cumsum([block.shape[1] for block in vectors.values()])
    x = matrix(vectors)
    rows, labels, weights = _with_moved_rows(retained, x[own.originals], own.labels[own.originals])
    count, copies = len(labels), len(own) / len(own.originals)
    heaviest = np.where(np.isin(own.labels, labels), HEAVIEST, HEAVIEST_NEW)
    gain = np.clip(OWN_SHARE * len(retained.labels) / len(own.originals), 1, heaviest) / copies
    return Examples(
        dict(zip(vectors, np.split(np.concatenate([x, rows]), ends[:-1], axis=1), strict=True)),
        np.concatenate([own.labels, labels]),
        np.concatenate([gain * own.weights, weights]),
        np.concatenate([own.cells, -1 - np.arange(count)]),
        np.concatenate([own.copy_numbers, np.zeros(count, int)]),
        {name: np.append(members, np.full(count, -1)) for name, members in own.groups.items()},
    )


def _with_moved_rows(
    retained: RetainedRows, own: Floats, own_labels: Integers
) -> tuple[Floats, Integers, Floats]:
    """The retained rows, and those of the classes that the laboratory did not supply once more,
    moved by as much as its cells differ from their classes.

    Otherwise its stain would be learned as a sign of the classes that it did supply.
    """
    rows, labels, weights = retained.rows(), retained.labels, retained.weights
    known, lacking = np.isin(own_labels, labels), ~np.isin(labels, own_labels)
    if not known.any():
        return rows, labels, weights
    classes, counts = np.unique(own_labels[known], return_counts=True)
    centres = [np.average(rows[labels == c], axis=0, weights=weights[labels == c]) for c in classes]
    shift = own[known].mean(axis=0) - np.average(centres, axis=0, weights=counts)
    return (
        np.concatenate([rows, rows[lacking] + shift], dtype=np.float32),
        np.concatenate([labels, labels[lacking]]),
        np.concatenate([weights, MOVED_WEIGHT * weights[lacking]]),
    )


def is_own(examples: Examples) -> Flags:
    """Which rows of `joined` are the laboratory's."""
    return examples.cells >= 0


def count_own_cells(examples: Examples) -> int:
    return int(is_own(examples)[examples.originals].sum())


def faded(offsets: ByClass, own_cells: int) -> ByClass:
    """A laboratory's own class proportions take the place of stated ones, but only gradually.

    A few patients say little about the next one.
    """
    share = 1 / (1 + (own_cells / HALVING) ** 2)
    return tuple((label, share * offset) for label, offset in offsets)


@dataclass(frozen=True)
class Continued:
    """Trains fitted networks further. They know far more rows than were retained."""

    fitted_scaling: Scaling
    start: NetworkClassifier
    network: Network = field(default_factory=lambda: Network(**GENTLY))

    def fit(self, examples: Examples) -> ScaledClassifier:
        scaled = examples.with_blocks({"scaled": self.fitted_scaling(matrix(examples.blocks))})
        pace = np.clip(count_own_cells(examples) / FULL_PACE, SLOWEST, 1)
        if not np.isin(examples.labels, self.start.classes).all():
            pace = 1  # a new class starts from nothing
        network = replace(self.network, rate=float(pace * self.network.rate))
        return ScaledClassifier(self.fitted_scaling, network.fit(scaled, self.start))
