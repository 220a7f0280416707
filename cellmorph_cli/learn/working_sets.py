"""The passes over all the cells of one two-class machine, between calls of a solver.

The symbols are those of `solvers`. A machine's `cells` are whole classes, one after another.
"""

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.jit import jit


@jit
def survey(
    gradient: Floats, beta: Floats, low: Floats, high: Floats, has_bias: bool
) -> tuple[float, float, float, float]:
    """The bias, the worst KKT violation, the relative feasibility gap and the dual objective.

    At the optimum, gᵢ ≤ bias wherever βᵢ can rise and gᵢ ≥ bias wherever it can fall.
    The gap is (primal − dual) / (primal + 1).
    """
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
    gap = dual = 0.0
    for k in range(len(beta)):
        slack = gradient[k] - bias
        gap += ((high[k] if slack > 0 else low[k]) - beta[k]) * slack
        dual += (abs(beta[k]) + beta[k] * gradient[k]) / 2
    return bias, violation, gap / (abs(dual + gap) + 1), dual


@jit
def choose(
    gradient: Floats, beta: Floats, low: Floats, high: Floats, bias: float, largest: int
) -> Integers:
    """A working set: the worst violators at either bound, and the coefficients between bounds.

    Few violators are let in at first, for each costs a kernel row, and most stop violating once
    the first support vectors are found.
    """
    supports = 0
    for k in range(len(beta)):
        supports += beta[k] != 0
    entering = min(8 + supports // 4, largest // 4)
    # Three rankings, each from first[r] and kept in order: at low, at high, between.
    first, room = (0, entering, 2 * entering), (entering, entering, largest - 2 * entering)
    held = np.zeros(3, np.int64)
    ranked, merits = np.empty(largest, np.int64), np.empty(largest)
    for k in range(len(beta)):
        slack = gradient[k] - bias
        r = 0 if beta[k] <= low[k] else 1 if beta[k] >= high[k] else 2
        merit = (slack, -slack, abs(slack))[r]
        if merit < 0 or (held[r] == room[r] and merit <= merits[first[r] + room[r] - 1]):
            continue
        held[r] = min(held[r] + 1, room[r])
        place = first[r] + held[r] - 1
        while place > first[r] and merits[place - 1] < merit:
            ranked[place], merits[place] = ranked[place - 1], merits[place - 1]
            place -= 1
        ranked[place], merits[place] = k, merit
    taken = np.zeros(len(beta), np.bool_)
    for r in range(3):
        for place in range(first[r], first[r] + held[r]):
            taken[ranked[place]] = True
    count = 0
    for k in range(len(beta)):
        if taken[k]:
            ranked[count] = k
            count += 1
    return ranked[:count]


@jit
def mark(wanted: Flags, classes: Integers, cells: Integers, chosen: Integers) -> None:
    """Ask the cache for the rows of the chosen cells."""
    for against in classes:
        for k in chosen:
            wanted[against, cells[k]] = True


@jit
def gather(
    values: Floats, offsets: Integers, starts: Integers,
    classes: Integers, cells: Integers, chosen: Integers,
) -> Floats:  # fmt: skip
    """The kernel among the chosen cells, from the cache's `values` and `offsets`."""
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
def propagate(
    values: Floats, offsets: Integers, starts: Integers,
    classes: Integers, cells: Integers, chosen: Integers,
    improved: Floats, beta: Floats, gradient: Floats, constant: float,
) -> None:  # fmt: skip
    """Take the `improved` coefficients: g −= Σ Δβⱼ (K(·, xⱼ) + constant)."""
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
