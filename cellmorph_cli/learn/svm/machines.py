"""Train many two-class machines on one kernel cache, by decomposition.

The machines advance in rounds. In each, every machine names a working set, the cache computes
all the missing rows in a few matrix products, and each machine goes on until it needs more.
"""

from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.parallel import parallel_map
from cellmorph_cli.learn.svm.cache import KernelCache
from cellmorph_cli.learn.svm.working_sets import Dual, Rows, advance, mark

LARGEST_WORKING_SET = 1024


class Stopping(NamedTuple):
    tolerance: float
    rules: int  # a mask of GAP_RULE and KKT_RULE: all of these must hold
    steps: int  # the cap, for each cell of a machine


class Machine:
    """The dual problem of the classes with sign 1 against those with sign −1."""

    def __init__(self, signs: Integers, cache: KernelCache, solver: str, stop: Stopping) -> None:
        self.rows, self.stop = Rows(cache.values, cache.offsets, cache.starts), stop
        of_cell = signs.repeat(cache.sizes)
        self.cells = of_cell.nonzero()[0]
        self.y = of_cell[self.cells].astype(float)
        self.beta, low, high = np.zeros((3, len(self.y)))
        largest = min(LARGEST_WORKING_SET, cache.capacity // len(self.y))
        state = self.y.copy(), self.beta, low, high
        self.dual = Dual(signs.nonzero()[0], self.cells, *state, solver == "smo", largest)

    def start(self, costs: Floats) -> None:
        """Go on from the present coefficients, so no cost may be lower than before."""
        bound = self.y * costs[self.cells]
        self.dual.low[:], self.dual.high[:] = np.minimum(bound, 0), np.maximum(bound, 0)
        self.chosen: Integers = np.empty(0, np.int64)
        self.steps_left, self.converged = self.stop.steps * len(self.y), False

    @property
    def bias(self) -> float:
        return self.level if self.dual.has_bias else float(self.beta.sum())

    @property
    def running(self) -> bool:
        return not self.converged and self.steps_left > 0

    def advance(self) -> None:
        self.chosen, self.steps_left, self.converged, self.level, self.objective = advance(
            self.dual, self.rows, self.chosen, *self.stop[:2], self.steps_left
        )


def train(machines: list[Machine], cache: KernelCache, costs: Floats) -> None:
    for machine in machines:
        machine.start(costs)
    while running := [machine for machine in machines if machine.running]:
        # As many as leave the cache room to remember; the others wait for their turn.
        needs = np.cumsum([len(machine.chosen) * len(machine.y) for machine in running])
        running = running[: max(1, int(np.count_nonzero(needs <= cache.capacity // 4)))]
        wanted = np.zeros(cache.offsets.shape, bool)
        for machine in running:
            mark(machine.dual, machine.chosen, wanted)
        cache.fetch(wanted)
        parallel_map(Machine.advance, sorted(running, key=lambda machine: -len(machine.chosen)))
