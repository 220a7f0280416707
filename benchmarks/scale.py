"""Time and peak memory on large archives, and of `train` on tables of hard shapes.

    python benchmarks/scale.py [10000] [100000] [shapes] [distinct]

An archive is PBC's training images over and over, each file with other bytes and another box, in
folders of 200. It takes 16 kB a cell. As cells repeat, it says nothing about accuracy.
`distinct` trains on varied copies, beside scikit-learn-intelex, and needs the `bench` extra.
Making them takes minutes, so $CELLMORPH_VARIED may give the full path of a file to keep them in.
"""

import json
import multiprocessing
import os
import time
from contextlib import chdir
from functools import partial
from multiprocessing.synchronize import Event
from pathlib import Path

import numpy as np
from harness import DATA, Run, hardware, row, run, run_parts

from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.jobs.training.trainer import TrainingSet
from cellmorph_cli.learn.examples import matrix
from cellmorph_cli.learn.wrappers.scaling import Scaling
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.libsvm_writing import libsvm_text

COPIES = 13  # with PBC's 7,200 cells, 100,800 rows
VARIED = os.environ.get("CELLMORPH_VARIED", "varied")
PEER_SECONDS = 120  # after which the peer is stopped


def write_archive(archive: Path, count: int) -> None:
    rng, sources = np.random.default_rng(0), Databases([DATA / "pbc/train-xml"]).mentions()
    for first in range(0, count, 200):
        (slide := archive / f"slide{first // 200}").mkdir(parents=True)
        cells = []
        for number in range(first, min(first + 200, count)):
            source, image = sources[number % len(sources)], f"{number}.jpg"
            (slide / image).write_bytes(Path(source.image).read_bytes() + b"%d" % number)
            box = Box(*rng.integers(75, 126, 2).tolist(), 160, 160)
            cells.append(source._replace(image=image, id=number, box=box, slide=slide.name))
        (slide / "cells.xml").write_bytes(native_xml(cells))


JOBS = {
    "`cellfeatures --preset thesis`": "cellfeatures archive --preset thesis",
    "The same again, with nothing to do": "cellfeatures archive",
    "`train -o`": "train -o cells.model",
    "`predict -f`": "predict -l small.model -f cellfeatures.data",
    "`predict DB`": "predict -l small.model archive",
    "`tolibsvm`": "tolibsvm",
    "`extractcellinfo`": "extractcellinfo -1 archive",
}


def measured(work: str, rows: int, line: str) -> Run:
    done = run(*line.split(), "-q", output=None if "--json" in line else Path(os.devnull))
    row(work, f"{rows:,}", f"{done.seconds:.1f} s", f"{done.megabytes:.0f} MB")
    return done


def archive(count: int) -> None:
    os.mkdir(str(count))
    with chdir(str(count)):
        write_archive(Path("archive"), count)
        run("cellfeatures", DATA / "pbc/test-xml", "--preset", "thesis", "-q", "-o", "small")
        run("train", "--data", "small", "-q", "-o", "small.model")
        for name, line in JOBS.items():
            measured(name, count, line)


def shapes() -> None:
    """Synthetic libSVM text. A sparse line has its label's index and 10, 30 or 50 others."""
    rng = np.random.default_rng(0)

    def train_on(work: str, lines: list[str]) -> None:
        Path("text").write_text("".join(lines))
        measured(f"`train -o`, {work}", len(lines), "train --data text -o text.model")

    labels = np.arange(2400) % 400
    x = rng.normal(size=(400, 50))[labels] + rng.normal(size=(2400, 50))
    train_on("400 classes", libsvm_text(labels.tolist(), x.astype(np.float32)).splitlines(True))
    for pool, stated in (1000, 10), (99_000, 10), (99_000, 30), (99_000, 50):
        indices, lines = rng.choice(np.arange(3, 100_000), pool, replace=False), []
        for label in [1, 2] * 1000:
            some = [label, *np.sort(rng.choice(indices, stated, replace=False))]
            lines.append(f"{label} {' '.join(f'{i}:{rng.random():.3f}' for i in some)}\n")
        train_on(f"sparse lines, each with {stated} of {pool:,} indices up to 100,000", lines)


def peer_fit(svm: dict, started: Event) -> None:
    """One fit of scaled rows, where `train` also reads, scales and calibrates."""
    from sklearnex.svm import SVC

    with FeatureFile(VARIED) as features:
        examples = TrainingSet.read(features, Problem()).examples
    x = matrix(examples.blocks)
    x = Scaling.fit(x)(x)
    started.set()
    SVC(C=svm["cost"], gamma=0.5 / svm["parameter"], cache_size=2000).fit(x, examples.labels)


def distinct() -> None:
    extraction = "--preset", "thesis", "--augment", COPIES, "-q", "-o", VARIED
    run("cellfeatures", DATA / "pbc/train-xml", *extraction)
    rows = 7200 * (1 + COPIES)
    ours = measured("`train -o`, varied copies", rows, f"train --data {VARIED} -o model --json")
    context = multiprocessing.get_context("spawn")
    started = context.Event()
    peer = context.Process(target=peer_fit, args=(json.loads(ours.output)["svm"], started))
    peer.start()
    while peer.is_alive() and not started.wait(1):
        pass
    start = time.perf_counter()
    peer.join(PEER_SECONDS)
    seconds, bound = time.perf_counter() - start, "at least " if peer.is_alive() else ""
    if peer.exitcode:
        raise SystemExit(f"the peer ended with code {peer.exitcode}")
    peer.kill()
    beside = f"{bound}{seconds:.0f} s ({bound}{seconds / ours.seconds:.1f}× ours)"
    row("One fit of those by scikit-learn-intelex", f"{rows:,}", beside, "")


PARTS = {str(count): partial(archive, count) for count in (10_000, 100_000)}
PARTS |= {"shapes": shapes, "distinct": distinct}

if __name__ == "__main__":
    print(f"{hardware()}\n\n| Work | Rows | Time | Largest process |\n| --- | --- | --- | --- |")
    run_parts(PARTS)
