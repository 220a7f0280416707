"""PBC's cells in boxes of the sizes that the thesis reports, 119 to 267 pixels a side."""

from pathlib import Path

import numpy as np

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.imaging.box import Box


def write_varied_boxes(source: Path, folder: Path) -> list[Cell]:
    """Make `folder` a database of the cells of `source`, each in a centred box of random size."""
    cells = Databases([source]).mentions()
    sizes = np.random.default_rng(0).integers(119, 268, (len(cells), 2)).tolist()
    boxes = [Box(180 - width // 2, 181 - height // 2, width, height) for width, height in sizes]
    varied = [cell._replace(box=box) for cell, box in zip(cells, boxes, strict=True)]
    folder.mkdir()
    (folder / "cells.xml").write_bytes(native_xml(varied))
    return varied
