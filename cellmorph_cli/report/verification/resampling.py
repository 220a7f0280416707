"""95% intervals that respect that the cells of one patient are not independent."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from cellmorph_cli.arrays import Array, Flags, Floats
from cellmorph_cli.report.counting.differential import binomial_limits

RESAMPLES = 2000
MOST_UNITS = 500  # more are dealt into this many pools, which are just as independent


class Estimate(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None

    def named(self, name: str) -> dict[str, float | None]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def widened(self, least: float, most: float) -> "Estimate":
        if self.low is None or self.high is None:
            return Estimate(self.value, least, most)
        return Estimate(self.value, min(self.low, least), max(self.high, most))


class Bootstrap(NamedTuple):
    """Whole units, such as patients, drawn with replacement (Field and Welsh 2007)."""

    units: Array  # of each observation, numbered from 0
    draws: Floats  # resamples × units: how often each is drawn. Row 0 is the sample itself

    @classmethod
    def of(cls, units: Sequence[str]) -> Self:
        """The same units always give the same draws, in whatever order they come."""
        numbers = {unit: n % MOST_UNITS for n, unit in enumerate(sorted(set(units)))}
        count = min(len(numbers), MOST_UNITS)
        draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES)
        return cls(np.array([numbers[unit] for unit in units]), np.vstack([np.ones(count), draws]))

    def totals(self, values: Array) -> Floats:
        """The sum of the observations' values, or rows of values, in each resample."""
        by_unit = np.zeros((self.draws.shape[1], *values.shape[1:]))
        np.add.at(by_unit, self.units, values.astype(float))
        return self.draws @ by_unit

    def ratios(self, hits: Flags, among: Flags) -> Floats:
        """The share of hits among some observations, in each resample; NaN if it has none."""
        with np.errstate(invalid="ignore"):
            return self.totals(hits & among) / self.totals(among)

    def estimate(self, values: Floats) -> Estimate:
        """From a statistic in each resample, by the expanded percentile interval.

        Plain percentiles are too narrow for few units, so the tails are those of a normal curve
        beyond √(n / (n − 1)) times Student's t (Hesterberg 2015). Resamples that are all alike
        give no interval, for they only show that the sample is small.
        """
        n, value, defined = self.draws.shape[1], float(values[0]), values[np.isfinite(values)]
        if not np.isfinite(value):
            return Estimate()
        if n < 2 or defined.min() == defined.max():
            return Estimate(value)
        tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.025))
        return Estimate(value, *np.quantile(defined, [tail, 1 - tail]).tolist())

    def share(self, hits: Flags, among: Flags | None = None) -> Estimate:
        """Never narrower than the exact binomial limits, or 3 of 3 would seem certain."""
        among = np.ones_like(hits) if among is None else among
        estimate = self.estimate(self.ratios(hits, among))
        if estimate.value is None:
            return estimate
        least, most = (v / 100 for v in binomial_limits(int(np.sum(hits & among)), among.sum()))
        return estimate.widened(least, most)

    def difference(self, after: Flags, before: Flags, among: Flags) -> Estimate:
        """Of two shares of the same observations.

        It is never narrower than if they were independent (Bonett and Price 2012), or a gain
        that a single patient shows, or a tie on a few cells, would seem certain.
        """
        estimate = self.estimate(self.ratios(after, among) - self.ratios(before, among))
        if estimate.value is None:
            return estimate
        n = among.sum() + 2
        gain, loss = ((np.sum(among & a & ~b) + 1) / n for a, b in permutations((after, before)))
        margin = ndtri(0.975) * np.sqrt((gain + loss - (gain - loss) ** 2) / n)
        limits = np.clip([gain - loss - margin, gain - loss + margin], -1, 1)
        return estimate.widened(*limits.tolist())
