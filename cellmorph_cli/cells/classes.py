"""The one table of cell classes. Numbers below 100 are the thesis's."""

import re
import unicodedata
import zlib
from functools import lru_cache
from typing import NamedTuple


class CellClass(NamedTuple):
    number: int
    name: str
    prefixes: tuple[str, ...] = ()  # of CellaVision's file names
    group: int | None = None
    white: bool = True
    spellings: tuple[str, ...] = ()  # case, punctuation and plurals need no entry


UNIDENTIFIED = 0
FIRST_OWN_NUMBER = 1000
LARGEST_NUMBER = 2**31 - 1  # what LIBSVM can hold

TABLE = (
    CellClass(UNIDENTIFIED, "unidentified", ("UI",), white=False),
    CellClass(1, "segmented neutrophil", ("SNE",), 30),
    CellClass(6, "band neutrophil", ("BNE",), 30),
    CellClass(2, "eosinophil", ("EO",)),
    CellClass(3, "basophil", ("BA",)),
    CellClass(4, "lymphocyte", ("LY",), 31),
    CellClass(7, "variant lymphocyte", ("VLY",), 31, spellings=("lymphocyte, variant",)),
    CellClass(5, "monocyte", ("MO",)),
    CellClass(101, "promyelocyte", ("PMY",), 132),
    CellClass(9, "myelocyte", ("MY",), 132),
    CellClass(10, "metamyelocyte", ("MMY",), 132),
    CellClass(11, "blast", ("BL",), spellings=("blast, no lineage spec", "myeloblast")),
    CellClass(103, "promonocyte", ("PMO",)),
    CellClass(104, "prolymphocyte", ("PLY",)),
    CellClass(105, "plasma cell", ("PC",)),
    CellClass(102, "erythroblast", ("ERB",), white=False),
    CellClass(21, "artefact", ("ART",), white=False, spellings=("artifact", "arifact")),
    CellClass(24, "smudge cell", ("SMU",), white=False),
    CellClass(
        25, "thrombocyte", ("GT", "PLATELET"), white=False,
        spellings=("platelet", "giant thrombocyte"),
    ),
    CellClass(
        29, "thrombocyte aggregate", ("ERC",), white=False, spellings=("thrombocyte aggregation",)
    ),
    CellClass(30, "neutrophil", ("NEUTROPHIL",)),
    CellClass(31, "lymphocytes and variants"),
    CellClass(132, "immature granulocyte", ("IG",), spellings=("ig",)),
)  # fmt: skip


def normalised(name: str) -> str:
    """Lower case, with single spaces between words. `+` is kept: CD4+ is not CD4."""
    text = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.sub(r"[-_.,;:/()\[\]'\"]", " ", text).split()) or text


def _singular(name: str) -> str:
    return " ".join(word.removesuffix("s") for word in normalised(name).split())


BY_NUMBER = {entry.number: entry for entry in TABLE}
BY_PREFIX = {prefix: entry for entry in TABLE for prefix in entry.prefixes}
GROUP_OF = {entry.number: entry.group for entry in TABLE if entry.group is not None}
_BY_NAME = {_singular(name): entry for entry in TABLE for name in (entry.name, *entry.spellings)}


def known_class(name: str) -> CellClass | None:
    """A prefix counts only in capitals, for `pc` and `my` are common names of folders."""
    return _BY_NAME.get(_singular(name)) or BY_PREFIX.get(name)


def class_named(name: str) -> CellClass:
    """A class of the table, or else a laboratory's own."""
    checksum = zlib.crc32(normalised(name).encode(errors="surrogateescape"))
    return known_class(name) or CellClass(FIRST_OWN_NUMBER + checksum % 10**9, name.strip())


def class_numbered(number: int) -> CellClass:
    return BY_NUMBER.get(number) or CellClass(number, f"class {number}")


def whole_number(text: str) -> int | None:
    """`12`, `+12`, `12.0` and `12,0` are all 12."""
    match = re.fullmatch(r"([-+]?[0-9]{1,18})(?:\.0*|,00?)?", text.strip())
    return int(match[1]) if match else None


@lru_cache(maxsize=4096)
def parse_class(text: str) -> CellClass:
    """From a number, a name or a prefix, in any case."""
    number = whole_number(text)
    if number is None:
        return BY_PREFIX.get(text.strip().upper()) or class_named(text)
    if not 0 <= number <= LARGEST_NUMBER:
        raise ValueError(f"class {number} is not between 0 and {LARGEST_NUMBER}")
    return class_numbered(number)


def belongs(label: int | None, wanted: int) -> bool:
    """Whether `label` is the class `wanted` or a member of that group."""
    return label is not None and wanted in (label, GROUP_OF.get(label))
