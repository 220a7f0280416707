"""Whether the review queues put the right cells first.

python benchmarks/queues.py [disputed | unsure]

The hospital's export is in $CELLMORPH_MORE_DATA.
"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import outcomes
from harness import DATA, row, run
from lxml import etree

from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.jobs.prediction import predict_features
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.model import load_model

DRAWS = 5
CHANGED, READ = 0.03, 0.05  # shares of the labels, and of the queue
LABELLED = 200  # cells


def only(cells) -> tuple[str, str]:
    Path("images.txt").write_text("".join(f"{cell.image}\n" for cell in cells))
    return "--only", "image=@images.txt"


def queued_images(kind: str, limit: int, *arguments: object) -> set[str]:
    run("cellmorph", "report", *arguments, "--queue", kind, "--limit", limit, "-o", "q.html", "-q")
    data = re.search(r'type="application/json">([^<]*)', Path("q.html").read_text("utf-8"))[1]
    return set(etree.fromstring(json.loads(data)["xml"]).xpath("cell/@image"))


def disputed(features: FeatureFile) -> None:
    """Each changed label becomes any other of the set's classes, with equal chances."""
    cells, shares = features.cells, []
    classes = sorted({cell.label for cell in cells})
    for draw in range(DRAWS):
        rng = np.random.default_rng(draw)
        picked = rng.choice(len(cells), round(CHANGED * len(cells)), replace=False)
        changed = [
            cell._replace(label=int(rng.choice([c for c in classes if c != cell.label])))
            for cell in (cells[place] for place in picked)
        ]
        Path("changed.xml").write_bytes(native_xml(changed))
        first = queued_images("disputed", round(READ * len(cells)), features.path, "changed.xml")
        shares.append(np.mean([cell.image in first for cell in changed]))
    row(Path(features.path).name, *(f"{share:.1%}" for share in (*shares, np.mean(shares))))


def scores(model: str, features: FeatureFile, cells) -> list[float]:
    """Agreement of the guess, its mean over the classes, and agreement of the reported class."""
    found = list(predict_features(load_model(model), features, cells))
    truth, guess, verdict = outcomes.grouped([(p.cell.label, p.guess, p.verdict) for p in found]).T
    common = [label for label in np.unique(truth) if np.sum(truth == label) >= 20]
    recalls = [np.mean(guess[truth == label] == label) for label in common]
    return [np.mean(guess == truth), np.mean(recalls), np.mean(verdict == truth)]


def unsure(features: FeatureFile) -> None:
    """Half of the patients give the cells to label, and the other half test the adapted model."""
    cells = [cell for cell in features.cells if cell.label]
    patients = sorted({cell.patient for cell in cells})
    results: dict[str, list[list[float]]] = {"builtin": [], "random": [], "queue": []}
    for draw in range(DRAWS):
        rng = np.random.default_rng(draw)
        taught = set(rng.permutation(patients)[: len(patients) // 2])
        pool = [cell for cell in cells if cell.patient in taught]
        test = [cell for cell in cells if cell.patient not in taught]
        queue = queued_images("unsure", LABELLED, features.path, *only(pool))
        chosen = {
            "random": [pool[place] for place in rng.permutation(len(pool))[:LABELLED]],
            "queue": [cell for cell in pool if cell.image in queue],
        }
        for name, some in chosen.items():
            run("train", "--data", features.path, *only(some), "--adapt", "builtin", "-o", name)
        for name, listed in results.items():
            listed.append(scores(name, features, test))
            row(draw, name, *(f"{value:.1%}" for value in listed[-1]))
    for name, listed in results.items():
        row("mean", name, *(f"{value:.1%}" for value in np.mean(listed, axis=0)))


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["disputed", "unsure"]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if "disputed" in wanted:
            row("changed labels found", *(f"draw {n}" for n in range(DRAWS)), "mean")
            disputed(FeatureFile(str(outcomes.features(DATA / "pbc/test", "pbc-test"))))
        if "unsure" in wanted:
            row("draw", "adapted on", "guess", "mean over classes", "class")
            hospital = outcomes.features(outcomes.MORE / "hospital/export", "hospital")
            unsure(FeatureFile(str(hospital)))
