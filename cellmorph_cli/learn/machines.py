"""Train many two-class machines on one kernel cache, by decomposition.

The machines advance in rounds. In each, every machine names a working set, the cache computes
all the missing rows in a few matrix products, and a solver improves each working set.
"""

from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn import solvers, working_sets
from cellmorph_cli.learn.cache import KernelCache
from cellmorph_cli.learn.parallel import parallel_map

GAP_RULE, KKT_RULE = 1, 2
LARGEST_WORKING_SET = 1024
STEPS_A_ROUND = 100  # for each chosen cell; short rounds let Ctrl-C through
PROGRESS_A_ROUND = 0.1  # solving further is wasted while violators wait outside the working set


@dataclass(frozen=True)
class Stopping:
    tolerance: float
    rules: int  # GAP_RULE | KKT_RULE: all of these must hold
    steps: int  # the cap, for each cell of a machine

    def reached(self, violation: float, gap: float) -> bool:
        return (not self.rules & GAP_RULE or gap <= self.tolerance) and (
            not self.rules & KKT_RULE or violation <= self.tolerance
        )


class Machine:
    """The dual problem of the classes with sign 1 against those with sign −1."""

    def __init__(self, signs: Integers, cache: KernelCache, solver: str, stop: Stopping) -> None:
        self.cache, self.stop = cache, stop
        self.solve, self.has_bias = getattr(solvers, solver), solver == "smo"
        self.classes = np.flatnonzero(signs)
        self.cells = np.concatenate([np.arange(*cache.starts[c : c + 2]) for c in self.classes])
        self.y = np.repeat(signs[self.classes], cache.sizes[self.classes]).astype(float)
        self.beta, self.gradient = np.zeros(len(self.y)), self.y.copy()
        self.largest = min(LARGEST_WORKING_SET, cache.capacity // len(self.y))

    def start(self, costs: Floats) -> None:
        """Go on from the present coefficients, so no cost may be lower than before."""
        bound = self.y * costs[self.cells]
        self.low, self.high = np.minimum(bound, 0), np.maximum(bound, 0)
        self.steps_left = self.stop.steps * len(self.y)
        self._plan()

    @property
    def bias(self) -> float:
        return self.level if self.has_bias else float(self.beta.sum())

    @property
    def running(self) -> bool:
        return not self.converged and self.steps_left > 0

    def advance(self) -> None:
        chosen, cache = self.chosen, self.cache
        rows = cache.values, cache.offsets, cache.starts, self.classes, self.cells, chosen
        # Less the bias, gradients near the optimum are near 0, where float32 is finest.
        gradient, beta = (self.gradient[chosen] - self.level).astype(np.float32), self.beta[chosen]
        steps = self.solve(
            working_sets.gather(*rows), gradient, beta, self.low[chosen], self.high[chosen],
            self.violation * PROGRESS_A_ROUND, STEPS_A_ROUND * len(chosen),
        )  # fmt: skip
        working_sets.propagate(*rows, beta, self.beta, self.gradient, float(not self.has_bias))
        self.steps_left = self.steps_left - max(steps, len(chosen)) if steps else 0
        self._plan()

    def _plan(self) -> None:
        state = self.gradient, self.beta, self.low, self.high
        self.level, self.violation, gap, self.objective = working_sets.survey(*state, self.has_bias)
        self.converged = self.stop.reached(self.violation, gap)
        if self.running:
            self.chosen = working_sets.choose(*state, self.level, self.largest)


def train(machines: list[Machine], cache: KernelCache, costs: Floats) -> None:
    for machine in machines:
        machine.start(costs)
    while running := [machine for machine in machines if machine.running]:
        # As many as leave the cache room to remember; the others wait for their turn.
        needs = np.cumsum([len(machine.chosen) * len(machine.y) for machine in running])
        running = running[: max(1, np.count_nonzero(needs <= cache.capacity // 4))]
        wanted = np.zeros(cache.offsets.shape, bool)
        for machine in running:
            working_sets.mark(wanted, machine.classes, machine.cells, machine.chosen)
        cache.fetch(wanted)
        parallel_map(Machine.advance, sorted(running, key=lambda machine: -len(machine.chosen)))
