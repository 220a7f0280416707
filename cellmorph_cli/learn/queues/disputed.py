"""The labels most likely to be wrong, as judged by classifiers that have not seen them."""

from collections.abc import Mapping

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.confidence.answers import Answers
from cellmorph_cli.learn.confidence.calibration import fit_temperature, probabilities
from cellmorph_cli.learn.examples import Examples
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.validation.cross_validation import held_out_scores
from cellmorph_cli.learn.validation.folds import make_folds
from cellmorph_cli.learn.wrappers.scaling import Scaled

FOLDS = 5
JUDGE = Scaled(Svm(), "standard")


def judged(examples: Examples, others: Floats) -> tuple[Answers, Answers]:
    """Each example by the fold that left it out, and rows without a label by all the examples."""
    classes, truth = np.unique(examples.labels, return_inverse=True)
    rows, scores = held_out_scores(JUDGE, examples, make_folds(examples, FOLDS).tests)
    scores = scores[np.argsort(rows)]
    temperature = fit_temperature(scores, truth)

    def answers(scores: Floats) -> Answers:
        never = np.zeros(len(scores), bool)
        return Answers(classes, probabilities(scores, temperature), never, never)

    further = JUDGE.fit(examples).scores({"features": others}) if len(others) else scores[:0]
    return answers(scores), answers(further)


def most_disputed(answers: Answers, labels: Integers, group_of: Mapping[int, int]) -> Integers:
    """By the odds of the likeliest rival against the label. A group is no rival of its members."""
    classes, shares = answers.classes.tolist(), answers.probabilities
    agree = [[a in (b, group_of.get(b)) or b == group_of.get(a) for b in classes] for a in classes]
    own = np.array(agree)[np.searchsorted(classes, labels)]
    rival, support = shares.max(axis=1, where=~own, initial=0), shares.sum(axis=1, where=own)
    support[support == 0] = 1 / len(classes)  # its fold knew no other cell of the class
    return np.argsort(-rival / support, kind="stable")
