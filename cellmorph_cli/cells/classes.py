"""The one table of cell classes. Numbers below 100 are the thesis's."""

import re
import unicodedata
import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple


class CellClass(NamedTuple):
    number: int
    name: str
    prefixes: tuple[str, ...] = ()  # of CellaVision's file names
    group: int | None = None
    white: bool = True
    spellings: tuple[str, ...] = ()  # case, punctuation, plurals and word order need no entry
    codes: tuple[str, ...] = ()  # of Munich's blood and marrow sets (Matek et al. 2019, 2021)


UNIDENTIFIED = 0
FIRST_OWN_NUMBER = 1000
LARGEST_NUMBER = 2**31 - 1  # what LIBSVM can hold

TABLE = (
    CellClass(
        UNIDENTIFIED, "unidentified", ("UI",), white=False, codes=("NIF", "UNC", "OTH"),
        spellings=("not identifiable", "unidentifiable", "unidentified cell"),
    ),
    CellClass(
        1, "segmented neutrophil", ("SNE",), 30, codes=("NGS",),
        spellings=("seg neutrophil", "segmented neutrophil granulocyte"),
    ),
    CellClass(
        6, "band neutrophil", ("BNE",), 30, codes=("NGB",),
        spellings=("band", "band cell", "band form", "banded neutrophil", "stab cell"),
    ),
    CellClass(
        2, "eosinophil", ("EO",), codes=("EOS", "ABE"),
        spellings=("eosino", "eosinophile", "eosinophil granulocyte", "abnormal eosinophil"),
    ),
    CellClass(
        3, "basophil", ("BA",), codes=("BAS",),
        spellings=("baso", "basophile", "basophil granulocyte"),
    ),
    CellClass(
        4, "lymphocyte", ("LY",), 31, codes=("LYT",),
        spellings=("lymph", "lympho", "typical lymphocyte"),
    ),
    CellClass(
        7, "variant lymphocyte", ("VLY",), 31, codes=("LYA",),
        spellings=("atypical lymphocyte", "reactive lymphocyte", "activated lymphocyte"),
    ),
    CellClass(5, "monocyte", ("MO",), codes=("MON",), spellings=("mono",)),
    CellClass(
        101, "promyelocyte", ("PMY",), 132, codes=("PMB", "FGC"),
        spellings=("abnormal promyelocyte", "bilobed promyelocyte", "faggot cell"),
    ),
    CellClass(9, "myelocyte", ("MY",), 132, codes=("MYB",)),
    CellClass(10, "metamyelocyte", ("MMY",), 132, codes=("MMZ",)),
    CellClass(
        11, "blast", ("BL",), codes=("MYO", "MOB", "BLA"),
        spellings=(
            "blast cell", "blast, no lineage spec", "myeloblast", "lymphoblast", "monoblast",
        ),
    ),
    CellClass(103, "promonocyte", ("PMO",)),
    CellClass(104, "prolymphocyte", ("PLY",), codes=("LYI",), spellings=("immature lymphocyte",)),
    CellClass(105, "plasma cell", ("PC",), codes=("PLM",), spellings=("plasmacyte", "plasmocyte")),
    CellClass(107, "hairy cell", codes=("HAC",)),
    CellClass(
        102, "erythroblast", ("ERB",), white=False, codes=("EBO", "PEB"),
        spellings=(
            "NRBC", "nucleated RBC", "nucleated red cell", "nucleated red blood cell",
            "erythroblast (NRBC)", "normoblast", "proerythroblast",
        ),
    ),
    CellClass(
        106, "red cell", white=False, spellings=("RBC", "red blood cell", "erythrocyte")
    ),
    CellClass(21, "artefact", ("ART",), white=False, spellings=("artifact", "arifact")),
    CellClass(
        24, "smudge cell", ("SMU",), white=False, codes=("KSC",),
        spellings=("smudge", "smudged cell", "smear cell", "basket cell"),
    ),
    CellClass(
        25, "thrombocyte", ("GT", "PLATELET"), white=False,
        spellings=("platelet", "PLT", "giant thrombocyte", "giant platelet"),
    ),
    CellClass(
        29, "thrombocyte aggregate", ("ERC",), white=False,
        spellings=(
            "thrombocyte aggregation", "platelet aggregate", "platelet aggregation",
            "platelet clump",
        ),
    ),
    CellClass(
        30, "neutrophil", ("NEUTROPHIL",),
        spellings=(
            "neut", "neutro", "neutrophile", "neutrophil granulocyte", "polymorph",
            "polymorphonuclear neutrophil",
        ),
    ),
    CellClass(31, "lymphocytes and variants"),
    CellClass(132, "immature granulocyte", ("IG",), spellings=("ig",)),
)  # fmt: skip


