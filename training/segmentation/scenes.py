"""Training pictures with exact labels: traced cells, restained, bent and crowded by red cells."""

from typing import NamedTuple

import numpy as np
from contour import RESOLUTION, Traced
from scipy import ndimage

from cellmorph_cli.arrays import Flags, Floats
from cellmorph_cli.jit import jit

SIDE = 64
BLEND = np.maximum(1 - abs(np.linspace(0, 3, SIDE)[:, None] - np.arange(4)), 0)  # 4 knots to pixels
# A source's planes follow its three densities. Depths are signed distances from an edge, in µm.
DEPTH, NUCLEAR_DEPTH, SURROUNDINGS = 3, 4, 5  # surroundings: 1 red cell, −1 unknown
# A scene's planes, likewise.
RED, CYTOPLASM, NUCLEUS, CORE, UNKNOWN = range(3, 8)
WHOLE, WHITE_CELL, RED_CELL, CLUMPED, BARE_NUCLEUS = range(5)  # what to paint of a source


TOWARDS_MAGENTA = np.array([[-0.6, 0.3, 0], [0, 0.3, 0], [0, 0.25, -1]])


class Source(NamedTuple):
    levels: tuple[Floats, Floats]  # at RESOLUTION and at half the size
    centre: Floats  # x, y in µm
    radius: float  # µm
    red: Floats  # typical densities
    nuclear: Floats


class Stock(NamedTuple):
    cells: list[Source]
    platelets: list[Source]  # their surroundings serve as fields without a white cell
    red_cells: list[Source]


def depth(flags: Flags) -> Floats:
    if not flags.any():
        return np.full(flags.shape, -9.0)
    inside, outside = (ndimage.distance_transform_edt(side) for side in (flags, ~flags))
    return RESOLUTION * ndimage.gaussian_filter(np.where(flags, inside - 0.5, 0.5 - outside), 0.7)


