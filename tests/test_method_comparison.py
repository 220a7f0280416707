"""Passing-Bablok regression against R's package mcr 1.3.3.1, on made-up differentials.

Its figures are from `mcreg(x, y, method.reg="PaBa", method.ci="analytical",
slope.measure="tangent")`: the slope and its limits, then the intercept and its limits.
"""

import numpy as np
import pytest

from cellmorph_cli.report.verification.method_comparison import passing_bablok

PERCENTAGES = (
    "51.8 7.1 42.9 17.4 20.4 40.5 23 28.3 3.5 36.9 24.1 19.4 48.9 15 28.4 7.9 21.4 12.8",
    "41.4 8.2 50.6 18.2 16.8 33.9 23.8 30.9 1.6 40.6 27.8 18.4 45.3 13 24 9.2 26.5 7.1",
    [1.056603774, 0.824016563, 1.270588235, -1.3, -5.741176471, 2.552173913],
)
# With equal points, upright pairs, and slopes of −1 and below, as a rare class gives them.
TIES = (
    "5 0 3 4 5 12 2 6 10 3 1 1 8 2 4 0 5",
    "6 1 4 4 7 7 2 5 2 1 0 0 2 8 1 0 6",
    [1, 1 / 3, 5 / 3, 0, -7 / 3, 4 / 3],
)


def fitted(x, y):
    return passing_bablok(np.array(x.split(), float), np.array(y.split(), float))


@pytest.mark.parametrize(("x", "y", "expected"), [PERCENTAGES, TIES], ids=["percentages", "ties"])
def test_the_line_and_its_limits_are_those_of_mcr(x, y, expected):
    slope, intercept = fitted(x, y)
    assert [*slope, *intercept] == pytest.approx(expected)


def test_limits_are_a_little_wider_where_mcr_takes_the_mean_of_two_slopes():
    """The paper rounds to whole ranks."""
    slope, intercept = fitted(
        "12 43 23 23 48 51 19 28 4 36 58 60 36 21 39 25 8 34 47 51 59 27 13 5",
        "14 31 25 20 28 44 15 30 5 28 29 51 27 17 25 23 8 25 47 37 47 20 15 3",
    )
    assert (slope.value, intercept.value) == pytest.approx((0.716517857, 2.169642857))
    assert 0 < 0.615384615 - slope.low < 0.005
    assert 0 < slope.high - 0.872727273 < 0.005
