"""Teach a fitted classifier a laboratory's own cells, with its memory in place of its old ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from cellmorph_cli.learn.adaptation.retained_rows import Memory
from cellmorph_cli.learn.classifiers.network import Network, NetworkClassifier
from cellmorph_cli.learn.confidence.abstention import Abstaining, AbstainingClassifier
from cellmorph_cli.learn.examples import Classifier, Examples, is_local, matrix, take
from cellmorph_cli.learn.wrappers.scaling import ScaledClassifier, Scaling

OWN_SHARE = 0.3  # the laboratory's weight, against the memory's, where its cells are few
HEAVIEST = 60.0  # remembered rows that one of its cells may outweigh


def with_members(own: Examples, parent: Classifier, group_of: Mapping[int, int]) -> Examples:
    """Give each cell that is labelled with a group the member that `parent` finds likeliest."""
    labels = own.labels.copy()
    groups = np.array([group_of.get(label, np.nan) for label in parent.classes.tolist()])
    for group in np.intersect1d(labels, groups):
        vague, members = np.flatnonzero(labels == group), groups == group
        scores = parent.scores(take(own.blocks, vague))
        labels[vague] = parent.classes[members][scores[:, members].argmax(axis=1)]
    return replace(own, labels=labels)


def joined(memory: Memory, own: Examples) -> Examples:
    """The laboratory's rows, made heavier if they are few, and then the remembered ones.

    The memory holds no local blocks, so they are left out.
    """
    vectors = {name: block for name, block in own.blocks.items() if not is_local(block)}
    x, count = np.concatenate([matrix(vectors), memory.rows()]), len(memory.labels)
    ends = np.cumsum([block.shape[1] for block in vectors.values()])
    copies = len(own) / len(own.originals)
    gain = np.clip(OWN_SHARE * count / len(own.originals), 1, HEAVIEST) / copies
    return Examples(
        dict(zip(vectors, np.split(x, ends[:-1], axis=1), strict=True)),
        np.concatenate([own.labels, memory.labels]),
        np.concatenate([gain * own.weights, memory.weights]),
        np.concatenate([own.cells, own.cells.max() + 1 + np.arange(count)]),
        np.concatenate([own.variants, np.zeros(count, int)]),
        {name: np.append(members, np.full(count, -1)) for name, members in own.groups.items()},
    )


@dataclass(frozen=True)
class Continued:
    """Trains fitted networks further. They know far more rows than their memory holds."""

    fitted_scaling: Scaling
    start: NetworkClassifier
    network: Network = field(default_factory=lambda: Network(effort=4, rate=2e-3))

    def fit(self, examples: Examples) -> ScaledClassifier:
        scaled = examples.with_blocks({"scaled": self.fitted_scaling(matrix(examples.blocks))})
        return ScaledClassifier(self.fitted_scaling, self.network.fit(scaled, self.start))


@dataclass(frozen=True)
class AsCalibrated:
    """Keeps the parent's temperature and least certainty.

    Continued networks have seen every remembered row, so those cannot be held out, and a few new
    cells are too few to calibrate by.
    """

    inner: Abstaining
    parent: AbstainingClassifier

    def fit(self, examples: Examples) -> AbstainingClassifier:
        classifier = replace(self.parent.inner, inner=self.inner.inner.inner.fit(examples))
        return self.inner.guard(classifier, self.parent.least, examples)
