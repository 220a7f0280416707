"""The relevance vector machine and the extreme learning machine. They scale, as `train` does."""

from typing import Any

from cellmorph_cli.arrays import Array, Floats, Integers
from cellmorph_cli.estimators.base import Estimator
from cellmorph_cli.learn.classifiers.elm import Elm
from cellmorph_cli.learn.classifiers.rvm import Rvm
from cellmorph_cli.learn.examples import Examples, Learner
from cellmorph_cli.learn.learners import make
from cellmorph_cli.learn.settings import Setting
from cellmorph_cli.learn.specification import Specification
from cellmorph_cli.learn.svm.kernels import Kernel
from cellmorph_cli.learn.wrappers.scaling import Scaling

KERNEL_NAMES = {"rbf": "gaussian", "poly": "polynomial", "sigmoid": "perceptron"}


class ScalingEstimator(Estimator):
    def predict(self, X: Any) -> Array:
        scores = self._scores(self._read(X))
        return self.classes_[scores.argmax(axis=1)]

    def decision_function(self, X: Any) -> Floats:
        """A score for each class; for two classes, how far the second beats the first."""
        scores = self._scores(self._read(X))
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def _prepare(self, x: Floats, rows: Integers, counts: Floats) -> Floats:
        # Scaling is in float32, where a large offset would swallow the differences.
        self._offset = x[rows].mean(axis=0, dtype=float)
        centred = x[rows] - self._offset
        self._scaling = Scaling.fit(centred, self._scaling_method())
        return self._scaling(centred)

    def _fit(self, examples: Examples, x: Floats, rows: Integers) -> Learner:
        learner = self._learner(Specification(settings=self.get_params(), seed=self._seed()))
        self._classifier = learner.fit(examples)
        return learner

    def _scores(self, x: Floats) -> Floats:
        return self._classifier.scores({"x": self._scaling(x - self._offset).astype(float)})

    def _scaling_method(self) -> str:
        return "midrange"

    def _learner(self, specification: Specification) -> Learner:
        raise NotImplementedError


class RVC(ScalingEstimator):
    """`train --learner rvm`: a kernel classifier with few vectors and no cost to tune.

    `kernel` and `parameter` are those of `train -k 0`. The others are settings of `train --set`.
    """

    def __init__(
        self, *, kernel: str = "gaussian", parameter: float | None = None,
        multiclass: str = Rvm.multiclass, candidates: int = Rvm.candidates, toll: float = Rvm.toll,
        sharing: float = Rvm.sharing, class_weight: Any = None, probability: bool = True,
        random_state: Any = None,
    ) -> None:  # fmt: skip
        self.kernel, self.parameter, self.multiclass = kernel, parameter, multiclass
        self.candidates, self.toll, self.sharing = candidates, toll, sharing
        self.class_weight, self.probability = class_weight, probability
        self.random_state = random_state

    @property
    def n_relevance_vectors_(self) -> int:
        return len(self._classifier.relevance_vectors)  # type: ignore[attr-defined]

    def _kernel(self) -> Kernel:
        parameter = Setting(float, None).checked("parameter", self.parameter)
        return Kernel(KERNEL_NAMES.get(self.kernel, self.kernel), parameter)

    def _scaling_method(self) -> str:
        return self._kernel().kind.scaling

    def _learner(self, specification: Specification) -> Learner:
        return make(Rvm, specification, self._kernel())


class ELMClassifier(ScalingEstimator):
    """`train --learner elm`: a random hidden layer and one linear solve.

    `units`, `gain` and `ridge` are settings of `train --set`.
    """

    def __init__(
        self, *, units: int = Elm.units, gain: float = Elm.gain, ridge: float = Elm.ridge,
        class_weight: Any = None, probability: bool = True, random_state: Any = None,
    ) -> None:  # fmt: skip
        self.units, self.gain, self.ridge = units, gain, ridge
        self.class_weight, self.probability = class_weight, probability
        self.random_state = random_state

    def _learner(self, specification: Specification) -> Learner:
        return make(Elm, specification)
