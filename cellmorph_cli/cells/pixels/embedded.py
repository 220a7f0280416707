"""The picture that LabelMe can keep inside its JSON file."""

import base64
import json
from typing import Any

from cellmorph_cli.errors import CellmorphError


def parse_json(data: bytes) -> Any:
    """LabelMe on Windows has written the system's code page; such bytes become surrogates."""
    return json.loads(data.decode(json.detect_encoding(data), "surrogateescape"))


def embedded_image(data: bytes, path: str) -> bytes:
    try:
        return base64.b64decode(parse_json(data)["imageData"])
    except (ValueError, TypeError, LookupError, RecursionError):
        raise CellmorphError(f"{path}: it holds no picture; name an image file") from None
