"""Sparse Bayesian linear models, by the sequential algorithm of Tipping and Faul (2003).

Targets are t = Φw + noise, and weight i has the prior N(0, γ_i), where γ = 1/α. The variances
maximise the evidence, which is −½ (log |C| + tᵀC⁻¹t) with C = B⁻¹ + Φ diag(γ) Φᵀ and B the
precision of the noise. Most come out as exactly 0. As a function of one variance the evidence is

    ℓ(γ) = ½ (q²γ / (1 + sγ) − log(1 + sγ)),   greatest at γ = max(q² − s, 0) / s²,

where s = φᵀC⁻¹φ and q = φᵀC⁻¹t are taken with that basis function φ left out of C.
"""

from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.jit import jit
from cellmorph_cli.learn.classifiers.logistic import posterior_mode

BIAS_VARIANCE = 1e4  # the constant basis function is always kept, under this broad prior
TOLERANCE = 1e-3  # of the log evidence
MOST_STEPS = 2000
SHORTLIST = 48
STEPS = 30  # under one approximation
MOST_ROUNDS = 40
SETTLED = 0.1  # a round that gains less log evidence than this is the last
NEGLIGIBLE = 1e-3  # a row whose probability is this near its target does not shape the shortlist


class SparseModel(NamedTuple):
    relevant: Integers  # columns of the design matrix
    weights: Floats
    bias: float
    variances: Floats


def regress(design: Floats, targets: Floats, noise: float) -> SparseModel:
    """Fit `targets`, whose noise has the standard deviation `noise`."""
    basis = with_constant(design)
    gram, projections = basis.T @ basis / noise**2, basis.T @ targets / noise**2
    variances = np.append(BIAS_VARIANCE, np.zeros(design.shape[1]))
    weights, _ = _maximise(gram, projections, variances, MOST_STEPS, 0.0)
    kept = np.flatnonzero(variances)[1:]
    return SparseModel(kept - 1, weights[kept], weights[0], variances[kept])


def classify(design: Floats, targets: Flags, counts: Floats, toll: float = 0.0) -> SparseModel:
    """Fit P(target is 1) = σ(Φw). Each row of the float32 `design` counts `counts` times.

    Laplace's approximation turns this into a regression with B = y(1 − y). Renewing it costs a
    pass over the whole design matrix, so each round takes many steps under one approximation,
    among the relevant columns and a shortlist of the most promising others. A column is
    relevant only if it adds more than `toll` to the log evidence.
    """
    relevant, variances, gain = np.empty(0, int), np.array([BIAS_VARIANCE]), np.inf
    weights: Floats = np.zeros(1)
    for number in range(MOST_ROUNDS + 1):
        basis = with_constant(design[:, relevant])
        weights, chances = posterior_mode(basis, targets, counts, variances, weights, TOLERANCE**2)
        if gain < SETTLED or number == MOST_ROUNDS:
            break
        precisions, residuals = counts * chances * (1 - chances), counts * (targets - chances)
        rows = np.flatnonzero(abs(residuals) > NEGLIGIBLE * min(abs(residuals).max(), 1))
        promise = _promise(design[rows], basis[rows], precisions[rows], residuals[rows], variances)
        promise[relevant] = 0
        best = np.argsort(-promise, kind="stable")[:SHORTLIST]
        columns = np.append(relevant, best[promise[best] > 1])
        pull = precisions * (basis @ weights) + residuals  # B t̂, for the working targets t̂
        basis = with_constant(design[:, columns])
        rooted = basis * np.sqrt(precisions)[:, None]
        variances = np.append(variances, np.zeros(len(columns) - len(relevant)))
        weights, gain = _maximise(rooted.T @ rooted, pull @ basis, variances, STEPS, toll)
        kept = np.flatnonzero(variances)
        relevant, variances, weights = columns[kept[1:] - 1], variances[kept], weights[kept]
    return SparseModel(relevant, weights[1:], weights[0], variances[1:])


