"""Teach a fitted classifier a laboratory's own cells, beside the rows that it retained."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cellmorph_cli.arrays import Flags
from cellmorph_cli.learn.adaptation.retained_rows import RetainedRows
from cellmorph_cli.learn.classifiers.network import Network, NetworkClassifier
from cellmorph_cli.learn.examples import Examples, is_local, matrix
from cellmorph_cli.learn.wrappers.scaling import ScaledClassifier, Scaling

OWN_SHARE = 0.3  # the laboratory's weight, against the retained rows', where its cells are few
GENTLY: dict[str, Any] = {"effort": 4, "rate": 2e-3}  # how networks are trained further
HEAVIEST = 60.0  # retained rows that one of its cells may outweigh


def joined(retained: RetainedRows, own: Examples) -> Examples:
    """The laboratory's rows, made heavier if they are few, and then the retained ones.

    No local blocks are retained, so they are left out.
    """
    vectors = {name: block for name, block in own.blocks.items() if not is_local(block)}
    x, count = np.concatenate([matrix(vectors), retained.rows()]), len(retained.labels)
    ends = np.cumsum([block.shape[1] for block in vectors.values()])
    copies = len(own) / len(own.originals)
    gain = np.clip(OWN_SHARE * count / len(own.originals), 1, HEAVIEST) / copies
    return Examples(
        dict(zip(vectors, np.split(x, ends[:-1], axis=1), strict=True)),
        np.concatenate([own.labels, retained.labels]),
        np.concatenate([gain * own.weights, retained.weights]),
        np.concatenate([own.cells, -1 - np.arange(count)]),
        np.concatenate([own.copy_numbers, np.zeros(count, int)]),
        {name: np.append(members, np.full(count, -1)) for name, members in own.groups.items()},
    )


def is_own(examples: Examples) -> Flags:
    """Which rows of `joined` are the laboratory's."""
    return examples.cells >= 0


@dataclass(frozen=True)
class Continued:
    """Trains fitted networks further. They know far more rows than were retained."""

    fitted_scaling: Scaling
    start: NetworkClassifier
    network: Network = field(default_factory=lambda: Network(**GENTLY))

    def fit(self, examples: Examples) -> ScaledClassifier:
        scaled = examples.with_blocks({"scaled": self.fitted_scaling(matrix(examples.blocks))})
        return ScaledClassifier(self.fitted_scaling, self.network.fit(scaled, self.start))
