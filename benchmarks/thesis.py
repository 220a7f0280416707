"""The thesis preset's error on PBC's test cells, and the time to train, for each SVM option."""

import json
import os
import tempfile

from harness import DATA, hardware, run

SETTINGS = [
    "",
    "-d 2",
    *(f"-k {kernel}" for kernel in (1, 2, 4, 5, 6, 7)),
    "--solver ascent",
    "--multiclass ovr",
    "--multiclass dag",
    "--class-weight balanced",
    "--tune",
]

if __name__ == "__main__":
    print(
        f"{hardware()}\n\n| Options | Error | Balanced accuracy | Training |\n" + "| --- " * 4 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in ("train", "test"):
            run("cellfeatures", DATA / f"pbc/{part}-xml", "--preset", "thesis", "-q", "-o", part)
        for options in SETTINGS:
            train = "train", "--data", "train", "-q", "-o", "model", *options.split()
            seconds = min(run(*train).seconds for _ in range(2))
            figures = json.loads(run("train", "-l", "model", "--data", "test", "--json").output)
            row = f"{figures['error']:.2%} | {figures['balanced_accuracy']:.1%} | {seconds:.1f} s"
            print(f"| {f'`{options}`' if options else 'none'} | {row} |", flush=True)
