"""Small databases for the tests of counting and reviewing."""

import itertools
import json
from pathlib import Path

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import parse_class
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.imaging.box import Box

_copies = itertools.count()


def write_slide(path, synthetic, mixture, slide=None):
    """So many cells of each class, or of None. They are boxes in one image, which reads fast."""
    image = str(synthetic / "images/SNE_1.jpg")
    labels = [label for label, count in mixture.items() for _ in range(count)]
    cells = []
    for place, label in enumerate(labels):
        number, name = (None, None) if label is None else parse_class(str(label))[:2]
        box = Box(100 + place % 20, 100 + place // 20, 160, 160)
        cells.append(Cell(image, box, place, number, name, slide, resolution=0.0986))
    path.write_bytes(native_xml(cells))
    return path


def write_unlabelled(path, synthetic, count=20):
    cells = Databases([synthetic]).mentions()[:count]
    path.write_bytes(native_xml(cell._replace(label=None) for cell in cells))
    return path


def put_image(path, synthetic, source="SNE_1.jpg"):
    """A copy with bytes of its own, so that it is another cell."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes((synthetic / "images" / source).read_bytes() + b"%d" % next(_copies))


def counted(run, *arguments, code=0):
    lines = run("count", *arguments, "--json", "-j", 1, code=code).stdout.splitlines()
    return [json.loads(line) for line in lines]
