"""From two-class margins to one score a class. The winner's score is the largest."""

import numpy as np

from cellmorph_cli.arrays import Floats, Integers

SCHEMES = ("ovo", "ovr", "dag")
MOST_ROWS, MOST_MARGINS = 512, 2**22  # that are scored at once


def contests(scheme: str, classes: int) -> Integers:
    """The two sides of each machine. A class against itself stands for it against the rest."""
    if scheme == "ovr" and classes > 1:
        return np.arange(classes).repeat(2).reshape(-1, 2)
    return np.column_stack(np.triu_indices(classes, 1))


def rows_at_once(classes: int) -> int:
    """A row has a margin for every pair of classes, so many classes leave room for few rows."""
    return max(1, min(MOST_ROWS, MOST_MARGINS // classes**2))


def signs(contest: Integers, classes: int) -> Integers:
    one, other = contest
    sides = np.full(classes, -1 if one == other else 0)
    sides[other], sides[one] = -1, 1
    return sides


def class_scores(scheme: str, margins: Floats) -> Floats:
    """From rows × classes × classes, for the schemes whose contests are between two classes."""
    return elimination_margins(margins) if scheme == "dag" else worst_margins(margins)


def worst_margins(margins: Floats) -> Floats:
    """One against one, from rows × classes × classes: each class's closest contest.

    A class that wins every contest has the only positive score, as it would have most votes.
    Without one, the class that lost most narrowly wins, and there are no ties to break.
    """
    return (margins + np.diag(np.full(margins.shape[1], np.inf, np.float32))).min(axis=2)


def elimination_margins(margins: Floats) -> Floats:
    """The decision DAG (Platt et al. 2000): the first class left meets the last, and one goes.

    A loser scores the margin that it lost by, and the survivor the narrowest of those, negated.
    """
    rows, classes = np.arange(len(margins)), margins.shape[1]
    first, last = np.zeros_like(rows), np.full_like(rows, classes - 1)
    scores = np.full((len(rows), classes), -np.inf, np.float32)
    for _ in range(classes - 1):
        margin = margins[rows, first, last]
        scores[rows, np.where(margin >= 0, last, first)] = -abs(margin)
        first, last = first + (margin < 0), last - (margin >= 0)
    scores[rows, first] = -scores.max(axis=1)
    return scores
