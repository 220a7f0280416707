"""The Gabor filter bank of Manjunath and Ma (1996), applied in the frequency domain.

Each filter passes a small part of the spectrum. Folding that part onto a small grid, as aliasing
would, and transforming the grid back gives exact samples of the response at evenly spaced points,
for a fraction of the work of a full inverse transform.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Array, Bytes, Floats
from cellmorph_cli.descriptors.thesis.fourier import forward_rows, inverse_passes
from cellmorph_cli.jit import jit

SIZE_STEP = 32  # images are padded to a multiple, so that few banks and plans are needed
LEAST_PADDING = 12  # if any; the padding's own seam must lie some way from the image
FAINTEST = 0.01  # a filter is cut off where its gain falls below this
GRIDS = (32, 64, 128)  # samples a side
WIDEST_SPACING = 1.45  # of samples, in the filter's wavelengths, unless the largest grid is too few
IMAGINARY_SIGN = np.complex64(complex(0, -0.0)).view(np.uint64)  # flipping this bit conjugates


class Design(NamedTuple):
    """Neighbouring filters meet at half their peak gain. Frequencies are in cycles per pixel."""

    scales: int = 5
    orientations: int = 6
    low: float = 0.05
    high: float = 0.4

    def centre(self, scale: int) -> float:
        return self.high * (self.low / self.high) ** (scale / (self.scales - 1))

    def log_gain(self, scale: int, orientation: int, u: Floats, v: Floats) -> Floats:
        """−½ ((u′ − high)² / σᵤ² + v′² / σᵥ²), with (u′, v′) = aᵐ (u, v) turned by nπ/K."""
        a, ln4, high = self.high / self.centre(1), np.log(4), self.high
        sigma_u = (a - 1) * high / ((a + 1) * np.sqrt(ln4))
        sigma_v = np.tan(np.pi / (2 * self.orientations)) * (high - ln4 * sigma_u**2 / high)
        sigma_v /= np.sqrt(ln4 - (ln4 * sigma_u / high) ** 2)
        angle = orientation * np.pi / self.orientations
        cos, sin = a**scale * np.cos(angle), a**scale * np.sin(angle)
        along = np.add((u * cos - high) / sigma_u, v * sin / sigma_u, dtype=np.float32)
        across = np.subtract(v * cos / sigma_v, u * sin / sigma_v, dtype=np.float32)
        return -(along * along + across * across) / 2


class Bank(NamedTuple):
    """The filters of one scale, as runs of neighbouring frequencies."""

    grid: tuple[int, int]
    runs: Array  # start in the spectrum, start in the grids, length
    gains: Floats  # of all the runs, end to end, once for the real part and once for the imaginary


def responses(grey: Bytes, design: Design) -> Iterator[tuple[Array, Floats, Floats]]:
    """For each scale: a grid of samples an orientation, by x and then y, and their weights.

    The image wraps around at its edges, as in the thesis. The next scale overwrites the samples.
    """
    height, width = grey.shape
    shape = _padded(height), _padded(width)
    spectrum = _spectrum(grey, *shape).reshape(-1).view(np.float32)
    for grid, runs, gains in _banks(shape, design):
        first, second = inverse_passes(design.orientations, *grid)
        _fold(spectrum, runs, gains, first.input_array)
        first.execute()
        second.execute()
        columns, rows = _weights(width, shape[1], grid[0]), _weights(height, shape[0], grid[1])
        yield first.input_array, columns, rows


def _spectrum(grey: Bytes, height: int, width: int) -> Array:
    """Of the image padded to this size, with u as the first axis.

    FFTW is quickest on rows of complex numbers, so two rows of pixels go through it as one.
    """
    across, down = forward_rows(height // 2, width), forward_rows(width // 2 + 1, height)
    _wrap(grey, across.input_array)
    across.execute()
    _part_rows(across.output_array, down.input_array)
    down.execute()
    return _whole(down.output_array)


def _padded(side: int) -> int:
    return side if side % SIZE_STEP == 0 else -(-(side + LEAST_PADDING) // SIZE_STEP) * SIZE_STEP


@lru_cache(maxsize=4096)
def _weights(side: int, padded: int, samples: int) -> Floats:
    """The share of the image, without its padding, that lies nearest to each sample."""
    borders = (np.arange(samples + 2) - 0.5) * padded / samples
    shares = np.diff(borders.clip(-0.5, side - 0.5)) / side
    shares[0] += shares[-1]  # past the last sample comes the first again
    return (shares[:-1] / shares[:-1].sum()).astype(np.float32)


@lru_cache(maxsize=64)
def _banks(shape: tuple[int, int], design: Design) -> list[Bank]:
    return [_bank(shape, design, scale) for scale in range(design.scales)]


def _bank(shape: tuple[int, int], design: Design, scale: int) -> Bank:
    height, width = shape
    down, across = (
        next((g for g in GRIDS if side * design.centre(scale) <= g * WIDEST_SPACING), GRIDS[-1])
        for side in shape
    )
    # No gain is left at twice the centre frequency.
    reach = min(2 * design.centre(scale), 0.5)
    ys, xs = (np.arange(-int(reach * side), int(reach * side)) for side in shape)
    log_gains = np.array(
        [
            design.log_gain(scale, orientation, xs[:, None] / width, ys / height)
            for orientation in range(design.orientations)
        ]
    )
    log_gains[:, xs == 0, ys == 0] = -np.inf  # so that brightness has no effect
    passed = log_gains > np.log(FAINTEST)
    orientation, column, row = np.nonzero(passed)
    x, y = xs[column], ys[row]
    source = x % width * height + y % height
    target = (orientation * across + x % across) * down + y % down
    starts = np.flatnonzero((np.diff(source, prepend=-2) != 1) | (np.diff(target, prepend=-2) != 1))
    runs = np.stack([source[starts], target[starts], np.diff(starts, append=len(source))], axis=1)
    gains = np.exp(log_gains[passed]) / np.float32(2 * height * width)
    return Bank((across, down), (2 * runs).astype(np.uint32), gains.repeat(2))


@jit
def _wrap(grey: Bytes, pairs: Array) -> None:
    """The padded image, with even rows as real parts and odd rows as imaginary ones."""
    height, width = grey.shape
    rows, columns = 2 * len(pairs), pairs.shape[1]
    margin = np.empty(columns - width, np.uint64)
    for x in range(width, columns):
        margin[x - width] = _wrapped(x, width, columns)
    for y in range(len(pairs)):
        even, odd = grey[_wrapped(2 * y, height, rows)], grey[_wrapped(2 * y + 1, height, rows)]
        line = pairs[y].view(np.float32)
        for x in range(width):
            line[2 * x], line[2 * x + 1] = even[x], odd[x]
        line = line[2 * width :]
        for x in range(len(margin)):
            line[2 * x], line[2 * x + 1] = even[margin[x]], odd[margin[x]]


@jit
def _wrapped(place: int, side: int, padded: int) -> int:
    """Half the padding continues the image past its end, and half leads up to its start."""
    return (place if 2 * place < side + padded else place - padded) % side


@jit
def _part_rows(pairs: Array, columns: Array) -> None:
    """From the spectra Z of rows a + ib to those of a and b, as columns, for u ≥ 0.

    2A(u) = Z(u) + Z(−u)* and 2B(u) = −i (Z(u) − Z(−u)*).
    """
    for u in range(len(columns)):
        own, opposite, line = pairs[:, u], pairs[:, -u], columns[u].view(np.float32)
        for y in range(len(pairs)):
            z, w = own[y], opposite[y]
            line[4 * y], line[4 * y + 1] = z.real + w.real, z.imag - w.imag
            line[4 * y + 2], line[4 * y + 3] = z.imag + w.imag, w.real - z.real


@jit
def _whole(half: Array) -> Array:
    """The spectrum of a real image from its rows up to the middle: F(−k) = F(k)*."""
    middle, length = len(half) - 1, np.uint64(half.shape[1])
    words, whole = half.view(np.uint64), np.empty((2 * middle, half.shape[1]), np.uint64)
    for u in range(middle + 1):
        own, line = words[u], whole[u]
        for v in range(length):
            line[v] = own[v]
        if 0 < u < middle:
            opposite = whole[-u]
            opposite[0] = own[0] ^ IMAGINARY_SIGN
            for v in range(np.uint64(1), length):
                opposite[v] = own[length - v] ^ IMAGINARY_SIGN
    return whole.view(np.complex64)


@jit
def _fold(spectrum: Floats, runs: Array, gains: Floats, out: Array) -> None:
    grids = out.reshape(-1).view(np.float32)
    grids[:] = 0
    first = np.uint64(0)
    for run in range(len(runs)):
        source, target, length = runs[run, 0], runs[run, 1], np.uint64(runs[run, 2])
        for k in range(length):
            grids[target + k] += gains[first + k] * spectrum[source + k]
        first += length
