"""The learners on the same data, and the figures that their papers ask for.

    python benchmarks/learners.py [PART]... [--hep2 FOLDER] [--keep FOLDER]

Needs the `bench` extra and the real images. Run nothing else meanwhile.
"""

import json
import os
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import click
import numpy as np
from harness import DATA, best_of, hardware, row, run
from hep2 import write_database
from threadpoolctl import threadpool_limits

from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.jobs.training.choices import Choices, make_trainer
from cellmorph_cli.jobs.training.trainer import TrainingSet
from cellmorph_cli.learn.classifiers.rvm import Rvm
from cellmorph_cli.learn.examples import Examples, guess, matrix
from cellmorph_cli.learn.parallel import use_threads
from cellmorph_cli.learn.svm.kernels import Kernel
from cellmorph_cli.learn.validation.metrics import Confusion
from cellmorph_cli.learn.wrappers.scaling import Scaling
from cellmorph_cli.recipes.presets.catalogue import choose_recipe
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.model import load_model

EIGHT_CLASSES = {1: 30, 6: 30, 101: 132, 9: 132, 10: 132}
MERGES = [f"--merge={member}={group}" for member, group in EIGHT_CLASSES.items()]
COMPARED = ["svm", "rvm", "elm", "network", "two-stage", "ensemble", "svm --select 50"]
PEER_CELLS = 1000  # fastrvm takes minutes on twice as many
DRAWS, LARGEST_CLASS = 10, 1000
ARTICLE_STEP = 18  # every 18th HEp-2 cell keeps leave-one-out to minutes


def features(database: Path, preset: str) -> str:
    path = f"{database.stem}-{preset}.data"
    if not os.path.exists(path):
        run("cellfeatures", database, "--preset", preset, "-o", path, "-q")
    return path


def pbc(preset: str) -> list[str]:
    return [features(DATA / f"pbc/{part}-xml", preset) for part in ("train", "test")]


def examples(path: str) -> Examples:
    with FeatureFile(path) as file:
        return TrainingSet.read(file, Problem(EIGHT_CLASSES)).examples


def train(data: str, *options: object) -> dict:
    return json.loads(run("train", "--data", data, "--json", "-q", *options).output)


def comparison(preset: str) -> None:
    training, test = pbc(preset)
    unseen = examples(test)
    row(preset, "error", "vectors", "model", "training", "prediction")
    for name in COMPARED:
        options = "--learner", *name.split(), *MERGES, "-j", 1, "-o", "model"
        fit = run("train", "--data", training, "--json", "-q", *options)
        fitted, model = json.loads(fit.output), load_model("model")
        vectors = fitted.get("svm", {}).get("support_vectors", "")
        seconds = best_of(3, partial(model.classifier.answers, unseen.blocks))
        row(
            f"`{name}`",
            f"{train(test, '-l', 'model')['error']:.2%}",
            fitted.get("rvm", {}).get("relevance_vectors", vectors),
            f"{os.path.getsize('model') / 1e6:.1f} MB",
            f"{fit.seconds:.1f} s",
            f"{1e6 * seconds / len(unseen):.0f} µs",
        )


def against_fastrvm() -> None:
    """The same scaled cells and the same kernel, on one core."""
    from fastrvm import RVC

    training, test = map(examples, pbc("thesis"))
    row("problem", "machine", "fit", "vectors", "error")
    for title, classes in (("8 classes", np.unique(training.labels)), ("2 classes", [30, 132])):
        some = training.take(np.flatnonzero(np.isin(training.labels, classes))[:PEER_CELLS])
        unseen = test.take(np.flatnonzero(np.isin(test.labels, classes)))
        scaling = Scaling.fit(matrix(some.blocks))
        x, z = scaling(matrix(some.blocks)), scaling(matrix(unseen.blocks))
        kernel, scaled = Kernel().fitted(x), Examples.of(x, some.labels)
        plain = Rvm(kernel, "ovr" if len(classes) > 2 else "ovo", toll=0, sharing=0)
        for name, learner in (("ours", Rvm(kernel)), ("ours, Tipping's model", plain)):
            fitted, seconds = learner.fit(scaled), best_of(3, partial(learner.fit, scaled))
            error = np.mean(guess(fitted, {"x": z}) != unseen.labels)
            row(title, name, f"{seconds:.2f} s", len(fitted.relevance_vectors), f"{error:.1%}")
        peer = RVC(gamma=0.5 / kernel.parameter)
        seconds = best_of(1, partial(peer.fit, x.astype(float), some.labels))
        error = np.mean(peer.predict(z) != unseen.labels)
        row(title, "fastrvm", f"{seconds:.2f} s", len(peer.relevance_), f"{error:.1%}")


