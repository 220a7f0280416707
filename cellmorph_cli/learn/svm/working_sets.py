"""Decomposition: one two-class machine is improved through a series of small working sets.

The symbols are those of `solvers`.
"""

from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.jit import jit
from cellmorph_cli.learn.svm.solvers import ascent, smo

GAP_RULE, KKT_RULE = 1, 2
MOST_ENTERING = 256  # from either bound
STEPS_A_SET = 100  # for each cell in it
PROGRESS_A_SET = 0.1  # solving further is wasted while violators wait outside the working set
SETS_A_CALL = 20  # short calls let Ctrl-C through


class Dual(NamedTuple):
    """A machine's problem and solution. Its `cells` are whole `classes`, one after another."""

    classes: Integers
    cells: Integers
    gradient: Floats
    beta: Floats
    low: Floats
    high: Floats
    owed: Floats  # changes of β that the gradient does not show yet
    has_bias: bool  # SMO's does; gradient ascent folds it into the kernel
    largest_set: int


class Rows(NamedTuple):
    """The arrays of a `KernelCache`."""

    values: Floats
    offsets: Integers
    starts: Integers


@jit
def advance(
    dual: Dual, rows: Rows, chosen: Integers, tolerance: float, rules: int, steps_left: int
) -> tuple[Integers, int, bool, float, float]:
    """Solve working sets, from `chosen` if there is one, for as long as their rows are cached.

    If `chosen` was solved beforehand, it is only propagated.
    Returns the next set, the steps left, whether all `rules` hold, the bias and the objective.
    """
    if propagate(dual, rows, chosen):
        chosen = chosen[:0]
    for sets in range(SETS_A_CALL + 1):
        bias, violation, gap, objective = survey(dual)
        converged = (not rules & GAP_RULE or gap <= tolerance) and (
            not rules & KKT_RULE or violation <= tolerance
        )
        if converged or steps_left <= 0:
            break
        if sets or not len(chosen):
            chosen = choose(dual, bias)
        if sets == SETS_A_CALL or not cached(dual, rows, chosen):
            break
        steps_left = solve(dual, gather(dual, rows, chosen), chosen, bias, violation, steps_left)
        propagate(dual, rows, chosen)
    return chosen, steps_left, converged, bias, objective


@jit
def solve(
    dual: Dual, gram: Floats, chosen: Integers, bias: float, violation: float, steps_left: int
) -> int:
    """Improve the chosen coefficients, and return the steps left. The gradient is then `owed`."""
    size = len(chosen)
    tolerance, limit = violation * PROGRESS_A_SET, min(STEPS_A_SET * size, steps_left)
    gradient, beta = np.empty(size, np.float32), np.empty(size)
    low, high = np.empty(size), np.empty(size)
    for i, k in enumerate(chosen):
        # Less the bias, gradients near the optimum are near 0, where float32 is finest.
        gradient[i] = dual.gradient[k] - bias
        beta[i], low[i], high[i] = dual.beta[k], dual.low[k], dual.high[k]
    if dual.has_bias:
        steps = smo(gram, gradient, beta, low, high, tolerance, limit)
    else:
        steps = ascent(gram, gradient, beta, low, high, tolerance, limit)
    for i, k in enumerate(chosen):
        dual.owed[k], dual.beta[k] = beta[i] - dual.beta[k], beta[i]
    return steps_left - max(steps, size) if steps else 0


@jit
def survey(dual: Dual) -> tuple[float, float, float, float]:
    """The bias, the worst KKT violation, the relative feasibility gap and the dual objective.

    At the optimum, gᵢ ≤ bias wherever βᵢ can rise and gᵢ ≥ bias wherever it can fall.
    The gap is (primal − dual) / (primal + 1).
    """
    (gradient, beta, low, high), has_bias = dual[2:6], dual.has_bias
    rising, falling, free_sum, free = -np.inf, np.inf, 0.0, 0
    for k in range(len(beta)):
        if beta[k] < high[k]:
            rising = max(rising, gradient[k])
        if beta[k] > low[k]:
            falling = min(falling, gradient[k])
            if beta[k] < high[k]:
                free_sum += gradient[k]
                free += 1
    if has_bias:
        bias, violation = free_sum / free if free else (rising + falling) / 2, rising - falling
    else:
        bias, violation = 0.0, max(rising, -falling)
    gap = objective = 0.0
    for k in range(len(beta)):
        slack = gradient[k] - bias
        gap += ((high[k] if slack > 0 else low[k]) - beta[k]) * slack
        objective += (abs(beta[k]) + beta[k] * gradient[k]) / 2
    return bias, violation, gap / (abs(objective + gap) + 1), objective


