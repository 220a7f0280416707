"""A stand-in for a learner whose time grows with the square of the rows, where they are many."""

from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.learn.examples import Classifier, Examples, Learner
from cellmorph_cli.learn.validation.folds import even_draw

FEWEST_A_CLASS = 200  # rows, so that a rare class is learned as well as from all the rows


@dataclass(frozen=True)
class Sampled:
    """Fits `inner` to about `rows` rows, taking cells before their varied copies.

    Each class keeps its whole weight, so that errors cost as much as they would in the whole set.
    """

    inner: Learner
    rows: int
    seed: int = 0

    def fit(self, examples: Examples) -> Classifier:
        if len(examples) <= self.rows:
            return self.inner.fit(examples)
        _, classes, sizes = np.unique(examples.labels, return_inverse=True, return_counts=True)
        order = even_draw(examples, self.seed)
        quotas = np.maximum(sizes * self.rows // len(examples), FEWEST_A_CLASS)
        drawn = [order[classes[order] == each][:quota] for each, quota in enumerate(quotas)]
        kept = np.sort(np.concatenate(drawn))
        sample, totals = examples.take(kept), np.bincount(classes, examples.weights)
        factors = totals / np.bincount(classes[kept], sample.weights)
        return self.inner.fit(replace(sample, weights=sample.weights * factors[classes[kept]]))
