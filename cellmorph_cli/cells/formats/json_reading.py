"""Cells from JSON databases: LabelMe's or COCO's."""

import re

from cellmorph_cli.cells.formats.coco import is_coco, read_coco
from cellmorph_cli.cells.formats.labelme import is_labelme, labelme_listing, parse_document
from cellmorph_cli.cells.formats.listing import Listing


def read_json(path: str) -> Listing | None:
    """None for JSON of any other kind."""
    document = parse_document(path)
    if is_labelme(document):
        return labelme_listing(document, path)
    return read_coco(document, path) if is_coco(document) else None


def may_be_database(path: str) -> bool:
    """Whether a file that cannot be parsed shows signs of having been one."""
    with open(path, "rb") as file:
        head = file.read(2**20).replace(b"\0", b"")
    return bool(re.search(rb'"(shapes|imagePath|annotations|file_name)"', head))
