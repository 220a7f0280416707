"""The support vector machine as a learner. Fitting needs Numba; scoring needs NumPy alone."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Examples, matrix
from cellmorph_cli.learn.parallel import parallel_map, slices
from cellmorph_cli.learn.settings import Configurable, setting
from cellmorph_cli.learn.svm import multiclass
from cellmorph_cli.learn.svm.cache import KernelCache
from cellmorph_cli.learn.svm.kernels import Kernel
from cellmorph_cli.learn.svm.multiclass import SCHEMES

log = logging.getLogger(__name__)

# With their caps on the steps for each cell of a machine. Ascent crawls under a wide kernel.
SOLVERS = {"smo": 5000, "ascent": 50_000}
ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Svm(Configurable):
    kernel: Kernel = field(default_factory=Kernel)
    cost: float | None = setting(float, None, above=0, below=1e15)  # None: the kernel's default
    solver: str = setting(str, "smo", among=SOLVERS)
    multiclass: str = setting(str, "ovo", among=SCHEMES)
    gap: float = setting(float, 1e-3, above=0, below=1e15)
    # 1: stop on the feasibility gap; 2: on the KKT conditions; 3: when both hold
    mask: int = setting(int, 3, least=1, most=3)
    cache_mb: float = setting(float, 1024, above=0, below=1e15)
    max_steps: int | None = setting(int, None, least=1, below=1e15)  # None: the solver's own cap

    def fit(self, examples: Examples) -> "SvmClassifier":
        return self.fit_costs(examples, [self.cost or self.kernel.kind.cost])[0]

    def fit_costs(self, examples: Examples, costs: Sequence[float]) -> list["SvmClassifier"]:
        """A classifier for each of the ascending `costs`, each starting from the one before.

        They have the same `support_vectors`: the cells that any of them uses.
        """
        from cellmorph_cli.learn.svm.machines import Machine, Stopping, train

        order = np.argsort(examples.labels, kind="stable")
        classes, firsts = np.unique(examples.labels[order], return_index=True)
        x, starts = matrix(examples.blocks)[order], np.append(firsts, len(order))
        kernel = self.kernel.fitted(x)
        cache = KernelCache(kernel, x, starts, self.cache_mb)
        steps = min(self.max_steps or SOLVERS[self.solver], 2**31)
        stop = Stopping(float(self.gap), self.mask, steps)
        contests = multiclass.contests(self.multiclass, len(classes))
        machines = [
            Machine(multiclass.signs(contest, len(classes)), cache, self.solver, stop)
            for contest in contests
        ]
        solutions = []
        for cost in costs:
            train(machines, cache, cost * examples.weights[order])
            if capped := sum(not machine.converged for machine in machines):
                log.warning(
                    "%d of %d machines did not converge and stopped at the cap (%s, C %g); "
                    "lower -C, raise -g or use --set max_steps=N",
                    *(capped, len(machines), kernel, cost),
                )
            coefficients = np.zeros((len(x), len(classes)), np.float32)
            biases = np.zeros((len(classes), len(classes)), np.float32)
            for (one, other), machine in zip(contests, machines, strict=True):
                opponent = np.where(machine.y > 0, other, one)
                coefficients[machine.cells, opponent] = abs(machine.beta)
                biases[one, other] = machine.bias
            solutions.append((cost, coefficients, biases, [m.objective for m in machines]))
        used = np.flatnonzero(sum(solution[1].any(axis=1) for solution in solutions))
        shared = classes, kernel, self.multiclass, x[used], np.searchsorted(used, starts)
        return [
            SvmClassifier(*shared, coefficients[used], biases, cost, np.array(objectives))
            for cost, coefficients, biases, objectives in solutions
        ]


@dataclass(frozen=True, eq=False)
class SvmClassifier:
    classes: Integers
    kernel: Kernel
    multiclass: str
    support_vectors: Floats  # sorted by class
    starts: Integers  # where each class begins among them, and where the last ends
    # Vector × class: its α in the contest with that class, or in that class's against the rest.
    coefficients: Floats
    biases: Floats  # at [one, other] for each contest
    cost: float
    objectives: Floats  # the dual objective of each contest

    def __str__(self) -> str:
        return f"{self.kernel}, C {self.cost:g}, {len(self.support_vectors)} support vectors"

    def figures(self) -> dict[str, object]:
        return {
            "kernel": self.kernel.name,
            "parameter": self.kernel.parameter,
            "cost": self.cost,
            "support_vectors": len(self.support_vectors),
            "dual_objectives": self.objectives.tolist(),
        }

    def scores(self, blocks: Blocks) -> Floats:
        x, vectors = matrix(blocks), self.support_vectors.astype(np.float32, copy=False)
        parts = parallel_map(
            lambda rows: self.scores_from(self.kernel(x[rows], vectors)),
            slices(len(x), ROWS_AT_ONCE),
        )
        return np.concatenate(parts)

    def scores_from(self, gram: Floats) -> Floats:
        """From the kernel between some rows and the support vectors."""
        if len(self.classes) == 1:
            return np.zeros((len(gram), 1), np.float32)
        # pull[row, c, d] = Σ α K over the vectors of class c, in their contest with d
        pull = np.stack(
            [gram[:, a:b] @ self.coefficients[a:b] for a, b in pairwise(self.starts)], axis=1
        )
        if self.multiclass == "ovr":
            return 2 * pull.diagonal(axis1=1, axis2=2) - pull.sum(axis=1) + self.biases.diagonal()
        pull += self.biases
        margins = pull - pull.transpose(0, 2, 1)
        return multiclass.class_scores(self.multiclass, margins)
