"""Time every command, preset, descriptor and learner beside the least that its job needs.

    python benchmarks/floors.py [commands] [studies] [inputs] [presets] [descriptors]
                                [kernels] [learners] [api]

The floor of a job on images is to start Python with its libraries and decode them on every core.
That of a learner is one matrix product between all the cells. Run nothing else meanwhile.
"""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import outcomes
from harness import DATA, best_of, hardware, row, run, run_parts
from PIL import Image
from scale import write_archive

from cellmorph_cli import api
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.learn.learners import LEARNERS
from cellmorph_cli.recipes.presets.catalogue import PRESETS, choose_recipe

SIZES = (1, 200, 2000)
IMAGES = "click, lxml.etree, numba, numpy, PIL.Image"
NOWHERE = Path(os.devnull)


def table(*titles: object) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def beside(ours: float, floor: float) -> str:
    return f"{ours:.2f} s ({ours / floor:.1f}×)"


def whole(line: str, repeats: int = 3) -> float:
    """The best time of a command, which finds no `out` of an earlier run."""
    times = []
    while len(times) < repeats and sum(times) < 5:
        shutil.rmtree("out", ignore_errors=True)
        os.mkdir("out")
        times.append(run(*line.split(), "-q", output=NOWHERE).seconds)
    return min(times)


@cache
def starting(imports: str) -> float:
    return best_of(5, lambda: run("python", "-c", f"import {imports}"))


@cache
def on_files(folder: str, work: object) -> float:
    paths = [cell.image for cell in api.read_cells(folder)]
    return best_of(2, lambda: [work(path) for path in paths]) / min(len(paths), os.cpu_count())


def decode(path: str) -> None:
    Image.open(path).load()


def read(path: str) -> None:
    Path(path).read_bytes()


def image_floor(folder: str) -> float:
    return starting(IMAGES) + on_files(folder, decode)


@cache
def archive(count: int) -> str:
    write_archive(Path(name := f"archive{count}"), count)
    return name


@cache
def features(count: int, preset: str) -> str:
    run("cellfeatures", archive(count), "--preset", preset, "-q", "-o", name := f"{preset}{count}")
    return name


def commands() -> None:
    table("Command", "Floor", *(f"{count:,}" for count in SIZES))
    for line in (
        "cellfeatures DB -o out/features",
        "predict DB",
        "cellmorph count DB",
        "cellmorph report DB -o out/page.html",
        "cellmorph segment DB -o out",
        "cellmorph measure DB",
        "extractcelltype eosinophil DB -o out",
    ):
        times = [
            beside(whole(line.replace("DB", archive(n))), image_floor(archive(n))) for n in SIZES
        ]
        row(f"`{line.partition(' -o')[0]}`", "decoding", *times)
    light = "click, lxml.etree, PIL.Image"
    for line in ("extractcellinfo -1 DB", "extractcellid 0 x DB -o out"):
        floors = (starting(light) + on_files(archive(n), read) for n in SIZES)
        times = (whole(line.replace("DB", archive(n))) for n in SIZES)
        row(f"`{line.partition(' -o')[0]}`", "reading", *map(beside, times, floors))
    for line in ("predict -f DATA", "tolibsvm --data DATA"):
        files = [features(n, "blood") for n in SIZES]
        floors = (starting("click, numpy") + best_of(3, partial(read, name)) for name in files)
        times = (whole(line.replace("DATA", name)) for name in files)
        row(f"`{line}`", "reading", *map(beside, times, floors))


def studies() -> None:
    """What is asked of an archive once it is a feature file."""
    data = outcomes.features(outcomes.MORE / "hospital/export", "hospital")
    cohort = f"--outcomes {outcomes.MORE / 'hospital/diagnoses.csv'} --column Diagnosis"
    table("On the hospital's feature file", "Time", "Largest process")
    for title in (
        "predict -f DATA",
        "cellmorph count DATA",
        "cellmorph verify DATA",
        "cellmorph verify DATA -o PAGE",
        "cellmorph measure DATA",
        "cellmorph measure DATA --by patient",
        "cellmorph cohort DATA OUTCOMES",
        "cellmorph report DATA --queue unsure -o PAGE",
        "cellmorph report DATA --queue disputed -o PAGE",
        "train --data DATA --adapt builtin -o MODEL",
        "tolibsvm --data DATA",
    ):
        line = title.replace("DATA", str(data)).replace("OUTCOMES", cohort)
        done = run(*line.replace("PAGE", "page.html").split(), "-q", output=NOWHERE)
        row(f"`{title}`", f"{done.seconds:.1f} s", f"{done.megabytes:.0f} MB")


