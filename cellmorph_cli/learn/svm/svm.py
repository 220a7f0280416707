"""The support vector machine as a learner. Fitting needs Numba; scoring needs NumPy alone."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from cellmorph_cli.arrays import Array, Flags, Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Examples, table
from cellmorph_cli.learn.parallel import parallel_map, slices
from cellmorph_cli.learn.settings import Configurable, setting
from cellmorph_cli.learn.sparse_rows import SparseRows, Table, dense
from cellmorph_cli.learn.svm import multiclass
from cellmorph_cli.learn.svm.cache import KernelCache
from cellmorph_cli.learn.svm.kernels import Kernel
from cellmorph_cli.learn.svm.multiclass import SCHEMES

log = logging.getLogger(__name__)

# With their caps on the steps for each cell of a machine. Ascent crawls under a wide kernel.
SOLVERS = {"smo": 5000, "ascent": 50_000}


@dataclass(frozen=True)
class Svm(Configurable):
    kernel: Kernel = field(default_factory=Kernel)
    cost: float | None = setting(float, None, above=0, below=1e15)  # None: the kernel's default
    solver: str = setting(str, "smo", among=SOLVERS)
    multiclass: str = setting(str, "ovo", among=SCHEMES)
    gap: float = setting(float, 1e-3, above=0, below=1e15)
    # 1: stop on the feasibility gap; 2: on the KKT conditions; 3: when both hold
    mask: int = setting(int, 3, least=1, most=3)
    cache_mb: float = setting(float, 448, above=0, below=1e15)
    max_steps: int | None = setting(int, None, least=1, below=1e15)  # None: the solver's own cap

    @property
    def ignores_origin(self) -> bool:
        """Whether moving all rows alike changes no answer, so that sparse ones can stay so."""
        name = self.kernel.name
        return name in ("gaussian", "laplacian") or (name == "linear" and self.solver == "smo")

    def fit(self, examples: Examples) -> "SvmClassifier":
        return self.fit_costs(examples, [self.cost or self.kernel.kind.cost])[0]

    def fit_costs(self, examples: Examples, costs: Sequence[float]) -> list["SvmClassifier"]:
        """A classifier for each of the ascending `costs`, each starting from the one before.

        They have the same `support_vectors`: the cells that any of them uses.
        """
        _, solutions = self.solve(examples, costs)
        for fitted, _, converged in solutions:
            if not converged.all():
                log.warning(
                    "%d of %d machines did not converge and stopped at the cap (%s, C %g); "
                    "lower -C, raise -g or use --set max_steps=N",
                    *(np.count_nonzero(~converged), len(converged), fitted.kernel, fitted.cost),
                )
        return [solution.classifier for solution in solutions]

    def solve(
        self, examples: Examples, costs: Sequence[float], most_steps: int = 2**62
    ) -> tuple[Integers, list["Solution"]]:
        """The rows that became support vectors, and a solution for each cost."""
        from cellmorph_cli.learn.svm.machines import Stopping, biases_of, train, untrained

        order = np.argsort(examples.labels, kind="stable")
        classes, firsts = np.unique(examples.labels[order], return_index=True)
        x, starts = table(examples.blocks), np.append(firsts, len(order))
        by_class = x[order]
        kernel = self.kernel.fitted(by_class)
        cache = KernelCache(kernel, by_class, starts, self.cache_mb)
        del by_class  # the cache may have kept the rows in another form
        steps = min(self.max_steps or SOLVERS[self.solver], 2**31)
        stop = Stopping(float(self.gap), self.mask, steps, most_steps)
        contests = multiclass.contests(self.multiclass, len(classes))
        machines, (one, other) = untrained(contests, cache, self.solver), contests.T
        sizes = np.diff(machines.firsts)
        opponents = np.where(machines.y > 0, other.repeat(sizes), one.repeat(sizes))
        coefficients = np.zeros((len(costs), len(x), len(classes)), x.dtype)
        biases = np.zeros((len(costs), len(classes), len(classes)), x.dtype)
        progress = []
        for place, cost in enumerate(costs):
            taken = train(machines, cache, cost * examples.weights[order], stop)
            coefficients[place, machines.cells, opponents] = abs(machines.beta)
            biases[place, one, other] = biases_of(machines)
            progress.append((machines.objectives.copy(), taken, machines.converged.copy()))
        del cache  # before the support vectors are copied
        used = np.flatnonzero(coefficients.any(axis=(0, 2)))
        shared = classes, kernel, self.multiclass, x[order[used]], np.searchsorted(used, starts)
        return order[used], [
            Solution(SvmClassifier(*shared, alphas[used], bias, cost, objectives), taken, done)
            for cost, alphas, bias, (objectives, taken, done) in zip(
                costs, coefficients, biases, progress, strict=True
            )
        ]


class Solution(NamedTuple):
    classifier: "SvmClassifier"
    steps: Integers  # of each machine
    converged: Flags


@dataclass(frozen=True, eq=False)
class SvmClassifier:
    classes: Integers
    kernel: Kernel
    multiclass: str
    support_vectors: Any  # sorted by class; an array, or `SparseRows` if it was fitted to such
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
        return self.from_kernel(self.scores_from, table(blocks))

    def from_kernel(self, function: Callable[[Floats], Array], x: Table) -> Array:
        """`function` of the kernel between `x` and the support vectors, in the precision of `x`."""
        vectors = self.support_vectors
        if isinstance(vectors, SparseRows):
            x = x if isinstance(x, SparseRows) else SparseRows.of(x)
        else:
            x, vectors = dense(x), vectors.astype(x.dtype, copy=False)
        parts = slices(len(x), multiclass.rows_at_once(len(self.classes)))
        return np.concatenate(
            parallel_map(lambda rows: function(self.kernel(x[rows], vectors)), parts)
        )

    def scores_from(self, gram: Floats) -> Floats:
        """From the kernel between some rows and the support vectors."""
        if len(self.classes) == 1:
            return np.zeros((len(gram), 1), np.float32)
        if self.multiclass == "ovr":
            pull = self._pull(gram)
            return 2 * pull.diagonal(axis1=1, axis2=2) - pull.sum(axis=1) + self.biases.diagonal()
        return multiclass.class_scores(self.multiclass, self.margins_from(gram))

    def margins_from(self, gram: Floats) -> Floats:
        """At [row, c, d], how far class c beats class d. Only for contests between two classes."""
        pull = self._pull(gram)
        pull += self.biases
        return pull - pull.transpose(0, 2, 1)

    def _pull(self, gram: Floats) -> Floats:
        """At [row, c, d], Σ α K over the vectors of class c, in their contest with d."""
        return np.stack(
            [gram[:, a:b] @ self.coefficients[a:b] for a, b in pairwise(self.starts)], axis=1
        )
