"""Our support vector machine, with the parameters, votes and attributes of scikit-learn's."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cellmorph_cli.arrays import Array, Floats, Integers
from cellmorph_cli.estimators import kernels
from cellmorph_cli.estimators.base import Estimator
from cellmorph_cli.estimators.kernels import Formula
from cellmorph_cli.learn.examples import Examples, Learner
from cellmorph_cli.learn.settings import Setting
from cellmorph_cli.learn.svm.kernels import Kernel
from cellmorph_cli.learn.svm.multiclass import contests
from cellmorph_cli.learn.svm.svm import Svm

KERNELS = "rbf", "linear", "poly", "sigmoid", "precomputed"
ALLOWED = {
    "C": Setting(float, 1, above=0),
    "degree": Setting(int, 3, least=0),
    "coef0": Setting(float, 0),
    "tol": Setting(float, 1e-3, above=0, below=1e15),
    "cache_size": Setting(float, 200, above=0, below=1e15),
    "max_iter": Setting(int, -1, least=-1),
    "decision_function_shape": Setting(str, "ovr", among=("ovr", "ovo")),
}
HARD_MARGIN = 1e14  # stands in for any larger C
STEPS_A_ROW = 200_000  # ends a fit that rounding would keep going for ever
KKT_ONLY = 2  # LIBSVM's stopping rule
LONGEST_IN_FLOAT32 = 100  # γ‖x‖², up to which the Gaussian kernel is right to about five digits


class SVC(Estimator):
    """A quicker `sklearn.svm.SVC`, whose documentation gives the parameters' meaning.

    `shrinking` and `verbose` change no result there, and do nothing here.
    """

    def __init__(
        self, *, C: float = 1.0, kernel: Any = "rbf", degree: int = 3, gamma: Any = "scale",
        coef0: float = 0.0, shrinking: bool = True, probability: bool = False, tol: float = 1e-3,
        cache_size: float = 200, class_weight: Any = None, verbose: bool = False,
        max_iter: int = -1, decision_function_shape: str = "ovr", break_ties: bool = False,
        random_state: Any = None,
    ) -> None:  # fmt: skip
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.shrinking, self.probability, self.tol = shrinking, probability, tol
        self.cache_size, self.class_weight, self.verbose = cache_size, class_weight, verbose
        self.max_iter, self.decision_function_shape = max_iter, decision_function_shape
        self.break_ties, self.random_state = break_ties, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def predict(self, X: Any) -> Array:
        """The class with most votes. The first of equals wins, unless `break_ties` is set."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties needs decision_function_shape='ovr'")
        votes = self._from_margins(_votes_and_margins if self.break_ties else _votes, X)
        return self.classes_[votes.argmax(axis=1)]

    def decision_function(self, X: Any) -> Floats:
        """For two classes, how far the second beats the first. Else a column a class or pair."""
        if len(getattr(self, "classes_", ())) == 2:
            return -self._from_margins(_by_pair, X)[:, 0]
        by_pair = self.decision_function_shape == "ovo"
        return self._from_margins(_by_pair if by_pair else _votes_and_margins, X)

    @property
    def coef_(self) -> Floats:
        """The linear kernel's weights: pair of classes × feature."""
        if self.kernel != "linear":
            raise AttributeError("coef_ needs the linear kernel")
        return self._in_their_signs(self._sums(self._classifier.support_vectors.T)).T

    def _prepare(self, x: Floats, rows: Integers, counts: Floats) -> Floats:
        for name, allowed in ALLOWED.items():
            value = getattr(self, name)
            allowed.checked(name, HARD_MARGIN if name == "C" and value == np.inf else value)
        self._centre, self._unit = np.zeros(1), 1.0
        if callable(self.kernel):
            return x[rows].astype(float)
        Setting(str, "rbf", among=KERNELS).checked("kernel", self.kernel)
        if self.kernel == "precomputed":
            if len(x) != x.shape[1]:
                raise ValueError(f"a precomputed kernel must be square, not {x.shape}")
            return rows[:, None].astype(float)
        table = x[rows].astype(float, copy=False)
        shares = counts / counts.sum()
        means = shares @ table
        table -= means
        lengths = np.vecdot(table, table)
        gamma = self._gamma(shares @ lengths / len(means) + means.var(), len(means))
        self._unit = 1.0 if self.kernel == "linear" else gamma**0.5
        if self.kernel in ("rbf", "linear"):
            self._centre = means
        else:
            table += means
        table *= self._unit
        is_short = self.kernel == "rbf" and gamma * lengths.max() < LONGEST_IN_FLOAT32
        return table.astype(np.float32) if is_short else table

    def _gamma(self, variance: float, features: int) -> float:
        if self.gamma == "scale":
            return 1 / (features * variance) if variance else 1.0
        if self.gamma == "auto":
            return 1 / features
        return Setting(float, 1, least=0).checked("gamma, if not 'scale' or 'auto',", self.gamma)

    def _fit(self, examples: Examples, x: Floats, rows: Integers) -> Learner:
        kernel, at_origin = self._kernel(examples.blocks["x"], x)
        cost = min(float(self.C), HARD_MARGIN)
        svm = Svm(
            kernel, cost, gap=self.tol, mask=KKT_ONLY, cache_mb=self.cache_size,
            max_steps=STEPS_A_ROW,
        )  # fmt: skip
        most_steps = 2**62 if int(self.max_iter) < 0 else max(int(self.max_iter), 1)
        used, [(fitted, steps, converged)] = svm.solve(examples, [cost], most_steps)
        self.n_iter_, self.fit_status_ = np.minimum(steps, most_steps), int(not converged.all())
        if self.fit_status_:
            warnings.warn(
                f"the solver stopped early (max_iter={self.max_iter}); scale the features, "
                "lower C or raise tol",
                ConvergenceWarning,
                stacklevel=3,
            )
        labels = examples.labels[used]
        order = np.lexsort((rows[used], labels))
        self._classifier = replace(
            fitted,
            kernel=Formula(function=kernels.given) if self.kernel == "precomputed" else kernel,
            support_vectors=fitted.support_vectors[order],
            coefficients=fitted.coefficients[order],
        )
        self.support_, self.n_support_ = rows[used][order], np.diff(fitted.starts)
        self.support_vectors_ = x[self.support_].astype(float, copy=False)
        if self.kernel == "precomputed":
            self.support_vectors_ = np.empty((0, 0))
        self._describe_machines(labels, at_origin)
        return svm

    def _kernel(self, table: Floats, x: Floats) -> tuple[Kernel, Any]:
        """For the prepared table. Also its values at the moved origin, if that shifts the bias."""
        if callable(self.kernel):
            return Formula(function=self.kernel), None
        if self.kernel == "precomputed":
            return Formula(function=partial(kernels.looked_up, x)), None
        if self.kernel == "rbf":
            return kernels.GAUSSIAN if table.dtype == np.float32 else Formula(), None
        if self.kernel == "linear":
            return Formula(function=kernels.linear), partial(kernels.linear, self._centre[None])
        plain = partial(kernels.sigmoid, float(self.coef0))
        if self.kernel == "poly":
            plain = partial(kernels.polynomial, float(self.coef0), int(self.degree))
        origin = table.mean(axis=0, keepdims=True)
        return Formula(function=partial(kernels.about, origin, plain)), partial(plain, origin)

    def _describe_machines(self, labels: Integers, at_origin: Any) -> None:
        """LIBSVM's layout: each vector has a coefficient for every class but its own."""
        fitted = self._classifier
        others = np.arange(len(self.classes_) - 1)[:, None]
        alphas = fitted.coefficients[np.arange(len(labels)), others + (others >= labels)]
        self.dual_coef_ = self._in_their_signs(np.where(others >= labels, alphas, -alphas))
        biases = _by_pair(fitted.biases[None])
        if at_origin:
            biases = biases - self._sums(at_origin(fitted.support_vectors))
        self.intercept_ = self._in_their_signs(biases[0])

    def _sums(self, values: Floats) -> Floats:
        """Σ yα · value over the support vectors, for each row of `values` and pair of classes."""
        unbiased = replace(self._classifier, biases=np.zeros_like(self._classifier.biases))
        return _by_pair(unbiased.margins_from(values))

    def _in_their_signs(self, values: Floats) -> Floats:
        return values.astype(float) * (-1 if len(self.classes_) == 2 else 1)

    def _as_prepared(self, x: Floats) -> Floats:
        if self.kernel == "precomputed":
            return x[:, self.support_]
        return (x - self._centre) * self._unit

    def _from_margins(self, function: Any, X: Any) -> Array:
        x, fitted = self._as_prepared(self._read(X)), self._classifier
        return fitted.from_kernel(lambda gram: function(fitted.margins_from(gram)), x)

    def _scores(self, x: Floats) -> Floats:
        return self._classifier.scores({"x": self._as_prepared(x)})


def _by_pair(margins: Floats) -> Floats:
    one, other = contests("ovo", margins.shape[1]).T
    return margins[:, one, other]


def _votes(margins: Floats) -> Integers:
    """A drawn contest goes to the later class, as in LIBSVM."""
    is_later = np.tri(margins.shape[1], k=-1, dtype=bool)
    return np.count_nonzero((margins > 0) | ((margins == 0) & is_later), axis=2)


def _votes_and_margins(margins: Floats) -> Floats:
    """The summed margins are squeezed to within a third of a vote, so they only break ties."""
    sums = margins.sum(axis=2)
    return _votes(margins) + sums / (3 * (abs(sums) + 1))