def inputs() -> None:
    """The same 2,000 cells, stored in other ways."""
    table("`cellfeatures --preset thesis`, 2,000 cells", "Time (× decoding)")
    cells = api.read_cells(archive(2000))

    def tree(folder: str, path_of: object) -> str:
        def save(cell: api.Cell) -> None:
            (path := Path(folder, path_of(cell))).parent.mkdir(parents=True, exist_ok=True)
            Image.open(cell.image).save(path, compress_level=1, quality=90)

        list(ThreadPoolExecutor().map(save, cells))
        return folder

    os.mkdir("small")
    for cell in cells:
        Path(f"small/{cell.id}.xml").write_bytes(native_xml([cell]))
    for name, folder in {
        "Boxes, ten XML files": archive(2000),
        "Boxes, an XML file each": "small",
        "Whole JPEGs, a tree of depth 12": tree(
            "deep", lambda c: "/".join(f"{c.id:011b}") + "/1.jpg"
        ),
        "Whole JPEGs, 500 classes": tree("many", lambda c: f"kind {c.id % 500}x/{c.id}.jpg"),
        "Whole PNGs": tree("png", lambda c: f"{c.id}.png"),
        "Whole TIFFs": tree("tiff", lambda c: f"{c.id}.tif"),
    }.items():
        ours = whole(f"cellfeatures {folder} --preset thesis -o out/features", 2)
        row(name, beside(ours, image_floor(folder)))


def presets() -> None:
    table("`cellfeatures --preset`", *SIZES[:2])
    for name in PRESETS:
        line = f"cellfeatures DB --preset {name} -o out/features"
        folders = map(archive, SIZES[:2])
        row(f"`{name}`", *(beside(whole(line.replace("DB", f)), image_floor(f)) for f in folders))


def descriptors() -> None:
    table("Preset", "ms a cell on one core")
    cells = api.read_cells(archive(200))[:40]
    images = [Image.open(cell.image).convert("RGB") for cell in cells]

    def each(work: object) -> str:
        return f"{1000 * best_of(2, work) / len(cells):.2f}"

    row("", f"decoding {each(lambda: [decode(cell.image) for cell in cells])}")
    for preset in ("blood", "thesis", "pixelmap", "mitosis"):
        recipe = choose_recipe(preset)
        cut = partial(recipe.region.module().cut, **recipe.region.parameters)

        def cut_all(cut: object = cut) -> list[Patch]:
            return [cut(image, cell.box, None) for image, cell in zip(images, cells, strict=True)]

        times, patches = {recipe.region.name: each(cut_all)}, cut_all()
        for name, step in zip(recipe.block_names(), recipe.descriptors, strict=True):
            describe = partial(step.module().describe, **step.parameters)
            times[name] = each(lambda f=describe, some=patches: list(map(f, some)))
        row(f"`{preset}`", ", ".join(f"{name} {ms}" for name, ms in times.items()))


@cache
def training_files(preset: str) -> list[tuple[str, float]]:
    """A small and a large feature file, each with its floor."""
    large = "train" if preset == "thesis" else "test"
    run("cellfeatures", DATA / f"pbc/{large}-xml", "--preset", preset, "-q", "-o", preset)
    files = []
    for name in features(200, preset), preset:
        x = api.read_features(name).values
        product = best_of(3, lambda x=x: x @ x.T.copy())
        files.append((name, starting("click, numba, numpy") + product))
    return files


def training_rows(preset: str, cells: str, options: list[str]) -> None:
    table(f"`train -o`, {preset} features", "200", cells)
    for option in options:
        times = (
            beside(whole(f"train --data {name} -o out/model {option}", 2), floor)
            for name, floor in training_files(preset)
        )
        row(f"`{option}`", *times)


def kernels() -> None:
    options = [f"-k {kernel}" for kernel in range(1, 8)] + ["--solver ascent", "--multiclass ovr"]
    training_rows("thesis", "7,200", options)


def learners() -> None:
    """Without local blocks `bag` is a plain SVM, so it gets a preset that has them."""
    options = [f"--learner {name}" for name in LEARNERS if name not in ("svm", "bag")]
    training_rows("thesis", "7,200", options)
    training_rows("pixelmap", "1,800", ["--learner bag"])


def api_calls() -> None:
    table("Python, after a first call", "Floor", *(f"{count:,}" for count in SIZES[:2]))
    model = api.load_model()
    pictures = [np.asarray(Image.open(cell.image)) for cell in api.read_cells(archive(200))]
    for name, work in {
        "predict": lambda n: api.predict(archive(n), model=model),
        "classify": lambda n: [api.classify(picture, model=model) for picture in pictures[:n]],
        "describe": lambda n: [api.describe(picture) for picture in pictures[:n]],
        "segment": lambda n: [api.segment(picture) for picture in pictures[:n]],
    }.items():
        times = [(best_of(3, partial(work, n)), on_files(archive(n), decode)) for n in SIZES[:2]]
        row(f"`{name}`", "decoding", *(f"{1000 * t:.1f} ms ({t / f:.0f}×)" for t, f in times))


PARTS = {
    part.__name__: part
    for part in (commands, studies, inputs, presets, descriptors, kernels, learners)
}
PARTS["api"] = api_calls

if __name__ == "__main__":
    print(hardware())
    run_parts(PARTS)
