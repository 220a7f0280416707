"""Time and peak memory of each command on large archives.

    python benchmarks/scale.py [CELLS...]        (default: 10000 100000)

An archive is PBC's training images over and over, each file with other bytes and another box, in
folders of 200. It takes 16 kB a cell. As cells repeat, it says nothing about accuracy.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import DATA, hardware, run

from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.formats.xml_writing import native_xml
from cellmorph_cli.imaging.box import Box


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


def measure(count: int) -> None:
    write_archive(Path("archive"), count)
    run("cellfeatures", DATA / "pbc/test-xml", "--preset", "thesis", "-q", "-o", "small")
    run("train", "--data", "small", "-q", "-o", "small.model")
    for name, line in JOBS.items():
        seconds, megabytes, _ = run(*line.split(), "-q", output=Path(os.devnull))
        print(f"| {name} | {count:,} | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    print(f"{hardware()}\n\n| Work | Cells | Time | Largest process |\n| --- | --- | --- | --- |")
    for count in map(int, sys.argv[1:] or (10_000, 100_000)):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            measure(count)
