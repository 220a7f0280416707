"""Keep a few features: a shortlist by mutual information, then recursive elimination."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Classifier, Examples, Learner, is_local, matrix
from cellmorph_cli.learn.parallel import slices
from cellmorph_cli.learn.settings import Configurable, setting
from cellmorph_cli.learn.validation.folds import even_draw

METHODS = ("both", "information", "elimination")
MOST_BINS = 16
MOST_ROWS = 20_000  # enough to rank features by
LONGEST_SHORTLIST = 4096  # elimination inverts a matrix of this side
COLUMNS_AT_ONCE = 256
RIDGE = 0.01  # of a feature's variance


def mutual_information(x: Floats, labels: Integers, weights: Floats) -> Floats:
    """Σ p(b, c) log (p(b, c) / p(b) p(c)) in nats, of each column's quantile b and the class c."""
    labels = np.unique(labels, return_inverse=True)[1]
    classes = labels.max() + 1
    bins = int(np.clip(np.sqrt(len(x) / classes), 2, MOST_BINS))
    information = np.empty(x.shape[1])
    for columns in slices(x.shape[1], COLUMNS_AT_ONCE):
        part = np.ascontiguousarray(x[:, columns].T)
        edges = np.sort(part)[:, np.arange(1, bins) * len(x) // bins]

        codes = np.zeros(part.shape, np.uint8)
        for edge in edges.T[:, :, None]:
            codes += part > edge
        # A largest value that many cells share has no edge below it, yet needs a bin of its own.
        codes[part == part.max(axis=1, keepdims=True)] = bins - 1
        places = (np.arange(len(part))[:, None] * bins + codes) * classes + labels
        shares = np.tile(weights / weights.sum(), len(part))
        totals = np.bincount(places.ravel(), shares, len(part) * bins * classes)
        joint = totals.reshape(-1, bins, classes)
        apart = joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)
        ratio = np.divide(joint, apart, out=np.ones_like(joint), where=joint > 0)
        information[columns] = (joint * np.log(ratio)).sum(axis=(1, 2))
    return information


def eliminate(x: Floats, labels: Integers, weights: Floats, count: int) -> Integers:
    """The `count` columns left by dropping, in turn, the one that a linear model misses least.

    The model is ridge regression on the class indicators. With P the inverse of its Gram matrix,
    dropping column j raises its loss by ‖w_j‖² / P_jj, and the refit is a rank-one change.
    """
    shares = weights / weights.sum()
    root = np.sqrt(shares)[:, None]
    z = (x - shares @ x) * root * (np.ptp(x, axis=0) > 0)  # rounding must not pass for a signal
    z /= np.maximum(np.linalg.norm(z, axis=0), 1e-30)
    inverse = np.linalg.inv(z.T @ z + RIDGE * np.eye(x.shape[1]))
    model = inverse @ (z.T @ ((labels[:, None] == np.unique(labels)) * root))
    diagonal, left = inverse.diagonal().copy(), np.arange(x.shape[1])
    # At each step P is inverse − changesᵀ changes.
    changes = np.empty((max(x.shape[1] - count, 0), x.shape[1]))
    for step in range(len(changes)):
        drop = left[((model[left] ** 2).sum(axis=1) / diagonal[left]).argmin()]
        pivot = np.sqrt(diagonal[drop])
        changes[step] = (inverse[drop] - changes[:step, drop] @ changes[:step]) / pivot
        model -= np.outer(changes[step], model[drop] / pivot)
        diagonal -= changes[step] ** 2
        left = left[left != drop]
    return left


@dataclass(frozen=True)
class Selected(Configurable):
    """Gives `inner` `select` features, in their own blocks. Sets of local vectors pass whole."""

    inner: Learner
    select: int = setting(int, 1, least=1)
    selection: str = setting(str, "both", among=METHODS)
    # Or twice `select`, if that is more.
    shortlist: int = setting(int, 512, least=1, most=LONGEST_SHORTLIST)

    def fit(self, examples: Examples) -> "SelectedClassifier":
        ranked = (
            examples.take(even_draw(examples)[:MOST_ROWS])
            if len(examples) > MOST_ROWS
            else examples
        )
        chosen, columns = self._choose(matrix(ranked.blocks), ranked.labels, ranked.weights), {}
        for name, block in examples.blocks.items():
            if not is_local(block):
                if len(own := chosen[(chosen >= 0) & (chosen < block.shape[1])]):
                    columns[name] = own
                chosen = chosen - block.shape[1]
        inner = self.inner.fit(examples.with_blocks(narrowed(examples.blocks, columns)))
        return SelectedClassifier(columns, inner)

    def _choose(self, x: Floats, labels: Integers, weights: Floats) -> Integers:
        length = {
            "information": self.select,
            "both": min(max(self.shortlist, 2 * self.select), LONGEST_SHORTLIST),
            "elimination": LONGEST_SHORTLIST,
        }[self.selection]
        columns = np.arange(x.shape[1])
        if len(columns) > (length := max(length, self.select)):
            information = mutual_information(x, labels, weights)
            columns = np.sort(np.argsort(-information, kind="stable")[:length])
        if len(columns) > self.select:
            columns = columns[eliminate(x[:, columns], labels, weights, self.select)]
        return columns


def narrowed(blocks: Blocks, columns: Mapping[str, Integers]) -> Blocks:
    return {
        name: block if is_local(block) else block[:, columns[name]]
        for name, block in blocks.items()
        if is_local(block) or name in columns
    }


@dataclass(frozen=True, eq=False)
class SelectedClassifier:
    columns: Mapping[str, Integers]  # of each block that has any
    inner: Classifier

    @property
    def classes(self) -> Integers:
        return self.inner.classes

    def scores(self, blocks: Blocks) -> Floats:
        return self.inner.scores(narrowed(blocks, self.columns))
