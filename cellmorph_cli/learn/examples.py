"""What learners are given, and what they give back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from cellmorph_cli.arrays import Array, Floats, Integers
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.sparse_rows import Table, dense

# A block of vectors is a rows × values float32 matrix. A local block is an object array with one
# matrix of local vectors a row. Either way, `block[rows]` picks rows. A lone block of vectors
# may be `SparseRows` in an array's place, so read vectors through `matrix` or `table`.
Blocks = Mapping[str, Array]

# The label of examples of what is none of the classes. No file can hold it, and it sorts first.
OTHER = -(2**63)


def is_local(block: Array) -> bool:
    return block.dtype == object


def count_rows(blocks: Blocks) -> int:
    return len(next(iter(blocks.values())))


def take(blocks: Blocks, rows: Array | slice) -> Blocks:
    return {name: block[rows] for name, block in blocks.items()}


def matrix(blocks: Blocks) -> Floats:
    """The blocks of vectors, side by side."""
    return dense(table(blocks))


def table(blocks: Blocks) -> Table:
    """Likewise, but sparse rows stay sparse."""
    vectors = [block for block in blocks.values() if not is_local(block)]
    if not vectors:
        raise CellmorphError("this learner needs a descriptor that gives one vector a cell")
    return vectors[0] if len(vectors) == 1 else np.concatenate(vectors, axis=1)


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows. A cell has one row for itself and one for each varied copy."""

    blocks: Blocks
    labels: Integers
    weights: Floats
    cells: Integers
    copy_numbers: Integers  # 0 for the cell itself
    # What a fold must not split, widest first: {"patient": …, "slide": …}. −1 is "not known".
    groups: Mapping[str, Integers]

    @classmethod
    def of(cls, blocks: Blocks | Floats, labels: Integers) -> "Examples":
        """Unrelated cells of equal weight."""
        if isinstance(blocks, np.ndarray):
            blocks = {"features": blocks.astype(np.float32, copy=False)}
        n = len(labels)
        return cls(blocks, np.asarray(labels), np.ones(n), np.arange(n), np.zeros(n, int), {})

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def originals(self) -> Integers:
        """The rows that may be tested and counted."""
        return np.flatnonzero(self.copy_numbers == 0)

    def take(self, rows: Array) -> "Examples":
        return Examples(
            take(self.blocks, rows),
            self.labels[rows],
            self.weights[rows],
            self.cells[rows],
            self.copy_numbers[rows],
            take(self.groups, rows),
        )

    def with_blocks(self, blocks: Blocks) -> "Examples":
        return replace(self, blocks=blocks)


class Classifier(Protocol):
    """A fitted learner: a frozen dataclass that `storage` can write."""

    @property
    def classes(self) -> Integers:
        """The labels that it was fitted on, ascending."""

    def scores(self, blocks: Blocks) -> Floats:
        """Rows × classes, finite; the largest in a row is the guess."""


class Learner(Protocol):
    """Frozen settings. Whatever is fitted to cells is a learner that wraps another."""

    def fit(self, examples: Examples) -> Classifier: ...


def guess(classifier: Classifier, blocks: Blocks) -> Integers:
    named = classifier.classes != OTHER
    return classifier.classes[named][classifier.scores(blocks)[:, named].argmax(axis=1)]
