"""The AUC of `cellmorph cohort`, with true and shuffled outcomes.

python benchmarks/cohort.py FEATURES OUTCOMES.csv
"""

import csv
import json
import tempfile
from pathlib import Path
from typing import Any

import click
import numpy as np
from harness import run


def cohort(features: str, outcomes: str | Path, *options: object) -> Any:
    given = features, "--outcomes", outcomes, *options
    return json.loads(run("cellmorph", "cohort", *given, "--json", "-q", "-j", 1).output)


@click.command(help=__doc__)
@click.argument("features")
@click.argument("outcomes")
@click.option("--shuffles", default=20)
def main(features: str, outcomes: str, shuffles: int) -> None:
    found = cohort(features, outcomes)
    scores = found.pop("scores")
    print(json.dumps(found, indent=1), flush=True)
    patients, true = ([each[key] for each in scores] for key in ("patient", "outcome"))
    rng, areas = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(shuffles):
            with open(table := Path(folder, "shuffled.csv"), "w", newline="") as file:
                rows = zip(patients, rng.permutation(true), strict=True)
                csv.writer(file).writerows([("patient", "outcome"), *rows])
            areas.append(cohort(features, table)["auc"])
    if areas:
        print(f"shuffled: mean {np.mean(areas):.3f}, from {min(areas):.3f} to {max(areas):.3f}")


if __name__ == "__main__":
    main()