def source(traced: Traced) -> Source:
    density, cell, nucleus, red_cells, unknown = traced
    planes = np.dstack([density, depth(cell), depth(nucleus), red_cells * 1.0 - unknown])
    planes = planes[: len(cell) // 2 * 2, : cell.shape[1] // 2 * 2].astype(np.float32)
    half = (planes[::2, ::2] + planes[1::2, ::2] + planes[::2, 1::2] + planes[1::2, 1::2]) / 4
    return Source(
        (planes, half),
        (np.argwhere(cell).mean(axis=0)[::-1] + 0.5) * RESOLUTION,
        np.sqrt(cell.sum() / np.pi) * RESOLUTION,
        np.maximum(np.median(density[red_cells if red_cells.any() else cell], axis=0), 0.04),
        np.median(density[nucleus], axis=0) if nucleus.any() else np.array([1.2, 1.8, 0.5]),
    )


def lone_red_cells(traced: Traced) -> list[Source]:
    found = []
    labels, _ = ndimage.label(traced.red_cells)
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        window = np.s_[rows.start - 4 : rows.stop + 4, columns.start - 4 : columns.stop + 4]
        own = labels[window] == number
        height, width = rows.stop - rows.start, columns.stop - columns.start
        whole = own.shape == (height + 8, width + 8)
        if whole and min(height, width) > 30 and max(height, width) < 46:
            none = np.zeros_like(own)
            if own.sum() > 0.72 * height * width:
                found.append(source(Traced(traced.density[window], own, none, own, none)))
    return found


@jit
def paint(
    scene: Floats, planes: Floats, pitch: float, centre: Floats, at: Floats, matrix: Floats,
    ripple: Floats, reach: float, what: int, stains: Floats, seam: float, fill: float,
) -> None:  # fmt: skip
    """Draw a source with its `centre` (µm) `at` a pixel; `matrix` takes pixels to source µm."""
    height, width, _ = planes.shape
    pixel = np.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]))
    core_depth = 0.3 * planes[int(centre[1] / pitch), int(centre[0] / pitch), DEPTH]
    value, new = np.zeros(6), np.zeros(8)
    for y in range(max(int(at[1] - reach), 0), min(int(at[1] + reach) + 1, SIDE)):
        for x in range(max(int(at[0] - reach), 0), min(int(at[0] + reach) + 1, SIDE)):
            dx, dy = x - at[0] + ripple[0, y], y - at[1] + ripple[1, x]
            u = (centre[0] + matrix[0, 0] * dx + matrix[0, 1] * dy) / pitch - 0.5
            v = (centre[1] + matrix[1, 0] * dx + matrix[1, 1] * dy) / pitch - 0.5
            if not (0 <= u < width - 1 and 0 <= v < height - 1):
                if what != WHOLE:  # which is mirrored beyond its edges
                    continue
                u = (width - 1.001) - abs(u % (2 * width - 2.002) - (width - 1.001))
                v = (height - 1.001) - abs(v % (2 * height - 2.002) - (height - 1.001))
            i, j = int(v), int(u)
            a, b = v - i, u - j
            if what != WHOLE and planes[i, j, DEPTH] < -pixel - 1:
                continue
            for c in range(6):
                upper = (1 - b) * planes[i, j, c] + b * planes[i, j + 1, c]
                lower = (1 - b) * planes[i + 1, j, c] + b * planes[i + 1, j + 1, c]
                value[c] = (1 - a) * upper + a * lower
            edge = value[NUCLEAR_DEPTH if what == BARE_NUCLEUS else DEPTH]
            opacity = 1.0 if what == WHOLE else min(max((edge + seam) / pixel + 0.5, 0), 1)
            if opacity == 0:
                continue
            cell = min(max(edge / pixel + 0.5, 0), 1)
            for c in range(8):
                new[c] = 0
            if what == RED_CELL:
                new[RED] = cell
                for c in range(3):  # `fill` takes away the central pallor
                    flat = stains[0, c, 0] * cell
                    new[c] = stains[2, c, c] * ((1 - fill) * value[c] + fill * flat)
            else:
                new[NUCLEUS] = min(max(value[NUCLEAR_DEPTH] / pixel + 0.5, 0), cell)
                new[CYTOPLASM] = cell - new[NUCLEUS]
                new[CORE] = min(max((edge - core_depth) / pixel + 0.5, 0), 1)
                own = 1.0
                if what == WHOLE:
                    new[RED] = min(max(value[SURROUNDINGS], 0), 1 - cell)
                    new[UNKNOWN] = max(-value[SURROUNDINGS], 0)
                    own = max(min(max(edge / 0.4 + 1.2, 0), 1), new[UNKNOWN])
                nuclear = min(max(value[NUCLEAR_DEPTH] / 0.8 + 0.5, 0), own)
                for c in range(3):
                    for k in range(3):
                        gain = nuclear * stains[0, c, k] + (own - nuclear) * stains[1, c, k]
                        new[c] += (gain + (1 - own) * stains[2, c, k]) * value[k]
            for c in range(8):
                scene[y, x, c] += opacity * (new[c] - scene[y, x, c])


