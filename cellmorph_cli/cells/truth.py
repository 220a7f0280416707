"""Images in which the cells are marked: by LabelMe's outlines, or by boxes in a database."""

import logging
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.folders import IMAGE_ENDINGS, files_under
from cellmorph_cli.cells.formats.coco import is_coco
from cellmorph_cli.cells.formats.labelme import Outline, parse_document, read_labelme, rectangle
from cellmorph_cli.cells.identity import identify
from cellmorph_cli.cells.selection import Selection
from cellmorph_cli.cells.xml_writing import class_attribute
from cellmorph_cli.errors import CellmorphError, NoCellsError, describe_failure, listed

log = logging.getLogger(__name__)

Marks = tuple[Cell, list[Outline]]


class Truth(NamedTuple):
    images: list[Cell]  # identified; one may be mentioned many times
    outlines: dict[str, list[Outline]]  # by the image's content; each once

    def at(self, cell: Cell) -> list[Outline]:
        """The outlines that hold the centre of a cell's box."""
        return [outline for outline in self.outlines[cell.content] if outline.holds(*centre(cell))]


def centre(cell: Cell) -> tuple[float, float]:
    assert cell.box
    return cell.box.left + cell.box.width / 2, cell.box.top + cell.box.height / 2


def read_marked_images(images: Databases, truth: Sequence[str]) -> tuple[list[Cell], Truth | None]:
    """The images to search, which are the truth's if none is named, and the truth."""
    paths = images.paths()
    if not truth:
        return _read_images(images, paths), None
    sources = images._replace(sources=truth).paths()
    # The shell leaves `--truth tiles/*` as one tile's file, with all the others behind it.
    if not paths or (len(truth) == 1 and (_is_json(truth[0]) or _is_image(truth[0]))):
        marked = read_truth(images._replace(sources=[*sources, *paths]))
        return marked.images, marked
    marked = read_truth(images._replace(sources=sources))
    found = _read_images(images, paths)
    described = [image for image in found if image.content in marked.outlines]
    if not described:
        raise CellmorphError("--truth describes none of these images; give it once for each DB")
    _note_unmarked({image.image for image in found} - {image.image for image in described})
    return described, marked


def read_truth(databases: Databases) -> Truth:
    """A folder means the LabelMe files under it, else its databases. An image means its JSON."""
    files, images, others = list[str](), list[str](), list[str]()
    for path in databases.paths():
        inside = files_under(path) if os.path.isdir(path) else [os.path.abspath(path)]
        if _is_coco(path) or (os.path.isdir(path) and not any(map(_is_labelme, inside))):
            others.append(path)
        elif os.path.isdir(path) or _is_json(path) or _is_image(path):
            os.stat(path)
            images += filter(_is_image, inside)
            files += filter(None, map(_json_of, inside))
        else:
            others.append(path)
    selection = databases.selection
    marks = _outlined(path for path in dict.fromkeys(files) if not selection.sets_aside(path))
    if marks:
        cells = databases.completed([cell for cell, _ in marks])
        marks = [(cell, outlines) for cell, (_, outlines) in zip(cells, marks, strict=True)]
    if others:
        mentions = databases._replace(sources=others, selection=Selection()).mentions()
        marks += [_boxed(cell) for cell in mentions if cell.database]
        images += [cell.image for cell in mentions if not cell.database]
    if not marks:
        raise NoCellsError("--truth names no usable LabelMe JSON file or database")
    _note_unmarked({i for i in images if not _json_of(i)} - {cell.image for cell, _ in marks})
    chosen = set(selection.chosen([cell for cell, _ in marks]))
    return _gathered([each for each in marks if each[0] in chosen])


def _gathered(marks: Sequence[Marks]) -> Truth:
    cells = identify(cell for cell, _ in marks)
    content = {cell.image: cell.content for cell in cells}
    outlines: dict[str, dict[Outline, None]] = {cell.content: {} for cell in cells}
    for cell, drawn in marks:
        if cell.image in content:
            outlines[content[cell.image]] |= dict.fromkeys(drawn)
    return Truth(cells, {key: list(drawn) for key, drawn in outlines.items()})


def _read_images(databases: Databases, paths: Sequence[str]) -> list[Cell]:
    """A LabelMe file stands for its image, so that `tiles/*` may be given."""
    drawings = dict.fromkeys(path for path in paths if _is_json(path) and not _is_coco(path))
    images = [path for path in paths if path not in drawings]
    images += [cell.image for cell, _ in _outlined(drawings)]
    return identify(databases._replace(sources=images, fields=True).mentions())


def _outlined(paths: Iterable[str]) -> list[Marks]:
    found = []
    for path in paths:
        try:
            if marked := read_labelme(path):
                found.append((Cell(marked[0]), marked[1]))
            else:
                log.warning("%s: not a LabelMe file, so it is left out", path)
        except (OSError, CellmorphError) as error:
            log.error("%s", describe_failure(error))
    return found


def _boxed(cell: Cell) -> Marks:
    if cell.label is None:
        return cell, []
    corners = rectangle(*cell.box.corners) if cell.box else ()
    return cell, [Outline(class_attribute(cell.label, cell.name or ""), corners)]


def _note_unmarked(images: set[str]) -> None:
    """Nobody may have looked at them, so they cannot count as empty."""
    if images:
        log.warning("%s: not described by --truth, and left out", listed(sorted(images), 1))


def _is_json(path: str) -> bool:
    return path.lower().endswith(".json")


def _is_image(path: str) -> bool:
    return path.lower().endswith(IMAGE_ENDINGS)


def _is_labelme(path: str) -> bool:
    try:
        return _is_json(path) and read_labelme(path) is not None
    except (OSError, CellmorphError):  # one that is faulty; it is reported when its turn comes
        return True


def _is_coco(path: str) -> bool:
    try:
        return _is_json(path) and is_coco(parse_document(path))
    except (OSError, CellmorphError):
        return False


def _json_of(path: str) -> str | None:
    """The file itself if it is JSON, or the one that lies beside an image."""
    if not _is_image(path):
        return path if _is_json(path) else None
    stem = os.path.splitext(path)[0]
    return next(filter(os.path.isfile, (stem + ".json", stem + ".JSON")), None)
