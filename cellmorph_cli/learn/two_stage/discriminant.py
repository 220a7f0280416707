"""Linear discriminant analysis with equal priors: the nearest class mean, by Mahalanobis distance.

The classes share one covariance, so a class of ten cells borrows its shape from the large ones.
"""

from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Examples, matrix
from cellmorph_cli.learn.validation.folds import even_draw

MOST_ROWS = 2048
RIDGE = 0.05  # of a feature's variance


@dataclass(frozen=True)
class Discriminant:
    """A class weighs in the covariance as the root of its size."""

    def fit(self, examples: Examples) -> "DiscriminantClassifier":
        rows = even_draw(examples)[: max(MOST_ROWS, len(np.unique(examples.labels)))]
        x = matrix(examples.blocks)[rows].astype(float)
        classes, labels, sizes = np.unique(
            examples.labels[rows], return_inverse=True, return_counts=True
        )
        centre, deviation = x.mean(axis=0), x.std(axis=0) + 1e-6
        x = (x - centre) / deviation
        means = np.column_stack([x[labels == own].mean(axis=0) for own in range(len(classes))])
        shares = sizes[labels] ** -0.5
        z = (x - means.T[labels]) * np.sqrt(shares / shares.sum())[:, None]
        if z.shape[1] <= len(z):
            weights = np.linalg.solve(z.T @ z + RIDGE * np.eye(z.shape[1]), means)
        else:  # the same, from the smaller system (Woodbury)
            solved = np.linalg.solve(z @ z.T + RIDGE * np.eye(len(z)), z @ means)
            weights = (means - z.T @ solved) / RIDGE
        biases = -(means * weights).sum(axis=0) / 2 - centre / deviation @ weights
        return DiscriminantClassifier(classes, weights / deviation[:, None], biases)


@dataclass(frozen=True, eq=False)
class DiscriminantClassifier:
    classes: Integers
    weights: Floats  # feature × class
    biases: Floats

    def scores(self, blocks: Blocks) -> Floats:
        return matrix(blocks) @ self.weights + self.biases