class Painter:
    """One scene, with one laboratory's random stain."""

    def __init__(self, rng: np.random.Generator, resolution: float, lead: Source) -> None:
        self.rng, self.resolution = rng, resolution
        self.scene = np.zeros((SIDE, SIDE, 8), np.float32)
        self.clumps = self.between(0.9, 1.9) * self.factor(0.1, 3)  # thicker than single red cells
        self.strange = rng.random() < 0.75
        self.red, self.nuclear = lead.red * self.factor(0.2), lead.nuclear * self.factor(0.15)
        if self.strange:
            strength = self.between(0.5, 3.0)
            self.nuclear = strength * np.array([rng.uniform(0.2, 1), 1, rng.uniform(-0.15, 0.75)])
            hue = np.array([rng.uniform(0.15, 1.45), 1, rng.uniform(0.35, 1.35)])
            self.red = hue * min(self.between(0.15, 1.0), 0.65 * strength)
            if rng.random() < 0.06:  # stains that leave red cells as ghosts
                self.red = hue * self.between(0.03, 0.12)

    def between(self, low: float, high: float) -> float:
        return low * (high / low) ** self.rng.random()

    def factor(self, spread: float, size: int | None = None) -> Floats:
        return np.exp(self.rng.normal(0, spread, size))

    def stains(self, source: Source, what: int) -> Floats:
        """Matrices that take the source's densities to the scene's: nucleus, cytoplasm, red."""
        rng, stains = self.rng, np.zeros((3, 3, 3))
        stains[2] = np.diag(self.red / source.red)
        if what in (RED_CELL, CLUMPED):
            stains[2] *= (self.factor(0.1) if what == RED_CELL else self.clumps) * self.factor(0.04)
            stains[2] *= self.factor(0.03, 3)
            stains[0, :, 0] = source.red
            return stains
        # A gain, then some green density added to red and blue, which may thus turn negative.
        gain = self.nuclear[1] / source.nuclear[1]
        shift = self.nuclear / self.nuclear[1] - source.nuclear / source.nuclear[1]
        nuclear, cytoplasmic = np.eye(3), np.eye(3)
        nuclear[:, 1] += shift
        cytoplasmic[:, 1] += shift * rng.uniform(0.4, 1)
        stains[0] = gain * nuclear * (self.between(0.35, 0.9) if what == BARE_NUCLEUS else 1)
        stains[1] = gain ** rng.uniform(0.4, 1) * cytoplasmic
        if rng.random() < 0.6:
            tint = self.factor(0.25, 3) ** [1, 0.3, 1.3]
            stains[1] *= self.between(0.28, 1.5) * tint[:, None]
        if rng.random() < 0.25:  # eosin that tends to magenta, so that granules resemble chromatin
            stains[1] = (np.eye(3) + rng.uniform(0, 0.5) * TOWARDS_MAGENTA) @ stains[1]
        return stains

    def draw(self, source: Source, at: Floats, what: int, zoom: float = 1, bend: float = 0) -> None:
        rng, pixel = self.rng, self.resolution / zoom
        angle, stretch = rng.uniform(0, 2 * np.pi), self.factor(0.02 + 0.1 * bend)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix = pixel * turn * [[stretch * (2 * rng.integers(2) - 1)], [1 / stretch]]
        waves = np.arange(SIDE) * pixel * rng.uniform(0.3, 1.3, (2, 1)) + rng.uniform(0, 7, (2, 1))
        ripple = np.sin(waves) * rng.uniform(0, 0.8 * bend, (2, 1)) / pixel
        level = int(pixel > 0.42)
        reach = 2.0 * SIDE if what == WHOLE else 1.7 * source.radius / pixel + 2
        seam = rng.uniform(0, 0.35) if rng.random() < 0.4 else 0.0
        fill = min(max(rng.uniform(-0.8, 1.4), 0.0), 1.0)
        stains = self.stains(source, what)
        if what == CLUMPED:
            what, seam, fill = RED_CELL, -0.3, rng.uniform(0.7, 1)
        paint(
            self.scene, source.levels[level], RESOLUTION * (1 + level), source.centre, at, matrix,
            ripple, reach, what, stains, seam, fill,
        )  # fmt: skip

    def beside(self, at: Floats, distance: float, angle: float | None = None) -> Floats:
        angle = self.rng.uniform(0, 2 * np.pi) if angle is None else angle
        return at + distance / self.resolution * np.array([np.cos(angle), np.sin(angle)])

    def photograph(self) -> Floats:
        """Light relative to the background, through a random microscope and camera."""
        rng = self.rng
        mixing = np.eye(3) + rng.normal(0, 0.06 if self.strange else 0.02, (3, 3))
        light = np.exp(-np.maximum(self.scene[..., :3] @ mixing.astype(np.float32), -0.25))
        focus = rng.random()
        if focus < 0.45:
            sigma = rng.uniform(0.1, 0.45) / self.resolution
            light = ndimage.gaussian_filter(light, (sigma, sigma, 0), truncate=2.5)
        if 0.35 < focus < 0.7:  # sharpening, which rings cells with a bright halo
            sigma = rng.uniform(0.25, 0.7) / self.resolution
            soft = ndimage.gaussian_filter(light, (sigma, sigma, 0), truncate=2.5)
            light = light + rng.uniform(0.3, 1.5) * (light - soft)
        if rng.random() < 0.2:  # colour fringes
            channel, share = rng.choice([0, 2]), rng.uniform(0, 0.7)
            moved = np.roll(light[..., channel], (2 * rng.integers(2) - 1), rng.integers(2))
            light[..., channel] += share * (moved - light[..., channel])
        uneven = 3 if rng.random() < 0.15 else 1  # lighting, and errors of the white balance
        lamp = rng.normal(0, 0.015, (4, 4)) + rng.normal(0, 0.005, (3, 4, 4))
        lamp += rng.normal(-0.007, 0.015) + rng.normal(0, 0.008, (3, 1, 1))
        light *= 1 + uneven * (BLEND @ lamp @ BLEND.T).transpose(1, 2, 0)
        light += rng.uniform(0, 0.015) * rng.standard_normal(light.shape, np.float32)
        return np.clip(light, 0, 1.0 if rng.random() < 0.15 else 1.25)


