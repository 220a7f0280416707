"""Count slides of 100 cells drawn from PBC's test cells, and compare with their labels.

For a class that the model has never seen, a model is trained on PBC's training cells without it.
"""

import json
import os
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from harness import DATA, run
from outcomes import features

from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml

SLIDES = 200
MAIN = {"neutrophils": (1, 6, 30), "lymphocytes": (4, 7, 31), "monocytes": (5,)}
MAIN |= {"eosinophils": (2,), "basophils": (3,)}
IMMATURE = (9, 10, 101)

NORMAL = {(1,): 55, (6,): 3, (4,): 31, (5,): 7, (2,): 3, (3,): 1}
MIXTURES = {
    "normal": NORMAL,
    "neutrophilia": NORMAL | {(1,): 200, (6,): 40},
    "lymphocytosis": NORMAL | {(4,): 160},
    "monocytosis": NORMAL | {(5,): 35},
    "eosinophilia": NORMAL | {(2,): 40},
    "basophilia": NORMAL | {(3,): 12},
}
UNSEEN = {"basophils": (3,), "eosinophils": (2,), "monocytes": (5,), "erythroblasts": (102,)}
UNSEEN |= {"immature granulocytes": (*IMMATURE, 132)}


def count(mixture: dict, tenth: tuple[int, ...] = (), model: str = "builtin") -> list[tuple]:
    """Each slide's labelled counts and its line of `count --json`."""
    rng, cells = np.random.default_rng(0), Databases([DATA / "pbc/test"]).mentions()
    mixture = {labels: share for labels, share in mixture.items() if labels != tenth}
    pools = [[cell for cell in cells if cell.label in labels] for labels in (*mixture, tenth)]
    shares, slides = np.array([*mixture.values()]), []
    for number in range(SLIDES):
        sizes = *rng.multinomial(90 if tenth else 100, shares / shares.sum()), 10 * bool(tenth)
        drawn = [
            p[k] for p, n in zip(pools, sizes, strict=True) for k in rng.permutation(len(p))[:n]
        ]
        slides.append([cell._replace(slide=str(number)) for cell in drawn])
    Path("slides.xml").write_bytes(native_xml(cell for slide in slides for cell in slide))
    stored = features(DATA / "pbc/test", "pbc-test")  # so that no cell is described again
    printed = run("cellmorph", "count", "slides.xml", stored, "-l", model, "--json", "-q").output
    lines = {line["slide"]: line for line in map(json.loads, printed.splitlines())}
    return [(Counter(cell.label for cell in s), lines[s[0].slide]) for s in slides]


def points_off(labelled: Counter, line: dict, labels: tuple[int, ...]) -> float:
    found = sum(line["counts"].get(str(label)) or 0 for label in labels) / line["white_cells"]
    return 100 * abs(found - sum(labelled[label] for label in labels) / labelled.total())


def marked(slides: list[tuple]) -> str:
    """For its cells. A model that does not know blasts marks every slide besides."""
    reasons = ([r for r in line["review"] if "does not know" not in r] for _, line in slides)
    return f"{np.mean([bool(some) for some in reasons]):.1%}"


def main() -> None:
    print(f"| Slides | {' | '.join(MAIN)} | Marked |\n" + "| --- " * (len(MAIN) + 2) + "|")
    rows = {name: (mixture, ()) for name, mixture in MIXTURES.items()}
    for name, (mixture, tenth) in (rows | {"one in ten immature": (NORMAL, IMMATURE)}).items():
        slides = count(mixture, tenth)
        errors = (np.mean([points_off(*s, labels) for s in slides]) for labels in MAIN.values())
        print(f"| {name} | {' | '.join(f'{e:.2f}' for e in errors)} | {marked(slides)} |")
    print("\n| One in ten, never trained on | Marked |\n| --- | --- |")
    data = features(DATA / "pbc/train", "pbc-train")
    for name, labels in UNSEEN.items():
        run("train", "--data", data, "--drop", ",".join(map(str, labels)), "-q", "-o", "model")
        print(f"| {name} | {marked(count(NORMAL, labels, 'model'))} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