def normalised(name: str) -> str:
    """Lower case, with single spaces between words. `+` is kept: CD4+ is not CD4."""
    text = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.sub(r"[-_.,;:/()\[\]'\"]", " ", text).split()) or text


def _letters(words: Iterable[str]) -> str:
    return "".join(word.removesuffix("s") for word in words)


def _keys(name: str) -> tuple[str, str]:
    """One that ignores where words part, and one that ignores their order."""
    words = normalised(name).split()
    return _letters(words), _letters(sorted(words))


BY_NUMBER = {entry.number: entry for entry in TABLE}
BY_PREFIX = {prefix: entry for entry in TABLE for prefix in entry.prefixes}
MUNICH_CODES = {code: entry for entry in TABLE for code in entry.codes}
GROUP_OF = {entry.number: entry.group for entry in TABLE if entry.group is not None}
_BY_NAME = {
    key: entry for entry in TABLE for name in (entry.name, *entry.spellings) for key in _keys(name)
}


def is_in_table(label: int | None) -> bool:
    """False for a laboratory's own class, and for no label."""
    return label in BY_NUMBER


def table_order(number: int) -> tuple[bool, int]:
    """A sort key that puts related classes side by side, then own classes, then unidentified."""
    places = [at for at, entry in enumerate(TABLE) if number in (entry.number, entry.group)]
    return number == UNIDENTIFIED, min(places, default=len(TABLE) + number)


@lru_cache(maxsize=4096)
def class_in_words(name: str) -> CellClass | None:
    """The table's class that has this name or spelling."""
    return next(filter(None, map(_BY_NAME.get, _keys(name))), None)


def known_class(name: str, munich: bool = False) -> CellClass | None:
    """A code counts only in capitals, for `pc` and `my` are common names of folders.

    `munich` says that the name stands beside Munich's codes, where PMO is no promonocyte.
    """
    if munich and name == "PMO":
        return BY_NUMBER[101]
    return class_in_words(name) or BY_PREFIX.get(name) or MUNICH_CODES.get(name)


def own_number(name: str) -> int:
    checksum = zlib.crc32(normalised(name).encode(errors="surrogateescape"))
    return FIRST_OWN_NUMBER + checksum % 10**9


def class_named(name: str) -> CellClass:
    """A class of the table, or else a laboratory's own."""
    return known_class(name) or CellClass(own_number(name), name.strip())


def class_numbered(number: int) -> CellClass:
    return BY_NUMBER.get(number) or CellClass(number, f"class {number}")


def whole_number(text: str) -> int | None:
    """`12`, `+12`, `12.0` and `12,0` are all 12."""
    match = re.fullmatch(r"([-+]?[0-9]{1,18})(?:\.0*|,00?)?", text.strip())
    return int(match[1]) if match else None


@lru_cache(maxsize=4096)
def parse_class(text: str, munich: bool = False) -> CellClass:
    """From a number, a name, a prefix in any case, or one of Munich's codes."""
    number = whole_number(text)
    if number is None:
        name = text.strip()
        return known_class(name, munich) or BY_PREFIX.get(name.upper()) or class_named(name)
    if not 0 <= number <= LARGEST_NUMBER:
        raise ValueError(f"class {number} is not between 0 and {LARGEST_NUMBER}")
    return class_numbered(number)


def belongs(label: int | None, wanted: int) -> bool:
    """Whether `label` is the class `wanted` or a member of that group."""
    return label is not None and wanted in (label, GROUP_OF.get(label))
