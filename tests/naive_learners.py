"""Slow, obvious twins of the sparse Bayesian fit and of feature selection."""

from collections import Counter

import numpy as np
from scipy.special import expit

from cellmorph_cli.learn.classifiers.sparse_bayes import BIAS_VARIANCE
from cellmorph_cli.learn.wrappers.selection import RIDGE


def re_estimate(design, targets, noise=None):
    """The paper's loop: start with every column, set α = (1 − αΣ) / m², prune where α is huge.

    Without `noise` the targets are classes. Returns each variance 1/α and weight, bias first.
    """
    basis = np.column_stack([np.ones(len(design)), design])
    alphas, weights = np.ones(basis.shape[1]), np.zeros(basis.shape[1])
    alphas[0] = 1 / BIAS_VARIANCE
    for _ in range(5000):
        kept = np.flatnonzero(alphas < np.inf)
        mean, covariance = posterior(basis[:, kept], targets, alphas[kept], noise, weights[kept])
        weights[:], weights[kept] = 0, mean
        old = alphas[kept[1:]]
        new = (1 - old * covariance.diagonal()[1:]) / mean[1:] ** 2
        alphas[kept[1:]] = np.where((new > 0) & (new < 1e7), new, np.inf)
        if abs(np.log(alphas[kept[1:]] / old)).max(initial=0) < 1e-4:
            break
    return 1 / alphas, weights


def posterior(basis, targets, alphas, noise, mean):
    if noise:
        covariance = np.linalg.inv(np.diag(alphas) + basis.T @ basis / noise**2)
        return covariance @ basis.T @ targets / noise**2, covariance
    for _ in range(100):
        y = expit(basis @ mean)
        covariance = np.linalg.inv(np.diag(alphas) + basis.T * (y * (1 - y)) @ basis)
        step = covariance @ (basis.T @ (targets - y) - alphas * mean)
        mean = mean + step
        if abs(step).max() < 1e-6:
            break
    return mean, covariance


def log_evidence(columns, variances, targets, noise):
    """−½ (log |C| + tᵀC⁻¹t)."""
    c = noise**2 * np.eye(len(targets)) + BIAS_VARIANCE + columns * variances @ columns.T
    return -(np.linalg.slogdet(c)[1] + targets @ np.linalg.solve(c, targets)) / 2


def information(values, labels):
    n, joint = len(labels), Counter(zip(values, labels, strict=True))
    of_value, of_label = Counter(values), Counter(labels)
    return sum(k / n * np.log(k * n / of_value[v] / of_label[c]) for (v, c), k in joint.items())


def eliminate(x, labels, count):
    """Refit without each column in turn, and drop the one whose loss rises least."""
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    targets = np.equal.outer(labels, np.unique(labels)).astype(float)

    def loss(columns):
        part, n = z[:, columns], len(z)
        w = np.linalg.solve(part.T @ part / n + RIDGE * np.eye(len(columns)), part.T @ targets / n)
        return ((part @ w - targets) ** 2).sum() / n + RIDGE * (w**2).sum()

    left = list(range(x.shape[1]))
    while len(left) > count:
        left = min(([c for c in left if c != drop] for drop in left), key=loss)
    return left
