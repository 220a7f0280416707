"""Lines and tables of text."""

import re
from collections.abc import Iterable, Sequence

_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def one_line(text: str) -> str:
    r"""With tabs, line breaks and other control characters spelled out, as `\t` or `\x1b`."""
    if text.isprintable():
        return text
    return _BREAKS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def tab_separated(values: Iterable[object]) -> str:
    texts = ["" if value is None else str(value) for value in values]
    return "\t".join(texts if "".join(texts).isprintable() else map(one_line, texts))


def aligned(rows: Sequence[Sequence[object]], left: Sequence[int] = ()) -> str:
    """A table for people. Columns are flush right, except those listed in `left`."""
    texts = [[one_line(str(value)) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return "\n".join(
        "  ".join(
            text.ljust(width) if place in left else text.rjust(width)
            for place, (text, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in texts
    )
