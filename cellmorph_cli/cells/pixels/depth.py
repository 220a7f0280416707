"""When 16-bit pixels can be brought to 8."""

from cellmorph_cli.errors import CellmorphError


def check_white_level(brightest: int, path: str) -> None:
    """Refuse what may be a camera's 10, 12 or 14 bits. `brightest` is the largest upper byte."""
    if brightest < 64:
        raise CellmorphError(
            f"{path}: a 16-bit file whose values fit {12 if brightest < 16 else 14} bits, so its "
            "white level is unknown; save it with 8 bits or scaled to the full 16"
        )
