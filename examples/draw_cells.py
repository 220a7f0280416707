"""Draw a small database of synthetic blood cells. They are cartoons, not images of blood.

    python examples/draw_cells.py FOLDER [CELLS_A_CLASS]

Writes FOLDER/cells.xml, and the pictures in FOLDER/images.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.imaging.box import Box

SIZE, BOX, RESOLUTION = (360, 363), Box(100, 101, 160, 160), 0.0986
Colour = tuple[int, int, int]


class Look(NamedTuple):
    prefix: str
    radius: int
    cytoplasm: Colour
    nucleus: Colour
    lobes: int  # discs along an arc around the centre
    lobe_radius: int
    arc_radius: int
    granules: int
    granule: Colour
    granule_radius: float


LOOKS = {
    1: Look("SNE", 64, (218, 186, 198), (84, 36, 128), 4, 17, 31, 500, (192, 148, 182), 1),
    2: Look("EO", 66, (216, 168, 172), (92, 44, 134), 2, 25, 29, 420, (200, 118, 124), 3),
    3: Look("BA", 58, (176, 128, 176), (88, 36, 128), 3, 24, 18, 170, (54, 14, 92), 3.5),
    4: Look("LY", 45, (170, 164, 212), (72, 28, 122), 1, 37, 3, 0, (0, 0, 0), 0),
    5: Look("MO", 76, (184, 170, 202), (120, 72, 156), 7, 29, 25, 90, (204, 190, 212), 2),
}


def draw_cell(label: int, rng: np.random.Generator) -> Image.Image:
    look, centre = LOOKS[label], np.array(SIZE) / 2 + rng.normal(0, 2, 2)
    image = Image.new("RGB", SIZE, (254, 228, 202))
    pen, scale = ImageDraw.Draw(image), rng.uniform(0.93, 1.07)

    def disc(at: np.ndarray, radius: float, colour: Colour) -> None:
        pen.ellipse([*(at - radius), *(at + radius)], fill=colour)

    def polar(radius: float, angle: float) -> np.ndarray:
        return centre + radius * np.array([np.cos(angle), np.sin(angle)])

    taken = [(centre, look.radius * scale)]
    for at in rng.uniform(-20, 380, (40, 2)):
        if all(np.hypot(*(at - other)) > radius + 40 for other, radius in taken):
            taken.append((at, 38))
            disc(at, rng.uniform(36, 40), (204, 160, 156))
            disc(at, 14, (222, 184, 172))
    disc(centre, look.radius * scale, look.cytoplasm)
    turn = rng.uniform(0, 2 * np.pi)
    arc = np.linspace(0, min(look.lobes - 1, 1) * rng.uniform(3.0, 4.0), look.lobes)
    lobes = [polar(look.arc_radius * scale, turn + angle) for angle in arc]
    for _ in range(look.granules):
        at = polar((look.radius * scale - 4) * np.sqrt(rng.random()), rng.uniform(0, 2 * np.pi))
        disc(at, look.granule_radius, look.granule)
    pen.line([tuple(lobe) for lobe in lobes], fill=look.nucleus, width=5)
    for lobe in lobes:
        disc(lobe, look.lobe_radius * scale * rng.uniform(0.9, 1.1), look.nucleus)
    chromatin = Image.fromarray(rng.uniform(-1, 1, (60, 60)).astype(np.float32))
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(1.3)), float)
    mottle = np.asarray(chromatin.resize(SIZE, Image.Resampling.BICUBIC))[..., None]
    pixels += mottle * (240 - pixels[..., 1:2]).clip(0) ** 2 / 3000 + rng.normal(0, 1, pixels.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def draw_database(folder: Path, cells_a_class: int = 12, seed: int = 0) -> Path:
    """The path of the XML database."""
    rng, cells = np.random.default_rng(seed), []
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for id_, label in enumerate(list(LOOKS) * cells_a_class, 1):
        image = f"images/{LOOKS[label].prefix}_{id_}.jpg"
        draw_cell(label, rng).save(folder / image, quality=90)
        cells.append(Cell(image, BOX, id_, label, slide="synthetic", resolution=RESOLUTION))
    (folder / "cells.xml").write_bytes(native_xml(cells))
    return folder / "cells.xml"


if __name__ == "__main__":
    print(draw_database(Path(sys.argv[1]), *map(int, sys.argv[2:3])))
