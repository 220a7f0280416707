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
from cellmorph_cli.learn.svm.working_sets import (
    Dual,
    Rows,
    advance,
    complete,
    gather,
    places,
    solve,
    survey,
)

LARGEST_WORKING_SET = 3072  # a machine crawls once its free coefficients outgrow it
LONG_ROW = 4000  # cells; rows this long cost more than the kernel within a working set
USUAL_WORKING_SET = 768  # the room that is kept in the cache for a machine that is still growing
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
    owed: Floats
    chosen: Flags  # for the next working set
    # For each machine:
    largest_sets: Integers
    set_sizes: Integers  # how many cells are chosen
    steps_left: Integers
    stopped: Flags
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
        owed=np.zeros(len(y)),
        chosen=np.zeros(len(y), bool),
        largest_sets=np.minimum(LARGEST_WORKING_SET, cache.capacity // sizes),
        set_sizes=np.zeros(count, np.int64),
        steps_left=np.zeros(count, np.int64),
        stopped=np.zeros(count, bool),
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
    machines.steps_left[:], machines.stopped[:], machines.chosen[:] = allowed, False, False

    def go_on(some: Integers) -> None:
        _advance(machines, some, rows, stop.tolerance, stop.rules)
        for m in some[(sizes[some] >= LONG_ROW) & ~machines.stopped[some]]:
            _solve_ahead(machines, m, cache, rows)

    running = np.arange(len(sizes))
    while len(running := running[~machines.stopped[running]]):
        now = running if cache.holds_all else _admitted(machines, running, cache.capacity)
        wanted = np.zeros(cache.offsets.shape, bool)
        _mark(machines, now, wanted)
        cache.fetch(wanted)
        now = now[np.argsort(-sizes[now] * (1 + machines.set_sizes[now]), kind="stable")]
        ends = np.flatnonzero(np.diff(sizes[now].cumsum() // CELLS_A_TASK)) + 1
        parallel_map(go_on, np.split(now, ends))
    return allowed - machines.steps_left


def _admitted(machines: Machines, running: Integers, capacity: int) -> Integers:
    """The first few run to their end while the cache remembers their rows; the others wait."""
    sizes = machines.firsts[running + 1] - machines.firsts[running]
    rows = np.maximum(machines.set_sizes[running], np.minimum(USUAL_WORKING_SET, sizes))
    return running[: max(1, int(np.count_nonzero(np.cumsum(rows * sizes) <= 0.75 * capacity)))]


def _solve_ahead(machines: Machines, m: int, cache: KernelCache, rows: Rows) -> None:
    """Solve a machine's next working set before its new rows are fetched.

    That needs only the kernel within the set. About half of the entering cells do not move, and
    their rows are then never computed.
    """
    dual, flags = _dual(machines, m), machines.chosen[machines.firsts[m] : machines.firsts[m + 1]]
    chosen = np.flatnonzero(flags)
    cells, gram = dual.cells[chosen], gather(dual, rows, chosen)
    new = (cache.offsets[np.ix_(dual.classes, cells)] < 0).any(axis=0)
    if count := np.count_nonzero(new):
        among_new = cache.block(cells[new], cells[new], np.empty((count, count), np.float32))
        complete(gram, np.flatnonzero(new), among_new)
    bias, violation, _, _ = survey(dual)
    machines.steps_left[m] = solve(dual, gram, chosen, bias, violation, machines.steps_left[m])
    flags[chosen[new]] = dual.owed[chosen[new]] != 0
    machines.set_sizes[m] = flags.sum()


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
def _dual(machines: Machines, m: int) -> Dual:
    own = slice(machines.firsts[m], machines.firsts[m + 1])
    return Dual(
        machines.classes[m], machines.cells[own], machines.gradient[own], machines.beta[own],
        machines.low[own], machines.high[own], machines.owed[own], machines.has_bias,
        machines.largest_sets[m],
    )  # fmt: skip


@jit
def _advance(machines: Machines, some: Integers, rows: Rows, tolerance: float, rules: int) -> None:
    for m in some:
        dual = _dual(machines, m)
        flags = machines.chosen[machines.firsts[m] : machines.firsts[m + 1]]
        chosen, steps_left, converged, level, objective = advance(
            dual, rows, places(flags), tolerance, rules, machines.steps_left[m]
        )
        flags[:] = False
        for k in chosen:
            flags[k] = True
        machines.set_sizes[m], machines.stopped[m] = len(chosen), converged or steps_left <= 0
        machines.steps_left[m], machines.converged[m] = steps_left, converged
        machines.levels[m], machines.objectives[m] = level, objective
