"""The pixels of one cell, as they pass through the steps of a recipe."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from cellmorph_cli.arrays import Bytes

if TYPE_CHECKING:
    from cellmorph_cli.imaging.scene import Scene

Derived = TypeVar("Derived")

BACKGROUND, CYTOPLASM, NUCLEUS = 0, 128, 255


@dataclass(frozen=True, eq=False)
class Patch:
    """What a recipe's region step cuts from an image and its descriptors read."""

    rgb: Bytes  # height × width × 3, C-contiguous
    resolution: float | None = None  # µm per pixel
    mask: Bytes | None = None  # BACKGROUND, CYTOPLASM or NUCLEUS for each pixel
    scene: "Scene | None" = None  # the same cell before it was masked
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def derive(self, function: Callable[["Patch"], Derived]) -> Derived:
        """`function(self)`, computed once however many descriptors ask for it."""
        if function not in self._derived:
            self._derived[function] = function(self)
        return self._derived[function]
