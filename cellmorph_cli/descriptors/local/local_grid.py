"""Where densely sampled descriptors stand, and how their vectors are stored."""

import numpy as np

from cellmorph_cli.arrays import Bytes, Floats, Integers
from cellmorph_cli.errors import CellmorphError

POSITION = ["x", "y"]  # the first two columns of a local block: 0 to 255 across the patch


def grid(shape: tuple[int, ...], spacing: float, margin: float, cap: int) -> tuple[Floats, Floats]:
    """The x and y of a centred grid, at least one point, spread wider if it would exceed `cap`."""
    if spacing <= 0 or cap < 1:
        raise CellmorphError("a sampling grid needs a positive spacing and room for one point")
    room = np.maximum(np.array(shape[:2]) - 2 * margin, 0)
    while np.prod(room // spacing + 1) > cap:
        spacing *= 1.05
    y, x = (
        (side - 1) / 2 + spacing * (np.arange(steps + 1) - steps / 2)
        for side, steps in zip(shape[:2], room // spacing, strict=True)
    )
    return np.tile(x, len(y)), np.repeat(y, len(x))


def local_block(
    shape: tuple[int, ...], x: Floats | Integers, y: Floats | Integers, vectors: Floats
) -> Bytes:
    """Positions, then vectors of unit length at 512 to the unit, as SIFT is usually stored."""
    columns = np.column_stack(
        [(x + 0.5) * 255 / shape[1], (y + 0.5) * 255 / shape[0], 512 * vectors]
    )
    return np.rint(np.clip(columns, 0, 255)).astype(np.uint8)
