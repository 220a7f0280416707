"""A window of an image as the pixel classifier sees it, and the cells in it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.balance import background, without_surround
from cellmorph_cli.imaging.peaks import watershed
from cellmorph_cli.imaging.window import Window, sample
from cellmorph_cli.segmentation.network import Evidence, classify

SUREST_CORE, SHALLOWEST_VALLEY = 6.0, 2.5  # log odds
LEAST_STAIN = 0.03  # share of green light absorbed, below which a pixel is glass
COARSEST = 2.0  # µm per pixel


@dataclass(frozen=True, eq=False)
class View:
    window: Window
    step: float  # stored pixels from one sample to the next
    rgb: Floats
    white: Floats
    evidence: Evidence

    def cells(self) -> Integers:
        """A number from 1 for each cell. Touching cells part at the valley between their cores."""
        # Upsampling leaves a chequer pattern in the odds, and large ones vary without meaning.
        cores = np.minimum(ndimage.gaussian_filter(self.evidence.core, 0.9), SUREST_CORE)
        return watershed(cores, self.evidence.cell > 0, SHALLOWEST_VALLEY)

    def cell_at(self, x: float, y: float, spread: float) -> Flags | None:
        """The cell that best covers a point, by Σ 1 / (1 + (distance / spread)²)² / ∛area.

        The divisor lets a small cell at the point win over a large one beside it.
        """
        labels = self.cells()
        across, down = self.places()
        nearness = 1 / np.square(1 + ((across - x) / spread) ** 2 + ((down - y) / spread) ** 2)
        stained = self.rgb[..., 1] < (1 - LEAST_STAIN) * self.white[1] - 1
        cover = np.bincount(labels.ravel(), (nearness * stained).ravel())[1:]
        scores = cover / np.cbrt(np.bincount(labels.ravel())[1:] + 1)
        return labels == 1 + scores.argmax() if scores.any() else None

    def places(self) -> tuple[Floats, Floats]:
        """The x of the samples as a row, and their y as a column, in stored pixels."""
        rows, columns, _ = self.rgb.shape
        x = self.window.left + (np.arange(columns) + 0.5) * self.window.width / columns
        y = self.window.top + (np.arange(rows) + 0.5) * self.window.height / rows
        return x, y[:, None]

    def extent(self, cell: Flags) -> Window:
        rows, columns = np.flatnonzero(cell.any(axis=1)), np.flatnonzero(cell.any(axis=0))
        return self.window.part(
            slice(int(rows[0]), int(rows[-1]) + 1),
            slice(int(columns[0]), int(columns[-1]) + 1),
            cell.shape,
        )

    def resolution(self) -> float | None:
        """µm per stored pixel, with red cells as the ruler; failing those, other cells."""
        weights = (self.evidence.red > 0) + np.float32(0.1) * (self.evidence.cell > 0)
        total = weights.sum()
        if total < 1:
            return None
        mean = np.vdot(weights, self.evidence.log_resolution) / total
        return float(np.exp(np.clip(mean, -3, 1))) / self.step

    def density(self, region: Flags) -> Floats:
        """The median optical density of a region that is not empty, in red, green and blue."""
        return -np.log(np.maximum(np.median(self.rgb[region], axis=0), 1) / self.white)


def check_resolution(stated: float | None) -> None:
    if stated and stated > COARSEST:
        raise CellmorphError(
            f"at {stated:g} µm per pixel a cell is too small to see; "
            "give the resolution in µm per pixel, not pixels per µm"
        )


def look(image: Image.Image, window: Window, step: float, white: Floats | None = None) -> View:
    """Classify the part of the window that lies in the image, sampled `step` pixels apart."""
    window = window.within(Window.whole(image))
    rgb = sample(image, window, step)
    white = background(rgb) if white is None else white
    rgb = without_surround(rgb, white)
    return View(window, step, rgb, white, classify(rgb, white))
