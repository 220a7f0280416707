"""Lines and tables of text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_NUMBER_OR_DASH = re.compile(r"-?[0-9]*")  # a class of libSVM text, or standard input


def one_line(text: str) -> str:
    r"""With tabs, line breaks and other control characters spelled out, as `\t` or `\x1b`."""
    if text.isprintable():
        return text
    return _BREAKS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def inert(text: str) -> str:
    """With an apostrophe before what a spreadsheet would take for a formula."""
    formula = unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@"))
    return "'" * formula + text


def tab_separated(values: Iterable[object]) -> str:
    """One row, which CSV readers, spreadsheets and `cut` all part into the same fields."""
    return "\t".join(
        [_field(v) if isinstance(v, str) else "" if v is None else str(v) for v in values]
    )


def _field(text: str) -> str:
    text = one_line(text)
    if text.startswith('"'):
        return '"' + text.replace('"', '""') + '"'
    harmless = text[:1].isalnum() or text.startswith("/") or _NUMBER_OR_DASH.fullmatch(text)
    return text if harmless else inert(text)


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