def with_constant(columns: Floats) -> Floats:
    basis = np.ones((len(columns), 1 + columns.shape[1]))
    basis[:, 1:] = columns
    return basis


def _promise(
    design: Floats, basis: Floats, precisions: Floats, residuals: Floats, variances: Floats
) -> Floats:
    """q²/s of each column, which exceeds 1 where adding it raises the evidence. Spoils `design`."""
    root = np.sqrt(precisions)[:, None]
    rooted = basis * root
    factor = np.linalg.cholesky(rooted.T @ rooted + np.diag(1 / variances))
    # The bias absorbs a column's mean, and without it float32 keeps the digits that matter.
    design -= (precisions / (precisions.sum() + 1e-300)).astype(np.float32) @ design
    quality = residuals.astype(np.float32) @ design
    design *= root.astype(np.float32)
    explained = (np.linalg.inv(factor) @ rooted.T).astype(np.float32) @ design
    length = np.einsum("ij,ij->j", design, design)
    sparsity = length - np.einsum("ij,ij->j", explained, explained)
    return quality**2 / np.maximum(sparsity, 1e-6 * length + 1e-30)


def _maximise(
    gram: Floats, projections: Floats, variances: Floats, steps: int, toll: float
) -> tuple[Floats, float]:
    """Improve `variances` in place, given ΦᵀBΦ and ΦᵀBt. Returns the weights and the gain."""

    def posterior(right: Floats) -> tuple[Integers, Floats]:
        used = np.flatnonzero(variances)
        precision = gram[np.ix_(used, used)] + np.diag(1 / variances[used])
        return used, np.linalg.solve(precision, right[used])

    used, solved = posterior(gram)
    sparsity, quality = gram - gram[:, used] @ solved, projections - projections[used] @ solved
    gain = _ascend(sparsity, quality, variances, 1e-9 * gram.diagonal(), steps, toll)
    weights = np.zeros(len(variances))
    used, weights[used] = posterior(projections)
    return weights, gain


@jit
def _ascend(
    sparsity: Floats, quality: Floats, variances: Floats, floor: Floats, steps: int, toll: float
) -> float:
    """Set the variance that gains most, again and again, keeping ΦᵀC⁻¹Φ and ΦᵀC⁻¹t up to date.

    Adding, re-estimating and deleting are all C += δφφᵀ, so one rank-one update serves them.
    A column whose s is below its `floor` is a combination of the others, within rounding.
    """
    total, column = 0.0, np.empty(len(quality))
    for _ in range(steps):
        best, best_gain, best_variance = 0, TOLERANCE, 0.0
        for i in range(1, len(quality)):
            share = 1 - variances[i] * sparsity[i, i]
            s, q = sparsity[i, i] / share, quality[i] / share
            if share <= 0 or s <= floor[i]:
                continue
            old, new = variances[i], max(q * q - s, 0.0) / (s * s)
            gain = _evidence(new, s, q, toll)
            if gain <= 0:
                new = gain = 0.0
            gain -= _evidence(old, s, q, toll)
            if new == 0 < old:
                gain = max(gain, 2 * TOLERANCE)  # a column that ought to go does, however slight
            if gain > best_gain:
                best, best_gain, best_variance = i, gain, new
        if best == 0:
            break
        change = best_variance - variances[best]
        rate, along = change / (1 + change * sparsity[best, best]), quality[best]
        for i in range(len(quality)):
            column[i] = sparsity[best, i]
        for i in range(len(quality)):
            scaled = rate * column[i]
            quality[i] -= scaled * along
            for j in range(len(quality)):
                sparsity[i, j] -= scaled * column[j]
        variances[best] = best_variance
        total += best_gain
    return total


@jit
def _evidence(variance: float, s: float, q: float, toll: float) -> float:
    """ℓ(γ), less the toll that a column in use pays."""
    if variance == 0:
        return 0.0
    return (q * q * variance / (1 + s * variance) - np.log1p(s * variance)) / 2 - toll
