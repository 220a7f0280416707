"""The sizes that `cellmorph measure` gives, against drawn masks: python benchmarks/measurements.py.

The masks' images state no resolution, so a mask is measured at the one that cellmorph estimates.
This tests the outlines and the way from them to the table, and not that estimate.
"""

import csv
from pathlib import Path

import numpy as np
from harness import DATA, row, run

from cellmorph_cli.cells.images import read_image
from cellmorph_cli.segmentation.leukocyte import segment


def drawn_sizes(image: str, mask: Path) -> dict[str, float]:
    resolution = segment(read_image(image), None, None).resolution
    levels = np.rint(np.asarray(read_image(str(mask)).convert("L")) / 127.5)
    cell, nucleus = (np.count_nonzero(levels >= level) * resolution**2 for level in (1, 2))
    return {
        "cell_area_um2": cell,
        "cell_diameter_um": 2 * np.sqrt(cell / np.pi),
        "nucleus_area_um2": nucleus,
        "nucleus_diameter_um": 2 * np.sqrt(nucleus / np.pi),
        "cytoplasm_area_um2": cell - nucleus,
        "nucleus_to_cell_ratio": nucleus / cell,
    }


def main() -> None:
    row("Set", "Cells", "Column", "Median error", "5th to 95th percentile")
    for name in ("cellavision", "tecom"):
        folder = DATA / "masks" / name
        masks = {path.stem: path for path in (folder / "truth").iterdir()}
        printed = run("cellmorph", "measure", folder / "images", "--labels", "-q", "-j", 1).output
        cells = list(csv.DictReader(printed.splitlines()))
        drawn = [drawn_sizes(cell["image"], masks[Path(cell["image"]).stem]) for cell in cells]
        for column in drawn[0]:
            pairs = zip(cells, drawn, strict=True)
            errors = [float(cell[column]) / sizes[column] - 1 for cell, sizes in pairs]
            low, median, high = np.quantile(errors, [0.05, 0.5, 0.95])
            row(name, len(cells), column, f"{median:+.1%}", f"{low:+.1%} to {high:+.1%}")


if __name__ == "__main__":
    main()
