"""What the classifiers share: checked input, sample and class weights, and probabilities."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cellmorph_cli.arrays import Array, Floats, Integers
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.confidence.calibration import fit_temperature, probabilities
from cellmorph_cli.learn.examples import Examples, Learner
from cellmorph_cli.learn.validation.cross_validation import held_out_scores, inner_tests

CALIBRATION_FOLDS = 5
TABLE = {"accept_sparse": "csr", "dtype": [np.float64, np.float32], "order": "C"}


def _has_probabilities(estimator: "Estimator") -> bool:
    if not estimator.probability:
        raise AttributeError("probabilities need probability=True")
    return True


class Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    class_weight: Any
    probability: bool
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A weight of 2 is exactly a row given twice, and a weight of 0 a row left out."""
        x, y = validate_data(self, X, y, **TABLE)
        check_classification_targets(y)
        x, counts = _dense(x), _counts(sample_weight, len(y))
        names, labels = np.unique(y, return_inverse=True)
        self.class_weight_ = compute_class_weight(self.class_weight, classes=names, y=y)
        if (self.class_weight_ < 0).any():
            raise ValueError("class_weight cannot be below 0")
        factors = self.class_weight_[labels]
        rows, counts = _distinct(x, labels, counts * (factors > 0))
        present, labels = np.unique(labels[rows], return_inverse=True)
        if len(present) < 2:
            raise ValueError(f"two classes need a weight above zero; found {len(present)} class")
        self.classes_ = names[present]
        self.__dict__.pop("temperature_", None)
        try:
            table = self._prepare(x, rows, counts)
            examples = replace(Examples.of({"x": table}, labels), weights=counts * factors[rows])
            learner = self._fit(examples, x, rows)
        except CellmorphError as error:
            raise ValueError(str(error)) from None
        if self.probability:
            tests = inner_tests(examples, CALIBRATION_FOLDS, self._seed())
            tested, scores = held_out_scores(learner, examples, tests)
            self.temperature_ = fit_temperature(scores, labels[tested])
        return self

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Rows × classes, calibrated on cells that were held out in `fit`."""
        check_is_fitted(self, "temperature_", msg="fit this %(name)s with probability=True first")
        return probabilities(self._scores(self._read(X)), self.temperature_)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _read(self, X: Any) -> Floats:
        """In float64, so that a row's answer does not depend on the rows beside it."""
        check_is_fitted(self, "_classifier")
        return _dense(validate_data(self, X, reset=False, **TABLE)).astype(float, copy=False)

    def _seed(self) -> int:
        """Without a `random_state`, every fit is alike, as with `train`."""
        if self.random_state is None or isinstance(self.random_state, Integral):
            return int(self.random_state or 0)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _prepare(self, x: Floats, rows: Integers, counts: Floats) -> Floats:
        """Those rows of `x`, as the learner is to see them. Each stands for `counts` rows."""
        raise NotImplementedError

    def _fit(self, examples: Examples, x: Floats, rows: Integers) -> Learner:
        """Set `_classifier`, and return the learner that made it."""
        raise NotImplementedError

    def _scores(self, x: Floats) -> Floats:
        raise NotImplementedError


def _dense(x: Any) -> Floats:
    return x.toarray() if issparse(x) else x


def _counts(sample_weight: Any, length: int) -> Floats:
    given = 1.0 if sample_weight is None else sample_weight
    if np.isscalar(given):
        given = np.full(length, given)
    counts = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if counts.shape != (length,) or counts.min() < 0:
        raise ValueError(f"sample_weight needs a number from 0 for each of the {length} rows")
    return counts


def _distinct(x: Floats, labels: Integers, counts: Floats) -> tuple[Integers, Array]:
    """One of each distinct labelled row, with the sum of its counts, in order of content.

    So the order of the rows changes nothing, and no row is calibrated on its own twin.
    """
    rows = np.flatnonzero(counts)
    contents = x.view(f"V{x[0].nbytes}").ravel()
    rows = rows[np.argsort(labels[rows], kind="stable")]
    rows = rows[np.argsort(contents[rows], kind="stable")]
    ordered = x[rows]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (ordered[1:] != ordered[:-1]).any(axis=1) | (np.diff(labels[rows]) != 0)
    return rows[is_first], np.bincount(is_first.cumsum() - 1, counts[rows])
