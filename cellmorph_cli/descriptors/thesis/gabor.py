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
from cellmorph_cli.descriptors.thesis.fourier import plan
from cellmorph_cli.jit import jit

SIZE_STEP = 32  # images are padded to a multiple, so that few banks and plans are needed
LEAST_PADDING = 12  # if any; the padding's own seam must lie some way from the image
FAINTEST = 0.01  # a filter is cut off where its gain falls below this
GRIDS = (32, 64, 128)  # samples a side
WIDEST_SPACING = 1.45  # of samples, in the filter's wavelengths, unless the largest grid is too few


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
    runs: Array  # start in the centred spectrum, start in the grids, length
    gains: Floats  # of all the runs, end to end, once for the real part and once for the imaginary


def responses(grey: Bytes, design: Design) -> Iterator[tuple[Array, Floats, Floats]]:
    """For each scale: a grid of samples an orientation, and the weights of its rows and columns.

    The image wraps around at its edges, as in the thesis. The next scale overwrites the samples.
    """
    height, width = grey.shape
    shape = _padded(height), _padded(width)
    forward = plan("forward", shape)
    _wrap(grey, forward.input_array)
    forward.execute()
    spectrum = _centred(forward.output_array).reshape(-1).view(np.float32)
    for grid, runs, gains in _banks(shape, design):
        inverse = plan("inverse", (design.orientations, *grid))
        _fold(spectrum, runs, gains, inverse.input_array.reshape(-1).view(np.float32))
        inverse.execute()
        rows, columns = _weights(height, shape[0], grid[0]), _weights(width, shape[1], grid[1])
        yield inverse.output_array, rows, columns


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
    # No gain is left at twice the centre frequency. Frequencies count from the middle.
    reach = min(2 * design.centre(scale), 0.5)
    ys, xs = (np.arange(-int(reach * side), int(reach * side)) for side in shape)
    log_gains = np.array(
        [
            design.log_gain(scale, orientation, xs / width, ys[:, None] / height)
            for orientation in range(design.orientations)
        ]
    )
    log_gains[:, ys == 0, xs == 0] = -np.inf  # so that brightness has no effect
    passed = log_gains > np.log(FAINTEST)
    orientation, row, column = np.nonzero(passed)
    y, x = ys[row], xs[column]
    source = (y + height // 2) * width + x + width // 2
    target = (orientation * down + y % down) * across + x % across
    starts = np.flatnonzero((np.diff(source, prepend=-2) != 1) | (np.diff(target, prepend=-2) != 1))
    runs = np.stack([source[starts], target[starts], np.diff(starts, append=len(source))], axis=1)
    gains = np.exp(log_gains[passed]) / np.float32(height * width)
    return Bank((down, across), (2 * runs).astype(np.uint32), gains.repeat(2))


@jit
def _wrap(grey: Bytes, out: Floats) -> None:
    """Half the padding continues the image past its end, and half leads up to its start."""
    height, width = grey.shape
    rows, columns = out.shape
    for y in range(rows):
        row, line = grey[(y if 2 * y < height + rows else y - rows) % height], out[y]
        for x in range(width):
            line[x] = row[x]
        for x in range(width, columns):
            line[x] = row[(x if 2 * x < width + columns else x - columns) % width]


@jit
def _centred(half: Array) -> Array:
    """The whole spectrum of a real image, with frequency 0 in the middle: F(−k) = F(k)*."""
    height, middle = half.shape[0], half.shape[1] - 1
    whole = np.empty((height, 2 * middle), np.complex64)
    for y in range(height):
        own, opposite = half[(y + height // 2) % height], half[(height // 2 - y) % height]
        left, right = whole[y, :middle], whole[y, middle:]
        for x in range(middle):
            right[x] = own[x]
        for x in range(middle):
            left[x] = opposite[np.uint64(middle - x)].conjugate()
    return whole


@jit
def _fold(spectrum: Floats, runs: Array, gains: Floats, grids: Floats) -> None:
    grids[:] = 0
    first = np.uint64(0)
    for run in range(len(runs)):
        source, target, length = runs[run, 0], runs[run, 1], np.uint64(runs[run, 2])
        for k in range(length):
            grids[target + k] += gains[first + k] * spectrum[source + k]
        first += length
