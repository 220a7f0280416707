"""The blood preset and the built-in model: python benchmarks/blood.py [PART]...

The parts are builtin, strangers, adapt, own, unseen and speed; all of them by default.
"""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from harness import DATA, hardware, run, yardstick_rate
from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import GROUP_OF, class_numbered
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.formats.xml_writing import native_xml
from cellmorph_cli.imaging.box import Box

SETS = {"PBC test": "pbc/test", "Raabin": "raabin", "BCCD": "bccd/cells.xml"}
BLAST, MATURE = 11, (1, 6, 2, 3, 4, 5)
CELLS_A_CLASS, DRAWS = 10, 5


class Outcome:
    """The columns of `predict`."""

    def __init__(self, *arguments: object) -> None:
        printed = run("predict", "-q", "--json", *arguments).output
        rows = [json.loads(line) for line in printed.splitlines()]
        self.labels, self.guesses, self.verdicts = (
            np.array([row[key] or 0 for row in rows]) for key in ("label", "guess", "class")
        )
        grouped = np.vectorize(lambda label: GROUP_OF.get(label, label))
        self.groups = grouped(self.labels)
        self.right, self.trusted = grouped(self.guesses) == self.groups, self.verdicts != 0

    def balanced_accuracy(self) -> float:
        return np.mean([self.right[self.groups == g].mean() for g in np.unique(self.groups)])

    def report(self, name: str) -> None:
        print(
            f"  {name:9} error {1 - self.right.mean():6.2%}"
            f"  balanced accuracy {self.balanced_accuracy():6.1%}"
            f"  abstained {1 - self.trusted.mean():5.1%}"
            f"  wrong among the rest {np.sum(~self.right & self.trusted) / self.trusted.sum():5.1%}"
            f"  class blast {np.sum(self.verdicts == BLAST)} of {len(self.labels)}"
        )
        if name == "PBC test":
            mature = np.isin(self.labels, MATURE)
            print(
                f"  {'':9} error in 11 classes {np.mean(self.guesses != self.labels):.2%}"
                f"  of mature white cells: abstained {1 - self.trusted[mature].mean():.1%},"
                f" class blast {np.sum(self.verdicts[mature] == BLAST)} of {mature.sum()}"
            )


def features(source: str, scratch: Path) -> Path:
    path = scratch / f"{source.replace('/', '-')}.data"
    if not path.exists():
        run("cellfeatures", "-q", DATA / source, "-o", path)
    return path


def builtin(scratch: Path) -> None:
    print("The built-in model")
    for name, source in SETS.items():
        Outcome("-f", features(source, scratch)).report(name)


def strangers(scratch: Path) -> None:
    print("Pictures of no white cell that the built-in model gives a class")
    rng, made = np.random.default_rng(0), defaultdict(list)
    for path in sorted((DATA / "pbc/test/lymphocyte").glob("*.jpg"))[:100]:
        with Image.open(path) as image:
            made["red cells"].append(image.crop((0, 0, 125, 125)))
        made["blanks"].append(Image.new("RGB", (360, 363), tuple(rng.integers(256, size=3))))
        noise = rng.normal(rng.uniform(60, 230, 3), rng.uniform(3, 80), (363, 360, 3))
        made["noise"].append(Image.fromarray(np.uint8(noise.clip(0, 255))))
    folders = {"radiographs": DATA / "mednist"}
    for name, images in made.items():
        folders[name] = scratch / name
        folders[name].mkdir()
        for number, image in enumerate(images):
            image.save(folders[name] / f"{number}.png")
    for name, folder in folders.items():
        source = folder
        if name == "noise":  # without a box, some is refused as a field of several cells
            boxed = [Cell(str(path), Box(100, 100, 160, 160)) for path in folder.iterdir()]
            (source := scratch / "noise.xml").write_bytes(native_xml(boxed))
        verdicts = Outcome(source).verdicts
        given = [class_numbered(label).name for label in verdicts[verdicts != 0]]
        print(f"  {name:12}{len(given)} of {len(verdicts)}", *sorted(set(given)), sep="; ")


def adapt(scratch: Path) -> None:
    print(f"Raabin after --adapt with {CELLS_A_CLASS} cells a class; means of {DRAWS} draws")
    cells = Databases([DATA / "raabin"]).cells()
    labels, model = np.array([cell.label for cell in cells]), scratch / "adapted.model"
    figures = []
    for draw in range(DRAWS):
        order = np.random.default_rng(draw).permutation(len(cells))
        chosen = {i for c in set(labels) for i in order[labels[order] == c][:CELLS_A_CLASS]}
        for name, wanted in (("own", True), ("rest", False)):
            some = (cell for i, cell in enumerate(cells) if (i in chosen) == wanted)
            (scratch / f"{name}.xml").write_bytes(native_xml(some))
        own = scratch / f"own-{draw}.data"
        run("cellfeatures", "-q", scratch / "own.xml", "-o", own)
        run("train", "-q", "--data", own, "--adapt", "builtin", "-o", model)
        rest = Outcome("-l", model, scratch / "rest.xml")
        pbc = Outcome("-l", model, "-f", features("pbc/test", scratch))
        figures.append((rest.balanced_accuracy(), 1 - rest.trusted.mean(), 1 - pbc.right.mean()))
    accuracy, abstained, error = np.mean(figures, axis=0)
    print(
        f"  the other cells: balanced accuracy {accuracy:.1%} (worst {min(figures)[0]:.1%}),"
        f" abstained {abstained:.1%}; PBC test error {error:.2%}"
    )


def own(scratch: Path) -> None:
    print("cellfeatures pbc/train; train")
    model = scratch / "own.model"
    run("train", "-q", "--data", features("pbc/train", scratch), "-o", model)
    for name, source in SETS.items():
        Outcome("-l", model, "-f", features(source, scratch)).report(name)


def unseen(scratch: Path) -> None:
    print("Cells of a class left out of pbc/train that get class 0")
    data, model = features("pbc/train", scratch), scratch / "lacking.model"
    for label in (2, 3, 4, 5, 102, 25):
        run("train", "-q", "--data", data, "--drop", label, "-o", model)
        outcome = Outcome("-l", model, "-f", features("pbc/test", scratch))
        share = 1 - outcome.trusted[outcome.labels == label].mean()
        print(f"  {class_numbered(label).name:14}{share:5.0%}")


def speed(scratch: Path) -> None:
    cells = len(list((DATA / "pbc/train").glob("*/*.jpg")))
    rate = cells / run("cellfeatures", "-q", DATA / "pbc/train", "-o", scratch / "t.data").seconds
    peer = yardstick_rate(DATA / "pbc/test-xml")
    print(f"cellfeatures: {rate:.0f} cells/s, {rate / peer:.2f} times the yardstick's {peer:.0f}")
    print(hardware())


PARTS = {part.__name__: part for part in (builtin, strangers, adapt, own, unseen, speed)}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts or PARTS:
            PARTS[part](Path(scratch))


if __name__ == "__main__":
    main()
