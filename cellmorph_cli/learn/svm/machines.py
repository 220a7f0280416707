"""Train many two-class machines on one kernel cache, by decomposition.

The machines advance in rounds. In each, every machine names a working set, the cache computes
all the missing rows in a few matrix products, and each machine goes on until it needs more.
"""

from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.jit import jit
from cellmorph_cli.learn.parallel import parallel_map
from cellmorph_cli.learn.svm.cache import KernelCache
from cellmorph_cli.learn.svm.working_sets import Dual, Rows, advance, places

LARGEST_WORKING_SET = 3072  # a machine crawls once its free coefficients outgrow it
CELLS_A_TASK = 1200  # smaller machines share a task, for a call costs more than they do


class Stopping(NamedTuple):
    tolerance: float
    rules: int  # a mask of GAP_RULE and KKT_RULE: all of these must hold
    steps_a_cell: int  # the cap, for each cell of a machine
    steps: int = 2**62  # and for a whole machine


class Machines(NamedTuple):
    """Their dual problems, end to end. Hundreds of classes make too many for an object each."""

    classes: Integers  # machine × the classes that it reads
    firsts: Integers  # machine m has the places from firsts[m] to firsts[m + 1]
    has_bias: bool
    # For each place:
    cells: Integers
    y: Floats
    gradient: Floats
    beta: Floats
    low: Floats
    high: Floats
    chosen: Flags  # for the next working set
    # For each machine:
    largest_sets: Integers
    steps_left: Integers
    converged: Flags
    levels: Floats
    objectives: Floats


def untrained(contests: Integers, cache: KernelCache, solver: str) -> Machines:
    """A machine for each row of `contests`, whose first class has the sign 1."""
    count, against_rest = len(contests), (contests[:, 0] == contests[:, 1]).any()
    classes = np.tile(np.arange(len(cache.sizes)), (count, 1)) if against_rest else contests
    lengths, sizes = cache.sizes[classes].ravel(), cache.sizes[classes].sum(axis=1)
    shifts = cache.starts[classes].ravel() - (lengths.cumsum() - lengths)
    y = np.where(classes == contests[:, :1], 1.0, -1.0).repeat(lengths)
    return Machines(
        classes,
        np.append(0, sizes.cumsum()),
        solver == "smo",
        np.arange(len(y)) + shifts.repeat(lengths),
        y,
        gradient=y.copy(),
        beta=np.zeros(len(y)),
        low=np.zeros(len(y)),
        high=np.zeros(len(y)),
        chosen=np.zeros(len(y), bool),
        largest_sets=np.minimum(LARGEST_WORKING_SET, cache.capacity // sizes),
        steps_left=np.zeros(count, np.int64),
        converged=np.zeros(count, bool),
        levels=np.zeros(count),
        objectives=np.zeros(count),
    )


def biases_of(machines: Machines) -> Floats:
    if machines.has_bias:
        return machines.levels
    return np.add.reduceat(machines.beta, machines.firsts[:-1])


def train(machines: Machines, cache: KernelCache, costs: Floats, stop: Stopping) -> Integers:
    """Go on from the present coefficients, so no cell's cost may be lower than before.

    Returns the steps that each machine took.
    """
    sizes, rows = np.diff(machines.firsts), Rows(cache.values, cache.offsets, cache.starts)
    bounds = machines.y * costs[machines.cells]
    np.minimum(bounds, 0, out=machines.low)
    np.maximum(bounds, 0, out=machines.high)
    allowed = np.minimum(stop.steps_a_cell * sizes, stop.steps)
    machines.steps_left[:], machines.converged[:], machines.chosen[:] = allowed, False, False
    while len(running := np.flatnonzero(~machines.converged & (machines.steps_left > 0))):
        if not cache.holds_all:
            # A few run to their end while the cache remembers their rows; the others wait.
            needs = np.cumsum((np.minimum(machines.largest_sets, sizes) * sizes)[running])
            running = running[: max(1, int(np.count_nonzero(needs <= cache.capacity // 2)))]
        wanted = np.zeros(cache.offsets.shape, bool)
        _mark(machines, running, wanted)
        cache.fetch(wanted)
        running = running[np.argsort(-sizes[running], kind="stable")]
        ends = np.flatnonzero(np.diff(sizes[running].cumsum() // CELLS_A_TASK)) + 1
        parallel_map(
            lambda some: _advance(machines, some, rows, stop.tolerance, stop.rules),
            np.split(running, ends),
        )
    return allowed - machines.steps_left


@jit
def _mark(machines: Machines, running: Integers, wanted: Flags) -> None:
    """Ask the cache for the rows of the chosen cells."""
    for m in running:
        first = machines.firsts[m]
        chosen = places(machines.chosen[first : machines.firsts[m + 1]])
        for against in machines.classes[m]:
            for k in chosen:
                wanted[against, machines.cells[first + k]] = True


@jit
def _advance(machines: Machines, some: Integers, rows: Rows, tolerance: float, rules: int) -> None:
    for m in some:
        own = slice(machines.firsts[m], machines.firsts[m + 1])
        dual = Dual(
            machines.classes[m], machines.cells[own], machines.gradient[own], machines.beta[own],
            machines.low[own], machines.high[own], machines.has_bias, machines.largest_sets[m],
        )  # fmt: skip
        flags = machines.chosen[own]
        chosen, steps_left, converged, level, objective = advance(
            dual, rows, places(flags), tolerance, rules, machines.steps_left[m]
        )
        flags[:] = False
        for k in chosen:
            flags[k] = True
        machines.steps_left[m], machines.converged[m] = steps_left, converged
        machines.levels[m], machines.objectives[m] = level, objective
