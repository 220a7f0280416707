"""A rectangle of pixels."""

from typing import NamedTuple


class Box(NamedTuple):
    """In stored pixels, counted from 0."""

    left: int
    top: int
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.left},{self.top},{self.width},{self.height}"

    @property
    def corners(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom, the last two excluded, as Pillow takes them."""
        return self.left, self.top, self.left + self.width, self.top + self.height
