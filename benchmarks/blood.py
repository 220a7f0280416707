"""The blood preset and the built-in model: python benchmarks/blood.py [PART]...

The parts are builtin, altered, strangers, adapt, own, unseen and speed; all of them by default.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
import outcomes
from harness import DATA, hardware, run, yardstick_rate
from outcomes import BLAST, MATURE, Outcome
from PIL import Image, ImageFilter, ImageOps
from varied_boxes import write_varied_boxes

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import class_numbered
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.imaging.box import Box

SETS = {"PBC test": "pbc/test", "Raabin": "raabin", "BCCD": "bccd/cells.xml"}
CELLS_A_CLASS, DRAWS = 10, 5
MONOCYTE = 5


def report(name: str, outcome: Outcome) -> None:
    right, trusted = outcome.right, outcome.trusted
    print(
        f"  {name:14} error {1 - right.mean():6.2%}"
        f"  balanced accuracy {outcome.balanced_accuracy():6.1%}"
        f"  abstained {1 - trusted.mean():5.1%}"
        f"  wrong among the rest {np.sum(~right & trusted) / max(trusted.sum(), 1):5.1%}"
        f"  class blast {np.sum(outcome.classes == BLAST)} of {len(right)}"
    )
    if name == "PBC test":
        mature = np.isin(outcome.labels, MATURE)
        print(
            f"  {'':14} error in 11 classes {np.mean(outcome.guesses != outcome.labels):.2%}"
            f"  of mature white cells: abstained {1 - trusted[mature].mean():.1%},"
            f" class blast {np.sum(outcome.classes[mature] == BLAST)} of {mature.sum()}"
        )


def features(source: str) -> Path:
    return outcomes.features(DATA / source, source.removesuffix("/cells.xml").replace("/", "-"))


def builtin(scratch: Path) -> None:
    print("The built-in model")
    for name, source in SETS.items():
        report(name, Outcome("-f", features(source)))


def _restained(image: Image.Image, powers: tuple[float, float, float]) -> Image.Image:
    return Image.fromarray(np.uint8(255 * (np.asarray(image) / 255) ** np.array(powers)))


ALTERATIONS = {
    "half the size": lambda image: image.reduce(2),
    "out of focus": lambda image: image.filter(ImageFilter.GaussianBlur(image.width / 200)),
    "paler": lambda image: _restained(image, (0.65, 0.65, 0.65)),
    "darker, bluer": lambda image: _restained(image, (1.5, 1.3, 1.1)),
    "white border": lambda image: ImageOps.expand(image, 10, "white"),
}


def altered(scratch: Path) -> None:
    print("Raabin, which was never trained on, as other microscopes might show it")
    for name, alter in ALTERATIONS.items():
        for path in (DATA / "raabin").glob("*/*"):
            (folder := scratch / name / path.parent.name).mkdir(parents=True, exist_ok=True)
            with Image.open(path) as image:
                alter(image.convert("RGB")).save(folder / f"{path.stem}.bmp")
        report(name, Outcome(scratch / name))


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
        classes = Outcome(source).classes
        given = [class_numbered(label).name for label in classes[classes != 0]]
        print(f"  {name:12}{len(given)} of {len(classes)}", *sorted(set(given)), sep="; ")


def _adapted(cells: list[Cell], scratch: Path) -> tuple[Path, Outcome]:
    """The built-in model adapted with these Raabin cells, and its outcome on the others."""
    model, chosen, data = scratch / "adapted.model", scratch / "chosen.txt", features("raabin")
    chosen.write_text("".join(f"{cell.image}\n" for cell in cells))
    run("train", "-q", "--data", data, f"--only=image=@{chosen}", "--adapt", "builtin", "-o", model)
    return model, Outcome("-l", model, "-f", data, f"--except=image=@{chosen}")


def adapt(scratch: Path) -> None:
    print(f"Raabin after --adapt with {CELLS_A_CLASS} cells a class; means of {DRAWS} draws")
    cells, before = Databases([DATA / "raabin"]).cells(), Outcome("-f", features("raabin"))
    labels = np.array([cell.label for cell in cells])
    others = [group for group in np.unique(before.groups) if group != MONOCYTE]
    figures, changes = [], []
    for draw in range(DRAWS):
        order = np.random.default_rng(draw).permutation(len(cells))
        chosen = [cells[i] for c in set(labels) for i in order[labels[order] == c][:CELLS_A_CLASS]]
        model, rest = _adapted(chosen, scratch)
        pbc = Outcome("-l", model, "-f", features("pbc/test"))
        figures.append((rest.balanced_accuracy(), 1 - rest.trusted.mean(), 1 - pbc.right.mean()))
        _, rest = _adapted([cell for cell in chosen if cell.label == MONOCYTE], scratch)
        changes.append([100 * (rest.recall(group) - before.recall(group)) for group in others])
    accuracy, abstained, error = np.mean(figures, axis=0)
    print(
        f"  the other cells: balanced accuracy {accuracy:.1%} (worst {min(figures)[0]:.1%}),"
        f" abstained {abstained:.1%}; PBC test error {error:.2%}"
    )
    for group, change in zip(others, np.mean(changes, axis=0), strict=True):
        print(f"  with the monocytes alone, recall of {class_numbered(group).name}: {change:+.1f}")


def own(scratch: Path) -> None:
    print("cellfeatures pbc/train; train")
    model = scratch / "own.model"
    run("train", "-q", "--data", features("pbc/train"), "-o", model)
    for name, source in SETS.items():
        report(name, Outcome("-l", model, "-f", features(source)))


def unseen(scratch: Path) -> None:
    print("Cells of a class left out of pbc/train that get class 0")
    data, model = features("pbc/train"), scratch / "lacking.model"
    for label in (2, 3, 4, 5, 102, 25, 132):
        run("train", "-q", "--data", data, "--drop", label, "-o", model)
        outcome = Outcome("-l", model, "-f", features("pbc/test"))
        share = 1 - outcome.trusted[(outcome.labels == label) | (outcome.groups == label)].mean()
        print(f"  {class_numbered(label).name:22}{share:5.0%}")


def speed(scratch: Path) -> None:
    cells = write_varied_boxes(DATA / "pbc/test-xml", folder := scratch / "varied")
    rate = len(cells) / min(run("predict", "-q", folder).seconds for _ in range(2))
    peer = yardstick_rate(folder)
    print(
        f"predict, boxes of varied size: {rate:.0f} cells/s, {rate / peer:.2f} times the yardstick"
    )
    print(hardware())


PARTS = {part.__name__: part for part in (builtin, altered, strangers, adapt, own, unseen, speed)}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts or PARTS:
            PARTS[part](Path(scratch))


if __name__ == "__main__":
    main()
