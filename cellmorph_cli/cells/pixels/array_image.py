"""A decoded picture that stays in its array for as long as it is only cropped and read.

That is all that most recipes do with it. Taking a picture into Pillow's own memory and its crop
out again costs a third as much as decoding a JPEG.
"""

from typing import Any

from PIL import Image

from cellmorph_cli.arrays import Bytes


class ArrayImage(Image.Image):
    """As with an image file, Pillow calls `load` before it touches the pixels itself."""

    _rgb: Bytes | None = None  # until then

    def __init__(self, rgb: Bytes) -> None:
        """`rgb` is height × width × 3 and C-contiguous. It becomes read-only."""
        super().__init__()
        rgb.flags.writeable = False
        self._rgb, self._mode, self._size = rgb, "RGB", (rgb.shape[1], rgb.shape[0])

    def load(self) -> Any:  # Pillow does not export the type
        if (rgb := self._rgb) is not None:
            self.im, self._rgb = Image.fromarray(rgb).im, None
        return super().load()

    def crop(self, box: tuple[float, float, float, float] | None = None) -> Image.Image:
        """Pillow is left to round a box, and to pad one that leaves the picture."""
        if self._rgb is not None and box and all(isinstance(edge, int) for edge in box):
            left, top, right, bottom = map(int, box)
            if 0 <= left < right <= self.width and 0 <= top < bottom <= self.height:
                return ArrayImage(self._rgb[top:bottom, left:right].copy())
        return super().crop(box)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if self._rgb is None:
            return super().__array_interface__
        return {"version": 3, "shape": self._rgb.shape, "typestr": "|u1", "data": self._rgb}
