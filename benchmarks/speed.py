"""Time extraction, training, prediction and start-up, each beside its peer, in one run.

    python benchmarks/speed.py [extraction] [training] [svc] [tuning] [libsvm] [startup]

Needs the `bench` extra, LIBSVM's tools and the real images. Run nothing else meanwhile.
"""

from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from harness import DATA, best_of, hardware, run, run_parts, yardstick_rate
from sklearn.datasets import load_digits, make_classification
from sklearnex.svm import SVC
from varied_boxes import write_varied_boxes

from cellmorph_cli import estimators
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.jobs.training.trainer import TrainingSet
from cellmorph_cli.learn.examples import Examples, matrix
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.svm.tuning import Tuned
from cellmorph_cli.learn.validation.cross_validation import held_out_scores, inner_tests
from cellmorph_cli.learn.validation.folds import make_folds
from cellmorph_cli.learn.wrappers.scaling import Scaled, Scaling
from cellmorph_cli.storage.feature_file import FeatureFile

TRAIN = DATA / "pbc/train-xml"
THESIS = "--preset", "thesis", "-q"


def report(work: str, ours: float, peer_name: str, peer: float) -> None:
    print(
        f"| {work} | {ours:.3f} s | {peer_name} | {peer:.3f} s | {peer / ours:.2f}× |", flush=True
    )


def whole(repeats: int, *command: object) -> float:
    return best_of(repeats, lambda: run(*command))


def extraction() -> None:
    cells = write_varied_boxes(TRAIN, Path("varied"))
    for name, folder in (("160 × 160 boxes", TRAIN), ("boxes of 119 to 267", Path("varied"))):
        ours = min(run("cellfeatures", folder, *THESIS, "-o", f"{name}{n}").seconds for n in "ab")
        peer = len(cells) / yardstick_rate(folder)
        report(f"`cellfeatures --preset thesis`, {name}", ours, "OpenCV + SciPy", peer)


@cache
def write_features_and_model() -> None:
    run("cellfeatures", TRAIN, *THESIS)
    run("train", "-q", "-o", "cells.model")


def read_examples() -> tuple[Examples, np.ndarray]:
    """Also scaled for the peers, which are spared the scaling and the constant features."""
    write_features_and_model()
    with FeatureFile("cellfeatures.data") as features:
        examples = TrainingSet.read(features, Problem()).examples
    x = matrix(examples.blocks)
    return examples, Scaling.fit(x)(x)


def peer_fit(x: np.ndarray, labels: np.ndarray, width: float, cost: float) -> SVC:
    return SVC(C=cost, gamma=0.5 / width, cache_size=2000).fit(x, labels)


def peer_folds(x: np.ndarray, labels: np.ndarray, tests: list, width: float, cost: float) -> None:
    for test in tests:
        peer_fit(np.delete(x, test, 0), np.delete(labels, test), width, cost).predict(x[test])


def training() -> None:
    (examples, x), learner = read_examples(), Scaled(Svm())
    svm, tests = learner.fit(examples).inner, make_folds(examples, 5).tests
    setting = svm.kernel.parameter, svm.cost
    ours = best_of(3, lambda: held_out_scores(learner, examples, tests))
    peer = best_of(2, lambda: peer_folds(x, examples.labels, tests, *setting))
    report("5 folds, inside the process", ours, "scikit-learn-intelex", peer)
    for count in (1000, len(examples)):
        some = examples.take(np.arange(count))
        ours = best_of(10, lambda some=some: learner.fit(some))
        peer = best_of(
            10 if count < 2000 else 2,
            lambda some=some: peer_fit(x[: len(some)], some.labels, *setting),
        )
        report(f"One fit, {count:,} cells, inside the process", ours, "scikit-learn-intelex", peer)


def svc() -> None:
    """Both with their default parameters. Every fifth row is kept back, to compare guesses."""
    examples, scaled = read_examples()
    for name, (x, labels) in {
        "digits": load_digits(return_X_y=True),
        "PBC": (scaled, examples.labels),
        "synthetic, tall": make_classification(12_000, 20, n_informative=10, random_state=0),
        "synthetic, wide": make_classification(
            1500, 2000, n_informative=50, n_classes=4, random_state=0
        ),
    }.items():
        kept_back, machines = np.arange(len(x)) % 5 == 0, (estimators.SVC(), SVC())
        table = x[~kept_back], labels[~kept_back]
        ours, peer = (best_of(3, partial(machine.fit, *table)) for machine in machines)
        alike = np.mean(np.equal(*(machine.predict(x[kept_back]) for machine in machines)))
        shape = "{:,} × {:,}".format(*table[0].shape)
        work = f"`SVC().fit`, {name}, {shape} ({alike:.1%} of guesses alike)"
        report(work, ours, "scikit-learn-intelex", peer)


def tuning() -> None:
    (examples, x), tuned = read_examples(), Tuned(Svm())
    tests = inner_tests(examples, tuned.tuning_folds)

    def grid() -> None:
        for kernel, cost in product(tuned.kernels(x), tuned.costs()):
            peer_folds(x, examples.labels, tests, kernel.parameter, cost)
        peer_fit(x, examples.labels, tuned.kernels(x)[0].parameter, Svm().kernel.kind.cost)

    ours = whole(2, "train", "--tune", "-q", "-o", "tuned.model")
    report("`train --tune`", ours, "its grid and folds in scikit-learn-intelex", best_of(1, grid))


def libsvm() -> None:
    svm = Scaled(Svm()).fit(read_examples()[0]).inner
    run("tolibsvm", output=Path("raw"))
    run("svm-scale", "raw", output=Path("scaled"))
    train = "svm-train", "-q", "-m", 2000, "-c", svm.cost, "-g", 0.5 / svm.kernel.parameter
    ours = whole(5, "train", "-f", 5)
    report("`train -f 5`", ours, "`svm-train -v 5`", whole(1, *train, "-v", 5, "scaled"))
    run(*train, "scaled", "libsvm.model")
    ours = whole(5, "predict", "-l", "cells.model", "-f", "cellfeatures.data")
    peer = whole(1, "svm-predict", "scaled", "libsvm.model", "guesses")
    report("`predict -f`", ours, "`svm-predict`", peer)


def startup() -> None:
    write_features_and_model()
    slide = min(TRAIN.iterdir())
    cell = Databases([slide]).mentions()[0]
    box = "-x", 100, "-y", 101, "-w", 160, "-h", 160
    run("jpeg-genfeature", "-i", cell.image, *box, *THESIS, "-o", "one.feat")
    for work, command, imports in (
        ("`cellmorph --help`", ("cellmorph", "--help"), "click, lxml.etree"),
        ("`extractcellinfo`, 200 cells", ("extractcellinfo", "-1", slide), "click, lxml.etree"),
        (
            "`predict -f`, one cell",
            ("predict", "-l", "cells.model", "-f", "one.feat"),
            "numpy, click",
        ),
    ):
        peer = whole(15, "python", "-c", f"import {imports}")
        report(work, whole(15, *command), f"`import {imports}`", peer)


PARTS = {part.__name__: part for part in (extraction, training, svc, tuning, libsvm, startup)}

if __name__ == "__main__":
    print(f"{hardware()}; 7,200 PBC cells and whole processes, unless a row says otherwise\n")
    print("| Work | cellmorph | Peer | Its time | Ratio |\n| --- | --- | --- | --- | --- |")
    run_parts(PARTS)
