"""How unlike the training cells of its guessed class a cell is.

The distance is the root mean square of its features' standard scores in that class, over the
distance that is usual there, so that a class of varied cells does not widen a uniform one's bounds.
"""

from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Array, Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Examples, table
from cellmorph_cli.learn.sparse_rows import Table, by_columns, dense_rows
from cellmorph_cli.learn.wrappers.scaling import Scaling

WIDEST = 20.0  # standard deviations; it takes more than one wild feature to make a cell novel
USUAL_SHARE, FAMILIAR_SHARE, TAME_SHARE = 0.9, 0.992, 0.996
BOUNDS = 1.2, 1.7  # of the limit over the usual distance; few cells give a wild quantile
FEW = 15  # cells; a class with so many leans on the others for half of what it knows
# A blank lacks all texture. A class of varied cells can have a limit so wide that it still fits,
# so a cell is also novel if this share of its features, and this many, lie so many deviations out.
FAR_SHARE, FAR_COUNT, FAR = 0.085, 30, 4.0
POOLED = 0.25  # the least share of a class's variance that is taken from all the classes
# Grey tones or counts that are all alike can lie near every class's centre. A cell is flat if its
# values differ less than this share of what the flattest training cell's do.
FLAT, FLAT_WIDTH = 0.5, 64  # and it has so many values
# An amount of texture falls no lower than 0, which need not be many deviations from a cell's. So a
# feature that is above 0 in every training row is faint below this share of its least value there.
FAINT = 0.5


@dataclass(frozen=True, eq=False)
class Novelty:
    scaling: Scaling
    centres: Floats  # classes × features
    deviations: Floats
    limits: Floats  # of each class's distance
    least_range: float = 0.0  # the standard deviation of one cell's values
    most_wild: int | None = None  # features that lie WIDEST out
    floors: Floats | None = None  # below which each feature is faint
    most_faint: int = 0

    @classmethod
    def fit(cls, examples: Examples) -> "Novelty":
        """The limits are set by measuring each half of the cells against the other half."""
        raw, weights = table(examples.blocks), examples.weights
        scaling, least_range = Scaling.fit(raw, "standard"), 0.0
        if raw.shape[1] >= FLAT_WIDTH:
            least_range = FLAT * min(float(_ranges(some).min()) for _, some in dense_rows(raw))
        x, labels = scaling(raw), np.unique(examples.labels, return_inverse=True)[1]
        members = (labels == np.arange(labels.max() + 1)[:, None]) * weights.astype(np.float32)

        _, firsts, cells = np.unique(examples.cells, return_index=True, return_inverse=True)
        odd = np.argsort(np.argsort(labels[firsts], kind="stable"))[cells] % 2 == 1
        distances, wild = np.ones(len(x)), np.zeros(len(x))
        for half in (odd, ~odd):
            centres, deviations = _profiles(x, members * ~half)
            tested = half & np.isin(labels, labels[~half])
            scores = _standard_scores(x[tested], centres, deviations, labels[tested])
            distances[tested] = _distances(scores)
            wild[tested] = _count_wild(scores)

        counts = np.bincount(labels[firsts], minlength=len(members))
        own = np.array([_quantile(distances, member, USUAL_SHARE) for member in members])
        pooled = max(_quantile(distances, weights, USUAL_SHARE), 1.0)
        usual = (counts * own + FEW * pooled) / (counts + FEW)
        limit = np.clip(_quantile(distances / usual[labels], weights, FAMILIAR_SHARE), *BOUNDS)
        limits = limit * usual * (1 + 0.3 * FEW / (FEW + counts))
        most_wild = max(int(_quantile(wild, weights, TAME_SHARE)), 1)
        floors, without_least = by_columns(_floors, raw)
        faint = _count_faint(raw, without_least)  # of each row, as if it had been left out
        most_faint = max(int(_quantile(faint, weights, TAME_SHARE)), FAR_COUNT)
        profiles = _profiles(x, members)
        return cls(scaling, *profiles, limits, least_range, most_wild, floors, most_faint)

    def remoteness(self, blocks: Blocks, guesses: Integers) -> Floats:
        """Each cell's distance over its limit: novel above 1. `guesses` count along the classes."""
        pieces = dense_rows(table(blocks))
        return np.concatenate([self._remoteness(x, guesses[rows]) for rows, x in pieces])

    def _remoteness(self, x: Floats, guesses: Integers) -> Floats:
        scores = _standard_scores(self.scaling(x), self.centres, self.deviations, guesses)
        far = np.count_nonzero(abs(scores) > FAR, axis=1)
        few_far = far < max(FAR_SHARE * scores.shape[1], FAR_COUNT)
        plausible = few_far & (_ranges(x) >= self.least_range)
        if self.most_wild is not None:
            plausible &= _count_wild(scores) <= self.most_wild
        if self.floors is not None:
            plausible &= _count_faint(x, self.floors) <= self.most_faint
        return np.where(plausible, _distances(scores) / self.limits[guesses], np.inf)


def _count_wild(scores: Floats) -> Integers:
    """Among hundreds of features, the two that show a grey picture hardly move the distance."""
    return np.count_nonzero(abs(scores) >= WIDEST, axis=1)


def _floors(x: Floats) -> tuple[Floats, ...]:
    """Each column's floor, and what that would be without its least value."""
    least = x.min(axis=0)
    second = x.min(axis=0, where=np.arange(len(x))[:, None] != x.argmin(axis=0), initial=np.inf)
    return tuple(np.where(values > 0, FAINT * values, -np.inf) for values in (least, second))


def _count_faint(x: Table, floors: Floats) -> Integers:
    return np.concatenate([np.count_nonzero(some < floors, axis=1) for _, some in dense_rows(x)])


def _ranges(x: Floats) -> Floats:
    return x.std(axis=1, dtype=float)


def _profiles(x: Floats, members: Floats) -> tuple[Floats, Floats]:
    """Each class's means and deviations, from its row of weights."""
    counts = np.count_nonzero(members, axis=1)[:, None]
    shares = members / np.maximum(members.sum(axis=1, keepdims=True), 1e-30)
    centres = shares @ x
    variances = (shares @ np.square(x) - np.square(centres)).clip(0)
    # Three imagined rows with the whole set's variance, which is 1, keep the deviations above 0.
    pooled = ((counts * variances).sum(axis=0) + 3) / (counts.sum() + 3)
    leaning = np.maximum(FEW / (FEW + counts), POOLED)
    return centres, np.sqrt(variances + leaning * (pooled - variances)).astype(np.float32)


def _standard_scores(x: Floats, centres: Floats, deviations: Floats, classes: Integers) -> Floats:
    return ((x - centres[classes]) / deviations[classes]).clip(-WIDEST, WIDEST)


def _distances(scores: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", scores, scores) / max(scores.shape[1], 1))


def _quantile(values: Array, weights: Floats, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))
