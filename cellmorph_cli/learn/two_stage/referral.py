"""The two-stage SVM's rules, as its inner cross-validation finds them."""

from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers

BAD_SHARE = 0.95  # of the first stage's errors
QUANTILES = np.linspace(0, 1, 21)  # of the held-out margins: the thresholds that are tried
NOBODY = -1


@dataclass(frozen=True, eq=False)
class Referral:
    """Which cells go to the second stage, and whose word counts there. Classes are places."""

    bad: Flags  # for each class
    thresholds: Floats  # th₁ and th₂
    expert_of: Integers  # for each class
    reliability: Floats  # the precision of each class's expert on that class

    @classmethod
    def fit(
        cls,
        guesses: Integers,
        gaps: Floats,
        votes: Integers,
        truth: Integers,
        worth: Floats,
        classes: int,
    ) -> "Referral | None":
        """From held-out cells, each of which has a `worth` if right. None if nothing is gained."""
        absorbed = np.bincount(guesses, worth * (guesses != truth), classes)
        worst = np.argsort(-absorbed, kind="stable")
        bad = np.zeros(classes, bool)
        bad[worst] = absorbed[worst].cumsum() - absorbed[worst] < BAD_SHARE * absorbed.sum()

        def total(which: Flags) -> Floats:
            return np.array(
                [
                    np.bincount(v[w], worth[w], classes)
                    for v, w in zip(votes.T, which.T, strict=True)
                ]
            )

        hits, claims = total(votes == truth[:, None]), total(votes != NOBODY) + 1e-12
        expert_of = (hits / (claims + np.bincount(truth, worth, classes))).argmax(
            axis=0
        )  # by F-measure
        reliability = (hits / claims)[expert_of, np.arange(classes)]
        referral = cls(bad, np.zeros(2), expert_of, reliability)
        gains = worth * (referral.decisions(guesses, votes) == truth) - worth * (guesses == truth)
        grid = np.quantile(gaps, QUANTILES, axis=0)
        tried = [
            replace(referral, thresholds=np.array([a, b])) for a in grid[:, 0] for b in grid[:, 1]
        ]
        gained = np.array([gains @ one.doubtful(guesses, gaps) for one in tried])
        return tried[gained.argmax()] if gained.max() > 1e-9 else None

    def doubtful(self, guesses: Integers, gaps: Floats) -> Flags:
        return self.bad[guesses] & (gaps <= self.thresholds).all(axis=1)

    def decisions(self, guesses: Integers, votes: Integers) -> Integers:
        """The most reliable claim on each cell, or else the first stage's guess."""
        heard = (votes != NOBODY) & (self.expert_of[votes] == np.arange(votes.shape[1]))
        strength = heard * self.reliability[votes]
        claimed = votes[np.arange(len(votes)), strength.argmax(axis=1)]
        return np.where(strength.any(axis=1), claimed, guesses)
