"""Write the files of a release, with its answers, for tests/test_released_files.py.

    RELEASE/.venv/bin/python tests/stored/freeze.py RELEASE tests/stored/NAME.tar.xz

RELEASE is a checkout with its own installed commands. An archive is never written again.
"""

import hashlib
import json
import runpy
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

# Each feature file's database and options. The wide presets get fewer cells.
FEATURES = {
    "blood": "cells.xml",
    "blood-copies": "cells.xml --augment 2",
    "thesis": "cells.xml --preset thesis",
    "mitosis": "cells.xml --preset mitosis",
    "hep2": "few.xml --preset hep2",
    "hep2-paper": "pair.xml --preset hep2-paper",
    "epp": "pair.xml --preset epp",
    "erp": "few.xml --preset erp",
    "pixelmap": "few.xml --preset pixelmap",
    "local": "few.xml --preset hep2 --descriptors lbp,dense_sift,hasc",
}
# Each model's feature file and options.
MODELS = {
    "blood": "blood",
    "blood-network": "blood-copies --set width=16 --set members=2",
    "blood-adapted": "blood --adapt blood-network.model",
    "blood-svm-adapted": "blood-copies --adapt blood.model",
    "blood-unit": "blood --set scaling=unit",
    "blood-sought": "blood --set sought=3",
    "blood-elm": "blood --learner elm --set units=40",
    "blood-elm-unit": "blood --learner elm --set units=10 --set scaling=unit --select 30",
    "blood-rvm": "blood --learner rvm --select 9 --multiclass dag",
    "blood-ensemble": "blood --learner ensemble -k 1",
    "blood-two-stage": "blood --learner two-stage -d 2",
    "thesis": "thesis -k 2 -p 4 -C 7 --multiclass ovr",
    "mitosis": "mitosis --merge 2=mitosis --merge 1,3,4,5=background",
    "hep2": "hep2",
    "hep2-paper": "hep2-paper --learner bag --set words=2 --set windows=1",
    "epp": "epp --learner ensemble",
    "erp": "erp --learner ensemble",
    "pixelmap": "pixelmap --learner two-stage",
    "local": "local --learner ensemble --select 5 --set words=2 --set rule=weighted",
}


def freeze(release: Path, folder: Path) -> None:
    def run(line: str) -> str:
        name, *words = line.split()
        command = [release / ".venv/bin" / name, *words]
        return subprocess.check_output(command, cwd=folder, text=True)

    def answers(line: str) -> list[list[float]]:
        rows = map(json.loads, run(f"predict --json -j 1 {line}").splitlines())
        return [[row["guess"], row["class"], row["confidence"]] for row in rows]

    draw = runpy.run_path(str(release / "examples/draw_cells.py"))["draw_database"]
    tree = draw(folder, 3).read_text().replace(' slide="synthetic"', "")
    head, *cells = tree.removesuffix("</cells>\n").split("<cell ")
    databases = {"pair": (0, 1), "few": (0, 1, 3, 5, 6, 8), "images": (0, 11, 12, 13)}
    for name, places in databases.items():
        chosen = "".join(f"<cell {cells[place]}" for place in places)
        (folder / f"{name}.xml").write_text(f"{head}{chosen}</cells>\n")
    exports = {}
    for name, options in FEATURES.items():
        run(f"cellfeatures {options} -o {name}.data -j 1")
        exports[name] = hashlib.sha256(run(f"tolibsvm --data {name}.data").encode()).hexdigest()
    (folder / "exports.json").write_text(json.dumps(exports))
    (folder / "blood.libsvm").write_text(run("tolibsvm --data blood.data"))
    run("train --data blood.libsvm -o text.model -j 1")
    on_text = answers("-l text.model -f blood.libsvm")
    expected = {"text": {"data": "blood.libsvm", "features": on_text}}
    for name, line in MODELS.items():
        data, _, options = line.partition(" ")
        run(f"train --data {data}.data {options} -o {name}.model -j 1")
        expected[name] = {
            "data": f"{data}.data",
            "features": answers(f"-l {name}.model -f {data}.data"),
            "images": answers(f"-l {name}.model images.xml"),
        }
    (folder / "answers.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        freeze(Path(sys.argv[1]).resolve(), Path(temporary))
        with tarfile.open(sys.argv[2], "x:xz") as archive:
            archive.add(temporary, ".")
