"""Bag of features: a cell's local vectors become counts of their nearest visual words.

As in Nanni et al., each of five overlapping sub-windows has its own codebook, made of k-means
centres found separately in each class.
"""

import warnings
from dataclasses import dataclass, field

import numpy as np

from cellmorph_cli.arrays import Array, Bytes, Floats, Integers
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.examples import Blocks, Classifier, Examples, Learner, is_local
from cellmorph_cli.learn.parallel import parallel_map, slices
from cellmorph_cli.learn.settings import Configurable, setting

# Left, top and side, on the scale of a local block's first two columns: x and y from 0 to 255.
WINDOWS = {
    1: [(0, 0, 256)],
    5: [(0, 0, 128), (128, 0, 128), (0, 128, 128), (128, 128, 128), (64, 64, 128)],
}
CELLS_AT_ONCE = 64


@dataclass(frozen=True)
class Vocabulary(Configurable):
    """A codebook has `words` centres for each of up to `subgroups` × `subgroup` cells a class."""

    words: int = setting(int, 25, least=1)
    subgroup: int = setting(int, 50, least=1)
    subgroups: int = setting(int, 2, least=1)
    windows: int = setting(int, 5)
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.windows not in WINDOWS:
            raise CellmorphError(f"windows cannot be {self.windows}; it is 1 or 5")

    def fit(self, block: Array, labels: Integers) -> tuple["Codebook", ...]:
        rng = np.random.default_rng(self.seed)
        pools = []
        for label in np.unique(labels):
            rows = rng.permutation(np.flatnonzero(labels == label))
            parts = slices(len(rows), self.subgroup)[: self.subgroups]
            pools += [np.concatenate(block[rows[part]].tolist()) for part in parts]
        codebooks = []
        for window in WINDOWS[self.windows]:
            words = [_cluster(pool[_inside(pool, window), 2:], self.words, rng) for pool in pools]
            codebooks.append(Codebook(window, np.concatenate(words)))
        return tuple(codebooks)


def _inside(vectors: Bytes, window: tuple[int, int, int]) -> Array:
    left, top, side = window
    x, y = vectors[:, :2].astype(int).T
    return (left <= x) & (x < left + side) & (top <= y) & (y < top + side)


def _cluster(vectors: Bytes, count: int, rng: np.random.Generator) -> Floats:
    from scipy.cluster.vq import kmeans2

    distinct = np.array(list({vector.tobytes(): vector for vector in vectors}.values()), np.float32)
    if len(distinct) <= count:
        return distinct.reshape(-1, vectors.shape[1])
    first = rng.choice(distinct, count, replace=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")  # it keeps its place
        return kmeans2(vectors.astype(np.float32), first, minit="matrix")[0]


@dataclass(frozen=True, eq=False)
class Codebook:
    window: tuple[int, int, int]
    words: Floats

    def __call__(self, block: Array) -> Floats:
        """Cells × words: the root of the share of the window's vectors nearest to each word."""
        parts = slices(len(block), CELLS_AT_ONCE)
        counts = np.concatenate(parallel_map(lambda cells: self._counts(block[cells]), parts))
        return np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))

    def _counts(self, block: Array) -> Floats:
        counts = np.zeros((len(block), max(len(self.words), 1)), np.float32)
        if len(self.words):
            vectors = np.concatenate(block.tolist())
            inside = _inside(vectors, self.window)
            cells = np.repeat(np.arange(len(block)), [len(cell) for cell in block])[inside]
            # ‖v − w‖² is least where v·w − ‖w‖²/2 is greatest.
            nearness = vectors[inside, 2:].astype(np.float32) @ self.words.T
            nearness -= (self.words**2).sum(axis=1) / 2
            np.add.at(counts, (cells, nearness.argmax(axis=1)), 1)
        return counts


@dataclass(frozen=True)
class BagOfFeatures:
    """Gives `base` a block of word counts for each window of each local block, and the rest."""

    base: Learner
    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    def fit(self, examples: Examples) -> "BagClassifier":
        codebooks = {
            name: self.vocabulary.fit(block, examples.labels)
            for name, block in examples.blocks.items()
            if is_local(block)
        }
        counted = examples.with_blocks(_encode(examples.blocks, codebooks))
        return BagClassifier(codebooks, self.base.fit(counted))


def _encode(blocks: Blocks, codebooks: dict[str, tuple[Codebook, ...]]) -> Blocks:
    encoded = {name: block for name, block in blocks.items() if name not in codebooks}
    for name, books in codebooks.items():
        encoded |= {f"{name} {number}": book(blocks[name]) for number, book in enumerate(books)}
    return encoded


@dataclass(frozen=True, eq=False)
class BagClassifier:
    codebooks: dict[str, tuple[Codebook, ...]]
    inner: Classifier

    @property
    def classes(self) -> Integers:
        return self.inner.classes

    def scores(self, blocks: Blocks) -> Floats:
        return self.inner.scores(_encode(blocks, self.codebooks))