def radiographs() -> None:
    data = features(DATA / "mednist", "pixelmap")
    for learner in ("two-stage", "two-stage --set stages=1", "svm", "rvm", "elm"):
        figures = train(data, "-f", 5, "--repeats", 10, "--learner", *learner.split())
        errors = figures["repeats"]["error"]
        shares = errors["mean"], max(errors["values"]), min(errors["values"])
        row(f"`{learner}`", "{:.2%} ({:.2%} to {:.2%})".format(*(1 - e for e in shares)))


def unbalanced_draw(cells: Examples, seed: int) -> Examples:
    """Sizes fall evenly in ratio, to a hundredth. Which class has which size is random."""
    rng = np.random.default_rng(seed)
    classes, counts = np.unique(cells.labels, return_counts=True)
    sizes = np.geomspace(LARGEST_CLASS, LARGEST_CLASS / 100, len(classes)).round().astype(int)
    while (counts[order := rng.permutation(len(classes))] < sizes).any():
        pass
    pools = (np.flatnonzero(cells.labels == label) for label in classes[order])
    drawn = [rng.permutation(pool)[:size] for pool, size in zip(pools, sizes, strict=True)]
    return cells.take(np.concatenate(drawn))


def unbalanced() -> None:
    row("preset", "first stage", "both stages", "gain", "balanced SVM")
    for preset in ("pixelmap", "thesis", "blood"):
        (training, test), table = map(examples, pbc(preset)), []
        for seed in range(DRAWS):
            staged, weighted = (
                make_trainer(choices, choose_recipe(preset))
                .learner()
                .fit(unbalanced_draw(training, seed))
                for choices in (Choices("two-stage"), Choices(class_weight="balanced"))
            )
            guesses = (guess(fitted, test.blocks) for fitted in (staged.first, staged, weighted))
            table.append([Confusion.of(test.labels, g).balanced_accuracy for g in guesses])
        first, both, weighted = 100 * np.transpose(table)
        gains = both - first
        gain = f"{gains.mean():.1f} ({gains.min():.1f} to {gains.max():.1f})"
        row(
            f"`{preset}`",
            f"{first.mean():.1f}%",
            f"{both.mean():.1f}%",
            gain,
            f"{weighted.mean():.1f}%",
        )


def accuracy(error: dict) -> str:
    low, high = error["interval"]
    mean, deviation = 1 - error["mean"], 100 * error["deviation"]
    return f"{mean:.1%} ± {deviation:.1f} ({1 - high:.1%} to {1 - low:.1%})"


def best_ten(folder: Path) -> None:
    for every, protocol in (
        (ARTICLE_STEP, "-f loo"),
        (ARTICLE_STEP, "--repeats 100"),
        (1, "--repeats 10"),
    ):
        database = Path(f"hep2-{every}.xml")
        write_database(folder, every, database)
        data = features(database, "hep2")
        results = [
            train(data, "--learner", "svm", *protocol.split(), *select)
            for select in (["--select", 10], ["--select", 50], [])
        ]
        errors = (
            figures.get("leave_one_out") or figures["repeats"]["error"] for figures in results
        )
        row(results[0]["cells"], f"`{protocol}`", *map(accuracy, errors))
    print("The ten:", *train(data, "--select", 10)["selected"])


PARTS = {
    "thesis": partial(comparison, "thesis"),
    "blood": partial(comparison, "blood"),
    "fastrvm": against_fastrvm,
    "radiographs": radiographs,
    "unbalanced": unbalanced,
}
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--hep2", type=FOLDER, help="Select features on the I3A cells in this folder.")
@click.option("--keep", type=FOLDER, help="Keep feature files here, and use those already there.")
def main(parts: Iterable[str], hep2: Path | None, keep: Path | None) -> None:
    print(hardware())
    use_threads(1)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        os.chdir(keep or scratch)
        for part in parts or ([] if hep2 else PARTS):
            print(f"\n{part}")
            PARTS[part]()
        if hep2:
            best_ten(hep2)


if __name__ == "__main__":
    main()