@jit
def choose(dual: Dual, bias: float) -> Integers:
    """A working set: the worst violators at either bound, and the coefficients between bounds.

    Few violators are let in at first, for each costs a kernel row, and most stop violating once
    the first support vectors are found.
    """
    (gradient, beta, low, high), largest = dual[2:6], dual.largest_set
    supports = free = 0
    for k in range(len(beta)):
        supports += beta[k] != 0
        free += (low[k] < beta[k]) & (beta[k] < high[k])
    entering = min(8 + len(beta) // 512 + supports // 3, largest // 4, MOST_ENTERING)
    # Three rankings, each from first[r] and kept in order: at low, at high, between.
    first, room = (0, entering, 2 * entering), (entering, entering, largest - 2 * entering)
    held = np.zeros(3, np.int64)
    ranked, merits = np.empty(largest, np.int64), np.empty(largest)
    taken = np.zeros(len(beta), np.bool_)
    for k in range(len(beta)):
        slack = gradient[k] - bias
        r = 0 if beta[k] <= low[k] else 1 if beta[k] >= high[k] else 2
        if r == 2 and free <= room[2]:  # all of them fit, so they need no ranking
            taken[k] = True
            continue
        merit = slack if r == 0 else -slack if r == 1 else abs(slack)
        if merit < 0 or (held[r] == room[r] and merit <= merits[first[r] + room[r] - 1]):
            continue
        held[r] = min(held[r] + 1, room[r])
        place = first[r] + held[r] - 1
        while place > first[r] and merits[place - 1] < merit:
            ranked[place], merits[place] = ranked[place - 1], merits[place - 1]
            place -= 1
        ranked[place], merits[place] = k, merit
    for r in range(3):
        for place in range(first[r], first[r] + held[r]):
            taken[ranked[place]] = True
    return places(taken)


@jit
def places(flags: Flags) -> Integers:
    """`np.flatnonzero`, which takes Numba far longer to compile."""
    count = 0
    for flag in flags:
        count += flag
    found, count = np.empty(count, np.int64), 0
    for k in range(len(flags)):
        if flags[k]:
            found[count] = k
            count += 1
    return found


@jit
def cached(dual: Dual, rows: Rows, chosen: Integers) -> bool:
    missing = 0
    for against in dual.classes:
        for k in chosen:
            missing += rows.offsets[against, dual.cells[k]] < 0
    return not missing


@jit
def gather(dual: Dual, rows: Rows, chosen: Integers) -> Floats:
    """The kernel among the chosen cells, as far as their rows are cached."""
    (values, offsets, starts), classes, cells = rows, dual.classes, dual.cells
    size = len(chosen)
    gram, columns = np.empty((size, size), np.float32), np.empty(size, np.uint32)
    begin = 0
    for against in classes:
        end = begin
        while end < size and cells[chosen[end]] < starts[against + 1]:
            columns[end] = cells[chosen[end]] - starts[against]
            end += 1
        for i in range(size):
            offset = offsets[against, cells[chosen[i]]]
            if offset >= 0:
                row = values[offset:]
                for j in range(np.uint32(begin), np.uint32(end)):
                    gram[i, j] = row[columns[j]]
        begin = end
    return gram


@jit
def complete(gram: Floats, new: Integers, among_new: Floats) -> None:
    """Fill the `new` rows of a gathered kernel. By symmetry, the others hold most of them."""
    for first in range(0, len(gram), 16):  # a line of the processor's cache at a time
        for i in new:
            for j in range(first, min(first + 16, len(gram))):
                gram[i, j] = gram[j, i]
    for a in range(len(new)):
        for b in range(len(new)):
            gram[new[a], new[b]] = among_new[a, b]


@jit
def propagate(dual: Dual, rows: Rows, chosen: Integers) -> bool:
    """Pay what is owed: g −= Σ Δβⱼ K(·, xⱼ). Returns whether there was anything."""
    (values, offsets, starts), (classes, cells, gradient) = rows, dual[:3]
    # Four rows go in one pass over the gradient, so the list is padded with changes of 0.
    moved, changes, count = np.empty(len(chosen) + 3, np.int64), np.zeros(len(chosen) + 3), 0
    for k in chosen:
        if dual.owed[k] != 0:
            moved[count : count + 4], changes[count], dual.owed[k] = cells[k], dual.owed[k], 0
            count += 1
    begin = 0
    for against in classes:
        size, part, at = starts[against + 1] - starts[against], gradient[begin:], offsets[against]
        for i in range(0, count, 4):
            a, b = values[at[moved[i]] :], values[at[moved[i + 1]] :]
            c, d = values[at[moved[i + 2]] :], values[at[moved[i + 3]] :]
            p, q, r, s = changes[i], changes[i + 1], changes[i + 2], changes[i + 3]
            folded = 0.0 if dual.has_bias else p + q + r + s
            for k in range(size):
                part[k] -= p * a[k] + q * b[k] + r * c[k] + s * d[k] + folded
        begin += size
    return count > 0
