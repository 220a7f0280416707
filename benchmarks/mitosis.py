"""Mitosis detection on the Glioma-MDC 2025 tiles: python benchmarks/mitosis.py FOLDER.

FOLDER is Glioma_MDC_2025_training. Tiles 179 to 1439 are split 80 to 20 by number.
"""

import json
import tempfile
from pathlib import Path

import click
from harness import hardware, run

Span = tuple[int, int]


def tiles(folder: Path, span: Span, ending: str) -> list[Path]:
    return [folder / f"training{number:04}.{ending}" for number in range(span[0], span[1] + 1)]


def train_model(truth: list[Path], model: Path, scratch: Path, jobs: int) -> None:
    candidates, features = scratch / "candidates.xml", scratch / "features"
    common = "-q", "-j", jobs
    preset = "--preset", "mitosis"
    steps = {
        "detect": run(
            "cellmorph", "detect", *preset, *common, "--truth", *truth, output=candidates
        ),
        "cellfeatures": run("cellfeatures", candidates, *preset, "-o", features, *common),
        "train": run("train", "--data", features, "-o", model, *common),
    }
    print(f"training on {len(truth)} tiles: {steps['train'].output.strip()}")
    print(", ".join(f"{name} {step.seconds:.1f} s" for name, step in steps.items()))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--train", type=(int, int), default=(179, 1186), help="First and last tile to train on."
)
@click.option(
    "--test", type=(int, int), default=(1187, 1439), help="First and last tile to test on."
)
@click.option(
    "--model", type=click.Path(path_type=Path), help="Keep the model here, or use it if it exists."
)
@click.option("-j", "--jobs", default=2)
def main(folder: Path, train: Span, test: Span, model: Path | None, jobs: int) -> None:
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        model = model or Path(scratch, "mitosis.model")
        if not model.exists():
            train_model(tiles(folder, train, "json"), model, Path(scratch), jobs)
        detect = "cellmorph", "detect", "--preset", "mitosis", "-l", model, "-j", jobs
        scored = run(*detect, "--json", "--truth", *tiles(folder, test, "json"))
        for name, value in json.loads(scored.output).items():
            print(f"{name:12}{value if value is None else round(value, 3)}")
        images = tiles(folder, test, "jpg")
        timed = run(*detect, *images)
        print(f"{len(images) / timed.seconds:.1f} tiles a second, {timed.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
