"""Choose an SVM's cost and kernel parameter by an inner cross-validation."""

from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.learn.examples import Blocks, Classifier, Examples, table
from cellmorph_cli.learn.parallel import slices
from cellmorph_cli.learn.settings import Configurable, setting
from cellmorph_cli.learn.sparse_rows import Table
from cellmorph_cli.learn.svm.kernels import DEGREE, OFFSET, WIDTH, Kernel
from cellmorph_cli.learn.svm.multiclass import rows_at_once
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.validation.cross_validation import (
    cross_validate,
    inner_tests,
    side_by_side,
)
from cellmorph_cli.learn.wrappers.scaling import Scaled, Scaling

# Costs and widths are multiples of the defaults. Among equals the setting nearest to them wins.
COSTS = (1 / 16, 1 / 4, 1, 4, 16)
PARAMETERS = {WIDTH: (1, 1 / 3, 3, 1 / 12), DEGREE: (3, 2, 4, 5, 6), OFFSET: (-1, -0.5, -2, 0)}


@dataclass(frozen=True)
class Tuned(Configurable):
    """A scaled SVM. A cost or parameter that `svm` already states is kept."""

    svm: Svm
    scaling: str = "midrange"
    tuning_folds: int = setting(int, 3, least=2)
    seed: int = 0

    def fit(self, examples: Examples) -> Classifier:
        costs = self.costs()
        tests = inner_tests(examples, self.tuning_folds, self.seed)
        kernels = self.kernels(table(self._scaled(examples)[0]))
        errors = sum(cross_validate(self._errors, examples, tests), np.zeros((1, len(costs))))
        distance = abs(np.log(np.divide(costs, self.svm.kernel.kind.cost)))
        kernel, cost = min(
            np.ndindex(errors.shape), key=lambda at: (errors[at], at[0], distance[at[1]])
        )
        best = replace(self.svm, kernel=kernels[kernel], cost=costs[cost])
        return Scaled(best, self.scaling).fit(examples)

    def costs(self) -> list[float]:
        default = self.svm.kernel.kind.cost
        return [self.svm.cost] if self.svm.cost else [default * factor for factor in COSTS]

    def kernels(self, scaled: Table) -> list[Kernel]:
        kernel, meaning = self.svm.kernel, self.svm.kernel.kind.parameter
        if meaning is None or kernel.parameter is not None:
            return [kernel]
        unit = (kernel.fitted(scaled).parameter or 1) if meaning == WIDTH else 1
        return [replace(kernel, parameter=unit * value) for value in PARAMETERS[meaning]]

    def _scaled(self, examples: Examples) -> tuple[Blocks, Scaling]:
        x = table(examples.blocks)
        scaling = Scaled(self.svm, self.scaling).scaling_of(x)
        return scaling.block(x), scaling

    def _errors(self, training: Examples, test: Examples) -> Floats:
        """Kernels × costs: the weight of the test cells that each setting gets wrong."""
        scaled, scaling = self._scaled(training)
        unseen = table(scaling.block(table(test.blocks)))

        def along_costs(kernel: Kernel) -> Floats:
            svm = replace(self.svm, kernel=kernel)
            path = svm.fit_costs(training.with_blocks(scaled), self.costs())
            errors = np.zeros(len(path))
            for rows in slices(len(test), rows_at_once(len(path[0].classes))):
                gram = path[0].kernel(unseen[rows], path[0].support_vectors)
                guesses = [fit.classes[fit.scores_from(gram).argmax(axis=1)] for fit in path]
                errors += (guesses != test.labels[rows]) @ test.weights[rows]
            return errors

        return np.array(side_by_side(along_costs, self.kernels(table(scaled)), training))
