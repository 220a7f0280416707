"""Accuracy and time on the I3A Task 1 cells: python benchmarks/hep2.py FOLDER.

FOLDER holds gt_training.csv and, in subfolders, the images named by their ids.
"""

import csv
import tempfile
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from harness import hardware, milliseconds, run
from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import parse_class
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.descriptors.texture import lbp
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jobs.training.trainer import examples_of
from cellmorph_cli.learn.examples import Examples
from cellmorph_cli.learn.learners import assemble
from cellmorph_cli.learn.parallel import use_threads
from cellmorph_cli.learn.specification import Specification
from cellmorph_cli.learn.validation.cross_validation import cross_validate
from cellmorph_cli.learn.validation.folds import make_folds
from cellmorph_cli.learn.validation.metrics import Confusion
from cellmorph_cli.learn.wrappers.ensemble import RULES
from cellmorph_cli.recipes.presets.catalogue import PRESETS, choose_recipe
from cellmorph_cli.storage.feature_file import FeatureFile

FOLDS = 5
REPEATS = range(11199, 11393)  # copies of ids 11005 to 11198
CELLS_TIMED = 200


def write_database(folder: Path, every: int, path: Path) -> list[Path]:
    """The images that it lists."""
    images = {int(image.stem): image.resolve() for image in folder.glob("*/*.png")}
    with open(folder / "gt_training.csv", newline="") as file:
        labels = {int(number): name for number, name in list(csv.reader(file))[1:]}
    numbers = [number for number in sorted(labels) if number not in REPEATS][::every]
    cells = (Cell(str(images[n]), None, n, *parse_class(labels[n])[:2]) for n in numbers)
    path.write_bytes(native_xml(cells))
    return [images[number] for number in numbers]


def splits(path: Path) -> tuple[Examples, dict[str, list[np.ndarray]]]:
    with FeatureFile(str(path)) as features:
        cells = features.cells
        examples = examples_of(features, cells)
    rows = examples.originals
    rows = rows[np.argsort([int(cells[place].id) for place in examples.cells[rows]])]
    labels = examples.labels[rows]
    runs = [np.array_split(rows[labels == label], FOLDS) for label in np.unique(labels)]
    consecutive = [np.concatenate(fold) for fold in zip(*runs, strict=True)]
    return examples, {"consecutive": consecutive, "random": make_folds(examples, FOLDS).tests}


def accuracies(path: Path, title: str, trial: Callable[[Examples, Examples], dict]) -> None:
    """Prints the mean class accuracy of each named set of guesses that `trial` returns."""
    examples, folds = splits(path)
    table: dict[str, str] = {}
    for tests in folds.values():
        results = cross_validate(trial, examples, tests)
        for name in results[0]:
            guesses = np.concatenate([result[name] for result in results])
            confusion = Confusion.of(examples.labels[np.concatenate(tests)], guesses)
            table[name] = table.get(name, f"  {name:24}") + f"{confusion.balanced_accuracy:13.1%}"
    print(f"{title:26}" + "".join(f"{name:>13}" for name in folds))
    print(*table.values(), sep="\n", flush=True)


def ensemble(preset: str, settings: dict) -> Callable[[Examples, Examples], dict]:
    def trial(training: Examples, test: Examples) -> dict:
        fitted = assemble(Specification("ensemble", settings, roles=PRESETS[preset].roles)).fit(
            training
        )
        scores = fitted.member_scores(test.blocks)
        own = {name: scores[..., place] for place, name in enumerate(fitted.names)}
        each = own | {f"ensemble, {settings['rule']}": scores @ fitted.weights}
        return {name: fitted.classes[values.argmax(axis=1)] for name, values in each.items()}

    return trial


def descriptor_times(preset: str, pictures: list[np.ndarray]) -> None:
    recipe, times = choose_recipe(preset), {}
    for name, step in zip(recipe.block_names(), recipe.descriptors, strict=True):
        describe, family = step.module().describe, name.partition("/")[0]
        times[family] = times.get(family, 0) + milliseconds(
            lambda rgb, f=describe, p=step.parameters: f(Patch(rgb), **p), pictures
        )
    print(f"{preset}, ms a cell:", ", ".join(f"{name} {ms:.2f}" for name, ms in times.items()))


def lbp_against_scikit_image(pictures: list[np.ndarray]) -> None:
    """Ours starts from RGB and ends with a histogram; theirs only makes the codes."""
    from skimage.feature import local_binary_pattern

    greys = [rgb[..., 0].copy() for rgb in pictures]
    for radius, points in lbp.CIRCLES:
        ours = milliseconds(
            lambda rgb, r=radius, p=points: lbp.describe(Patch(rgb), [(r, p)]), pictures
        )
        theirs = milliseconds(
            lambda grey, r=radius, p=points: local_binary_pattern(grey, p, r, "uniform"), greys
        )
        print(
            f"LBP, radius {radius}, {points} points: {ours:.3f} ms, "
            f"scikit-image {theirs:.3f} ms, {theirs / ours:.1f} times as fast"
        )


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--preset", "presets", multiple=True, default=["hep2", "hep2-paper"])
@click.option("--every", default=1, help="Take every Nth cell.")
@click.option("--augment", "copies", default=0, help="Train on N more poses of each cell.")
@click.option("--rule", type=click.Choice(RULES), help="In place of the preset's.")
@click.option("--only", type=click.Choice(["accuracy", "descriptors", "commands"]))
@click.option("-j", "--jobs", default=2)
def main(
    folder: Path, presets: list[str], every: int, copies: int, rule: str | None,
    only: str | None, jobs: int,
) -> None:  # fmt: skip
    use_threads(jobs)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        images = write_database(folder, every, work / "cells.xml")
        print(f"{hardware()}; {len(images):,} cells")

        def extract(output: Path, *options: object) -> float:
            options = "-q", "-o", output, "-j", jobs, *options
            return run("cellfeatures", work / "cells.xml", *options).seconds

        if only in (None, "descriptors"):
            some = images[:: max(len(images) // CELLS_TIMED, 1)]
            pictures = [np.asarray(Image.open(image).convert("RGB")) for image in some]
            lbp_against_scikit_image(pictures)
            for preset in presets:
                descriptor_times(preset, pictures)
        if only == "descriptors":
            return
        for preset in presets:
            data = work / f"{preset}.data"
            settings = dict(PRESETS[preset].settings) | ({"rule": rule} if rule else {})
            extraction = extract(data, "--preset", preset, "--augment", copies)
            if only != "accuracy":
                options = "--learner", "ensemble", "--set", f"rule={settings['rule']}", "-j", jobs
                training = run("train", "-q", "--data", data, *options, "-o", work / "m").seconds
                print(f"{preset}: cellfeatures {extraction:.0f} s, train {training:.0f} s")
            if only != "commands":
                accuracies(data, preset, ensemble(preset, settings))


if __name__ == "__main__":
    main()
