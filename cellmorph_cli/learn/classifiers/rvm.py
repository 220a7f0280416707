"""The relevance vector machine (Tipping 2001). Fitting needs Numba; scoring needs NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.examples import Blocks, Examples, matrix
from cellmorph_cli.learn.parallel import parallel_map, slices
from cellmorph_cli.learn.settings import Configurable, setting
from cellmorph_cli.learn.svm import multiclass
from cellmorph_cli.learn.svm.kernels import Kernel
from cellmorph_cli.learn.svm.multiclass import SCHEMES
from cellmorph_cli.learn.validation.folds import even_draw

ROWS_AT_ONCE = 2048
LARGEST_DESIGN = 2**25  # kernel values of one two-class machine: 128 MB
FEWEST_CANDIDATES = 128
REFIT_TOLERANCE = 1e-2  # of the log posterior
MOST_DIRECTIONS = 512  # of the shared vectors' span, in which the machines are refitted


@dataclass(frozen=True)
class Rvm(Configurable):
    """One sparse Bayesian machine for each contest between classes.

    A prediction pays for every machine's vectors, so each machine is then refitted on all of
    them. With `toll` and `sharing` at 0, the machines are exactly Tipping's.
    """

    kernel: Kernel = field(default_factory=Kernel)
    multiclass: str = setting(str, "ovo", among=SCHEMES)
    # Cells that one machine may choose its vectors from. It is fitted to them all.
    candidates: int = setting(int, 500, least=2)
    toll: float = setting(float, 0.5, least=0, most=1e6)  # the log evidence that a vector must add
    # The prior variance of the log odds in the refit; 0 for no refit.
    sharing: float = setting(float, 500.0, least=0, most=1e6)
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.sharing < 1e-6:
            raise CellmorphError(f"sharing cannot be {self.sharing}; it is 0, or at least 1e-6")

    def fit(self, examples: Examples) -> "RvmClassifier":
        # One order for all machines, so that they tend to choose from the same cells.
        order = even_draw(examples, self.seed)
        x, counts = matrix(examples.blocks)[order], examples.weights[order]
        classes, labels = np.unique(examples.labels[order], return_inverse=True)
        # By class, as for the SVM: the width's sample could fall in step with `order`'s rounds.
        kernel = self.kernel.fitted(x[np.argsort(labels, kind="stable")])
        contests = multiclass.contests(self.multiclass, len(classes))
        sides = [multiclass.signs(pair, len(classes)).astype(np.int8)[labels] for pair in contests]
        used, weights = self._choose(kernel, x, sides, counts)
        if self.sharing and sides:
            # The first rows are one of each class. A class too small to earn a vector is given one.
            added = np.setdiff1d(labels, labels[used])
            used, weights = np.append(used, added), np.pad(weights, [(0, len(added)), (0, 0)])
            weights = self._share(kernel, x, x[used], sides, counts, weights)
        weights = weights.astype(np.float32)
        return RvmClassifier(classes, kernel, self.multiclass, x[used], weights[1:], weights[0])

    def _choose(
        self, kernel: Kernel, x: Floats, sides: Sequence[Integers], counts: Floats
    ) -> tuple[Integers, Floats]:
        """The rows that any machine finds relevant, and a column a machine: bias, then weights."""
        from cellmorph_cli.learn.classifiers.sparse_bayes import SparseModel, classify

        block = kernel.among(x)

        def machine(side: Integers) -> SparseModel:
            rows = np.flatnonzero(side)
            pool = rows[: min(self.candidates, max(LARGEST_DESIGN // len(rows), FEWEST_CANDIDATES))]
            design = block(rows, pool, np.empty((len(rows), len(pool)), np.float32))
            model = classify(design, side[rows] > 0, counts[rows], self.toll)
            return model._replace(relevant=pool[model.relevant])

        models = parallel_map(machine, sides)
        used = np.unique(np.concatenate([np.empty(0, int), *(m.relevant for m in models)]))
        weights = np.zeros((1 + len(used), len(models)))
        for place, model in enumerate(models):
            weights[0, place] = model.bias
            weights[1 + np.searchsorted(used, model.relevant), place] = model.weights
        return used, weights

    def _share(
        self, kernel: Kernel, x: Floats, vectors: Floats, sides: Sequence[Integers], counts: Floats,
        sparse: Floats,
    ) -> Floats:  # fmt: skip
        """Refit the `sparse` weights under the prior w ~ N(0, sharing · K⁻¹).

        K is the kernel among the vectors. It favours smooth functions, as the SVM's margin does.
        """
        from cellmorph_cli.learn.classifiers.logistic import posterior_mode
        from cellmorph_cli.learn.classifiers.sparse_bayes import BIAS_VARIANCE, with_constant

        values, axes = np.linalg.eigh(kernel(vectors, vectors).astype(float))
        values = abs(values)  # the perceptron kernel has negative ones
        kept = np.argsort(-values)[:MOST_DIRECTIONS]
        kept = kept[values[kept] > 1e-6 * values.max()]
        whiten = (axes[:, kept] / np.sqrt(values[kept] * values.mean())).astype(np.float32)
        parts = slices(len(x), ROWS_AT_ONCE)
        z = np.concatenate(parallel_map(lambda rows: kernel(x[rows], vectors) @ whiten, parts))
        variances = np.append(BIAS_VARIANCE, np.full(len(kept), self.sharing))

        unwhiten = whiten.T * values[kept, None] * values.mean()
        starts = np.vstack([sparse[0], unwhiten @ sparse[1:]])

        def machine(number: int) -> Floats:
            rows, start = np.flatnonzero(sides[number]), starts[:, number].copy()
            problem = with_constant(z[rows]), sides[number][rows] > 0, counts[rows], variances
            weights, _ = posterior_mode(*problem, start, REFIT_TOLERANCE)
            return np.append(weights[0], whiten @ weights[1:])

        return np.column_stack(parallel_map(machine, range(len(sides))))


@dataclass(frozen=True, eq=False)
class RvmClassifier:
    classes: Integers
    kernel: Kernel
    multiclass: str
    relevance_vectors: Floats
    weights: Floats  # vector × contest
    biases: Floats

    def __str__(self) -> str:
        return f"{self.kernel}, {len(self.relevance_vectors)} relevance vectors"

    def figures(self) -> dict[str, object]:
        return {
            "kernel": self.kernel.name,
            "parameter": self.kernel.parameter,
            "relevance_vectors": len(self.relevance_vectors),
        }

    def scores(self, blocks: Blocks) -> Floats:
        x = matrix(blocks)
        if len(self.classes) == 1:
            return np.zeros((len(x), 1), np.float32)
        parts = slices(len(x), multiclass.rows_at_once(len(self.classes)))
        return np.concatenate(parallel_map(lambda rows: self._scores(x[rows]), parts))

    def _scores(self, x: Floats) -> Floats:
        odds = self.kernel(x, self.relevance_vectors) @ self.weights + self.biases
        if self.multiclass == "ovr":
            return odds
        count = len(self.classes)
        one, other = multiclass.contests(self.multiclass, count).T
        margins = np.zeros((len(x), count, count), odds.dtype)
        margins[:, one, other], margins[:, other, one] = odds, -odds
        return multiclass.class_scores(self.multiclass, margins)
