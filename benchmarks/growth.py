"""Time and peak memory of adding a day's 200 cells to a very large feature file.

    python benchmarks/growth.py [CELLS]        (default: 1000000)

The file lists made-up cells, each with its own path, hash and box, on slides of 200. All have the
features of one real cell, so no images are needed. A million take 3 GB of temporary space.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import hardware, row, run
from scale import write_archive

from cellmorph_cli.cells.identity import digest
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.storage.feature_cells import Contents
from cellmorph_cli.storage.feature_draft import open_draft
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.feature_rows import unstack


def write_features(path: str, count: int, like: str) -> None:
    with FeatureFile(like) as real:
        recipe, examples = real.recipe, real.cells
        rows = unstack(real.layout, real.blocks(examples[:1]))
    sides = np.random.default_rng(0).integers(75, 200, (count, 4))
    cells = []
    with open_draft(path, recipe) as draft:
        for number in range(count):
            slide = f"/srv/haematology/archive/patient{number // 400}/slide{number // 200}"
            cell = examples[number % len(examples)]._replace(
                image=f"{slide}/cell_{number}.jpg", box=Box(*sides[number].tolist()), id=number,
                slide=slide, patient=f"patient{number // 400}", database=f"{slide}/cells.xml",
                content=digest(b"%d" % number),
            )  # fmt: skip
            cells.append(cell)
            draft.add(cell, rows)
        draft.publish(recipe, Contents(cells, [], []), [], "cellfeatures")


def measure(count: int) -> None:
    write_archive(Path("today"), 200)
    run("cellfeatures", "today", "-o", "small", "-q")
    # In a process of its own, or its memory would count as that of the commands.
    writer = multiprocessing.Process(target=write_features, args=("large", count, "small"))
    writer.start()
    writer.join()
    if writer.exitcode:
        sys.exit("the large file could not be written")
    for work in ("Adding 200 cells with `--append`", "The same again, with nothing to do"):
        seconds, megabytes, _ = run("cellfeatures", "today", "--append", "-o", "large", "-q")
        row(work, f"{count:,}", f"{seconds:.1f} s", f"{megabytes:.0f} MB")


if __name__ == "__main__":
    print(f"{hardware()}\n\n| Work | Cells | Time | Largest process |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