def compose(stock: Stock, rng: np.random.Generator) -> tuple[Floats, Floats, float]:
    """Light, labels (red, cytoplasm, nucleus, core, unknown) and µm per pixel."""

    def pick(sources: list[Source]) -> Source:
        return sources[rng.integers(len(sources))]

    platelet = rng.random() < 0.07
    cell = pick(stock.platelets if platelet else stock.cells)
    pasted = rng.random() < 0.55
    # Cells shrink in the thick of a smear and spread in its tail; only red cells tell the scale.
    zoom = rng.uniform(0.62, 1.0 if platelet else 1.3) if pasted else 1.0
    radius = cell.radius * zoom
    if rng.random() < 0.62:  # a close-up
        resolution = max(2 * radius * rng.uniform(1.25, 2.0), rng.uniform(10, 14)) / SIDE
        at = SIDE / 2 + rng.normal(0, 2.5, 2)
    else:  # an overview
        resolution = 0.33 * 3.6 ** rng.random()
        at = SIDE / 2 + rng.normal(0, 14, 2)
    painter = Painter(rng, resolution, cell)

    def crowd(count: int, nearest: float, farthest: float) -> None:
        start = rng.uniform(0, 2 * np.pi)
        for step in rng.permutation(8)[:count]:
            red, angle = pick(stock.red_cells), start + step * np.pi / 4 + rng.normal(0, 0.12)
            place = painter.beside(at, radius + red.radius * rng.uniform(nearest, farthest), angle)
            painter.draw(red, place, RED_CELL, bend=0.5)

    if pasted:
        painter.draw(pick(stock.platelets), at, WHOLE)
        if rng.random() < 0.3:
            for _ in range(int(rng.uniform(0, 0.012) * (SIDE * resolution) ** 2)):
                painter.draw(pick(stock.red_cells), rng.uniform(0, SIDE, 2), RED_CELL, bend=0.4)
        for _ in range(rng.integers(1, 4 if resolution < 0.5 else 7) * (rng.random() < 0.3)):
            place: Floats = rng.uniform(0, SIDE, 2)
            heading = rng.uniform(0, 2 * np.pi)
            for _ in range(rng.integers(3, 8)):  # a rouleau or a clump
                place = painter.beside(place, rng.uniform(1.5, 4), heading + rng.normal(0, 1))
                painter.draw(pick(stock.red_cells), place, CLUMPED, bend=0.5)
        crowd(int(rng.integers(9)), 0.2, 1.05)
        bare = rng.random() < 0.06 and cell.radius > 4  # as a smudge cell is
        what = BARE_NUCLEUS if bare else WHITE_CELL
        painter.draw(cell, at, what, zoom * (1.3 if bare else 1), bend=1.6 * rng.random() + bare)
    else:
        painter.draw(cell, at, WHOLE, bend=0.5 * rng.random())
    if rng.random() < 0.35:
        crowd(int(rng.integers(1, 5)), 0.65, 1.05)
    for others, chance in ((stock.cells, 0.14), (stock.platelets, 0.25)):
        if rng.random() < chance:
            other = pick(others)
            size = zoom if others is stock.cells else rng.uniform(0.5, 1.0)
            distance = (radius + other.radius * size) * rng.uniform(0.92, 1.25)
            painter.draw(other, painter.beside(at, distance), WHITE_CELL, size, bend=0.5)
    return painter.photograph(), painter.scene[..., RED:], resolution
