"""Masks and detection on real images: python benchmarks/segmentation.py [PART]..."""

import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import click
import numpy as np
from harness import DATA, hardware, milliseconds, run
from PIL import Image

from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.images import read_image
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.window import Window
from cellmorph_cli.segmentation.agreement import compare, mean_agreement
from cellmorph_cli.segmentation.fields import find_boxes
from cellmorph_cli.segmentation.leukocyte import cut
from cellmorph_cli.segmentation.methods import METHODS
from cellmorph_cli.tables import look_up

FIELDS = DATA / "bccd/JPEGImages"
FIELD = Window(0, 0, 640, 480)
LEAST_OVERLAP = 0.5
PORTRAITS = ("pbc/train/*", "pbc/test/*", "munich/*", "raabin/*", "masks/*/images", "mednist/*")


def images_in(folders: str) -> list[str]:
    return [str(path) for path in sorted(DATA.glob(f"{folders}/*"))]


def masks() -> None:
    print("| Method | Set | Nucleus | Cytoplasm | Whole cell | ms a cell |")
    for method in METHODS:
        segment = partial(look_up(METHODS, method, "method"), box=None, resolution=None)
        for name in ("cellavision", "tecom"):
            images = list(map(read_image, images_in(f"masks/{name}/images")))
            drawn = (read_image(path).convert("L") for path in images_in(f"masks/{name}/truth"))
            scores = list(map(compare, map(segment, images), map(np.asarray, drawn)))
            dice = " | ".join(f"{mean.dice:.3f}" for mean in mean_agreement(scores).values())
            print(f"| {method} | {name} | {dice} | {milliseconds(segment, images[:20], 2):.1f} |")
    images = list(map(read_image, images_in("pbc/test/*")[::9]))
    patch = partial(cut, box=None, resolution=None)
    print(f"The blood preset's region step: {milliseconds(patch, images, 2):.2f} ms a PBC cell")


def refusals() -> None:
    for folders in PORTRAITS:
        paths = images_in(folders)
        print(f"{folders}: {sum(map(is_refused, paths))} of {len(paths)} refused as fields")
    several = [path for path, cells in marked_cells().items() if len(cells) > 1]
    print(f"bccd, several cells: {sum(map(is_refused, several))} of {len(several)} refused")


def is_refused(path: str) -> bool:
    image = read_image(path)
    try:
        cut(image, None, None)
    except CellmorphError:
        return True
    return False


def windows_by_image(database: Path, name: str | None = None) -> dict[str, list[Window]]:
    windows = defaultdict(list)
    for cell in Databases([str(database)]).mentions():
        if cell.box and (name is None or (cell.name or "").upper() == name):
            windows[cell.image].append(Window(*cell.box.corners))
    return windows


def marked_cells() -> dict[str, list[Window]]:
    return windows_by_image(DATA / "bccd/Annotations", "WBC")


def score(found: dict[str, list[Window]]) -> str:
    """A marked cell is matched once. Unmatched detections that reach an edge are ignored."""
    marked, hits, false = marked_cells(), 0, 0
    for path, detections in found.items():
        unmatched = list(marked[path])
        for window in detections:
            best = max(unmatched, key=window.overlap, default=None)
            if best and window.overlap(best) >= LEAST_OVERLAP:
                hits += 1
                unmatched.remove(best)
            elif window.within(FIELD.grown(-0.5)) == window:
                false += 1
    total = sum(map(len, marked.values()))
    return f"{hits / total:.3f} ({hits}/{total}) | {hits / (hits + false):.3f} ({false} false)"


def detection() -> None:
    count = len(images_in("bccd/JPEGImages"))
    with tempfile.TemporaryDirectory() as folder:
        database, large = Path(folder, "cells.xml"), Path(folder, "large.jpg")
        run("cellmorph", "detect", "-q", FIELDS, output=database)
        print(f"Recall | precision: {score(windows_by_image(database))}")
        for jobs in (1, 2):
            seconds = run("cellmorph", "detect", "-q", "-j", jobs, FIELDS).seconds
            print(f"-j {jobs}: {count / seconds:.0f} fields a second, whole process")

        mosaic, paths = Image.new("RGB", (8 * 640, 8 * 480)), images_in("bccd/JPEGImages")[-64:]
        for place, path in enumerate(paths):
            mosaic.paste(read_image(path), (place % 8 * 640, place // 8 * 480))
        mosaic.save(large, quality=95)
        seconds, megabytes, _ = run("cellmorph", "detect", "-q", large, output=database)
        [cells], marked = windows_by_image(database).values(), marked_cells()
        print(
            f"64 fields as one of 20 megapixels: {seconds:.1f} s, {megabytes:.0f} MB, "
            f"{len(cells)} cells for {sum(len(marked[path]) for path in paths)} marked"
        )


def zoomed(factor: float, image: Image.Image) -> Image.Image:
    return image.resize((round(image.width * factor), round(image.height * factor)))


def toned(gains: tuple[float, float, float], gamma: float, image: Image.Image) -> Image.Image:
    tones = 255 * np.outer(gains, np.linspace(0, 1, 256) ** gamma)
    return image.point(tones.clip(0, 255).round().astype(int).ravel().tolist())


CHANGES = {
    "a fifth of the size": partial(zoomed, 0.2),
    "two fifths of the size": partial(zoomed, 0.4),
    "twice the size": partial(zoomed, 2),
    "yellow lamp": partial(toned, (1.15, 0.95, 0.65), 1),
    "blue lamp": partial(toned, (0.7, 0.9, 1.15), 1),
    "40% of the light": partial(toned, (0.4, 0.4, 0.4), 1),
    "140% of the light, clipped": partial(toned, (1.4, 1.4, 1.4), 1),
    "half the stain": partial(toned, (1, 1, 1), 0.5),
    "1.8 times the stain": partial(toned, (1, 1, 1), 1.8),
}


def conditions() -> None:
    print("| BCCD with | Recall | Precision |")
    for name, change in CHANGES.items():
        found = {}
        for path in images_in("bccd/JPEGImages"):
            image = change(read_image(path))
            found[path] = [unzoomed(box, image) for box in find_boxes(image, None)]
        print(f"| {name} | {score(found)} |")


def unzoomed(box: Box, image: Image.Image) -> Window:
    return Window(*(edge * FIELD.width / image.width for edge in box.corners))


PARTS = {part.__name__: part for part in (masks, refusals, detection, conditions)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    print(hardware())
    for name in parts or PARTS:
        PARTS[name]()


if __name__ == "__main__":
    main()
