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

    Returns the next set, the steps left, whether all `rules` hold, the bias and the objective.
    """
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
        limit = min(STEPS_A_SET * len(chosen), steps_left)
        steps = solve(dual, rows, chosen, bias, violation * PROGRESS_A_SET, limit)
        steps_left = steps_left - max(steps, len(chosen)) if steps else 0
    return chosen, steps_left, converged, bias, objective


@jit
def solve(
    dual: Dual, rows: Rows, chosen: Integers, bias: float, tolerance: float, limit: int
) -> int:
    size, gram = len(chosen), gather(dual, rows, chosen)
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
    propagate(dual, rows, chosen, beta)
    return steps


@jit
def survey(dual: Dual) -> tuple[float, float, float, float]:
    """The bias, the worst KKT violation, the relative feasibility gap and the dual objective.

    At the optimum, gᵢ ≤ bias wherever βᵢ can rise and gᵢ ≥ bias wherever it can fall.
    The gap is (primal − dual) / (primal + 1).
    """
    _, _, gradient, beta, low, high, has_bias, _ = dual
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
    _, _, gradient, beta, low, high, _, largest = dual
    supports = free = 0
    for k in range(len(beta)):
        supports += beta[k] != 0
        free += (low[k] < beta[k]) & (beta[k] < high[k])
    entering = min(8 + supports // 4, largest // 4, MOST_ENTERING)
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
    """The kernel among the chosen cells."""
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
            row = values[offsets[against, cells[chosen[i]]] :]
            for j in range(np.uint32(begin), np.uint32(end)):
                gram[i, j] = row[columns[j]]
        begin = end
    return gram


@jit
def propagate(dual: Dual, rows: Rows, chosen: Integers, improved: Floats) -> None:
    """Take the `improved` coefficients: g −= Σ Δβⱼ K(·, xⱼ)."""
    (values, offsets, starts), (classes, cells, gradient, beta) = rows, dual[:4]
    constant = 0.0 if dual.has_bias else 1.0
    for i in range(len(chosen)):
        change = improved[i] - beta[chosen[i]]
        if change == 0:
            continue
        beta[chosen[i]] = improved[i]
        begin = 0
        for against in classes:
            size = starts[against + 1] - starts[against]
            row, part = values[offsets[against, cells[chosen[i]]] :], gradient[begin:]
            for k in range(size):
                part[k] -= change * (row[k] + constant)
            begin += size
