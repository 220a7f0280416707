"""Numbers as databases spell them."""

import math
import re
from functools import lru_cache

from cellmorph_cli.cells.classes import whole_number


def parse_id(text: str) -> int | str | None:
    whole = whole_number(text)
    return (text or None) if whole is None else whole


def number(text: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e9:
        raise ValueError(f"'{text}' is not a usable number")
    return value


@lru_cache(maxsize=8192)
def pixels(text: str) -> int | None:
    if re.fullmatch(r"\s*[1-9]\d{0,2},\d{3}\s*", text):
        raise ValueError(f"the comma in '{text}' may mark thousands or decimals; leave it out")
    return round(number(text)) if text.strip() else None
