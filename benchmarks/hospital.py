"""The built-in model on a hospital's CellaVision export: python benchmarks/hospital.py [PART]...

The parts are builtin and adapt; both by default. Patients whose number divides by four guided the
model's design and chose its settings. The others give the figures to quote, although they had a say
in two offsets; see docs/model-card.md.
"""

import re
import tempfile
from pathlib import Path

import click
import numpy as np
from harness import run
from outcomes import BLAST, MATURE, MORE, SMUDGE, Outcome, features, grouped
from sklearn.metrics import cohen_kappa_score

from cellmorph_cli.cells.classes import TABLE
from cellmorph_cli.storage.feature_file import FeatureFile

WHITE = [entry.number for entry in TABLE if entry.white]
FEWEST_WHITE_CELLS = 20  # of a patient, for a percentage of blasts
DRAWS = 5


def patients(data: Path) -> tuple[list[str], list[str]]:
    """Those with signed cells: the ones that guided the design, and the others."""
    with FeatureFile(str(data)) as file:
        names = sorted({cell.patient for cell in file.cells if cell.label is not None})
    guiding = [name for name in names if int(re.search(r"\d+", name)[0]) % 4 == 0]
    return guiding, [name for name in names if name not in guiding]


def only(names: list[str]) -> list[str]:
    return [f"--only=patient={name}" for name in names]


def blast_correlation(outcome: Outcome) -> float:
    """Between each patient's percentages of blasts among the white cells, signed and counted."""
    shares = []
    for patient in np.unique(outcome.patients):
        own = (
            classes[outcome.patients == patient] for classes in (outcome.labels, outcome.classes)
        )
        signed, counted = (classes[np.isin(classes, WHITE)] for classes in own)
        if len(signed) >= FEWEST_WHITE_CELLS and len(counted):
            shares.append((np.mean(signed == BLAST), np.mean(counted == BLAST)))
    return np.corrcoef(np.transpose(shares))[0, 1]


def builtin(data: Path, scratch: Path) -> None:
    for title, names in zip(("that guided", "that did not guide"), patients(data), strict=True):
        outcome = Outcome("-f", data, *only(names))
        smudges, blasts = (outcome.classes[outcome.labels == each] for each in (SMUDGE, BLAST))
        print(
            f"{len(names)} patients {title} the design, {len(outcome.labels)} signed cells",
            f"the guess agrees {outcome.right.mean():.1%}",
            f"kappa {cohen_kappa_score(outcome.groups, grouped(outcome.guesses)):.3f}",
            f"unidentified {1 - outcome.trusted.mean():.1%}",
            f"right among the rest {outcome.right[outcome.trusted].mean():.1%}",
            f"smudge cells given a white cell's class {np.isin(smudges, WHITE).mean():.1%}",
            f"blasts given a mature class {np.isin(blasts, MATURE).mean():.1%}",
            f"correlation of blast percentages {blast_correlation(outcome):.3f}",
            sep="\n  ",
        )


def adapt(data: Path, scratch: Path) -> None:
    guiding, others = patients(data)

    def tested(title: str, draws: list[list[str]], *options: str) -> None:
        figures = []
        for names in draws:
            run("train", "-q", "--data", data, *only(names), *options, "-o", scratch / "model")
            outcome = Outcome("-f", data, "-l", scratch / "model", *only(others))
            figures.append((outcome.right.mean(), 1 - outcome.trusted.mean()))
        agrees, unidentified = np.mean(figures, axis=0)
        print(f"  {title}: the guess agrees {agrees:.1%}, unidentified {unidentified:.1%}")

    print("Trained on patients that guided the design, and tested on the others")
    rng = np.random.default_rng(0)
    tens = [rng.permutation(guiding)[:10].tolist() for _ in range(DRAWS)]
    tested(f"adapted with 10 patients, mean of {DRAWS} draws", tens, "--adapt", "builtin")
    tested(f"adapted with {len(guiding)} patients", [guiding], "--adapt", "builtin")
    tested(f"trained afresh on those {len(guiding)}", [guiding])


PARTS = {part.__name__: part for part in (builtin, adapt)}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    data = features(MORE / "hospital/export", "hospital")
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts or PARTS:
            PARTS[part](data, Path(scratch))


if __name__ == "__main__":
    main()
