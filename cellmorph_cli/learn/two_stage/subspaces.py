"""The PCA classifier: a cell belongs to the class whose principal subspace lies nearest."""

from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Examples, matrix
from cellmorph_cli.learn.settings import Configurable, setting


@dataclass(frozen=True)
class Subspaces(Configurable):
    components: int = setting(int, 5, least=0)

    def fit(self, examples: Examples) -> "SubspaceClassifier":
        x, classes = matrix(examples.blocks), np.unique(examples.labels)
        means, axes = [], []
        for label in classes:
            own = x[examples.labels == label]
            means.append(own.mean(axis=0))
            _, lengths, directions = np.linalg.svd(own - means[-1], full_matrices=False)
            # A subspace that filled the space would hold every cell.
            axes.append(directions[lengths > 1e-4][: min(self.components, x.shape[1] // 2)])
        return SubspaceClassifier(classes, np.array(means), tuple(axes))


@dataclass(frozen=True, eq=False)
class SubspaceClassifier:
    classes: Integers
    means: Floats
    axes: tuple[Floats, ...]  # orthonormal rows, for each class

    def scores(self, blocks: Blocks) -> Floats:
        """Minus the squared distance from each subspace."""
        x, scores = matrix(blocks), []
        for mean, axes in zip(self.means, self.axes, strict=True):
            offsets = x - mean
            along = offsets @ axes.T
            scores.append(np.vecdot(along, along) - np.vecdot(offsets, offsets))
        return np.column_stack(scores)
