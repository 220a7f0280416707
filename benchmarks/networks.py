"""A network as a descriptor, alone and added to a preset's own.

python benchmarks/networks.py NETWORK.onnx --hep2 I3A_FOLDER --mitosis Glioma_MDC_2025_training
"""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import hep2
import mitosis
from harness import run

from cellmorph_cli import api
from cellmorph_cli.learn.parallel import use_threads
from cellmorph_cli.recipes.presets.catalogue import PRESETS

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
TILES = 378, 1439  # those of one magnification


def feature_files(cells: Path, preset: str, network: str, jobs: int) -> Iterator[tuple[str, Path]]:
    """Each cell is described once: the later files take their blocks from the first."""
    both, part, named = cells.with_name("both"), cells.with_name("part"), f"onnx:{network}"
    settings = {"preset": preset, "replace": True, "jobs": jobs}
    api.extract(cells, output=both, descriptors=["preset", named], **settings)
    for title, descriptor in ("the preset's own", "preset"), ("the network", named):
        api.extract(cells, output=shutil.copy(both, part), descriptors=[descriptor], **settings)
        yield title, part
    yield "both", both


def on_hep2(folder: Path, network: str, every: int, work: Path, jobs: int) -> None:
    print(len(hep2.write_database(folder, every, work / "hep2.xml")), "HEp-2 cells")
    for title, data in feature_files(work / "hep2.xml", "hep2", network, jobs):
        hep2.accuracies(data, title, hep2.ensemble("hep2", dict(PRESETS["hep2"].settings)))


def on_mitoses(folder: Path, network: str, every: int, work: Path, jobs: int) -> None:
    truth, common = mitosis.tiles(folder, TILES, "json")[::every], ("-q", "-j", jobs)
    candidates = work / "candidates.xml"
    run("cellmorph", "detect", "--preset", "mitosis", *common, "--truth", *truth, output=candidates)
    for title, data in feature_files(candidates, "mitosis", network, jobs):
        figures = json.loads(run("train", "--data", data, "-f", 5, "--json", *common).output)
        found = next(each for each in figures["per_class"] if each["name"] == "mitosis")
        precision, recall = found["precision"], found["recall"]
        print(
            f"{title}: {len(truth)} tiles, {figures['cells']} candidates, {found['cells']} in "
            f"mitoses; precision {precision:.3f}, recall {recall:.3f}, "
            f"F-measure {2 * precision * recall / (precision + recall):.3f}",
            flush=True,
        )


@click.command(help=__doc__)
@click.argument("network")
@click.option("--hep2", "cells", type=FOLDER)
@click.option("--mitosis", "tiles", type=FOLDER)
@click.option("--every", default=4, help="Take every Nth cell or tile.")
@click.option("-j", "--jobs", default=2)
def main(network: str, cells: Path | None, tiles: Path | None, every: int, jobs: int) -> None:
    use_threads(jobs)
    for measure, folder in (on_hep2, cells), (on_mitoses, tiles):
        if folder:
            with tempfile.TemporaryDirectory() as work:
                measure(folder, network, every, Path(work), jobs)


if __name__ == "__main__":
    main()
