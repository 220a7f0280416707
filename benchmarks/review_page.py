"""How long the review page takes to make, how large it is, and how fast it answers in Chromium.

python benchmarks/review_page.py [MODEL]
"""

import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from harness import DATA, hardware, run
from playwright.sync_api import sync_playwright

from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml

PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
STEPS = {
    "select": "ArrowRight",
    "move a cell": "m",
    "select a gallery": "Control+a",
    "move a gallery": "x",
    "undo": "Control+z",
    "enlarge": "Space",
    "save": "Control+s",
}


def make_page(folder: Path, size: int, repeats: int, model: str) -> Path:
    cells = random.Random(0).sample(Databases([DATA / "pbc/train"]).mentions(), size)
    slide, page = folder / f"{size}.xml", folder / f"{size}.html"
    slide.write_bytes(native_xml(cell._replace(label=None) for cell in cells))
    seconds, predicting = (
        min(run("cellmorph", *command, slide, "-l", model).seconds for _ in range(repeats))
        for command in (["report", "-o", page], ["predict"])
    )
    print(
        f"{size} cells: made in {seconds:.1f} s, {seconds / predicting:.2f} times as long as "
        f"predict; {page.stat().st_size / 1e6:.2f} MB"
    )
    return page


def time_page(path: Path) -> None:
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})

        def timed(name, action, argument):
            start = time.perf_counter()
            action(argument)
            page.evaluate(PAINTED)
            print(f"  {name}: {time.perf_counter() - start:.2f} s")

        timed("open", page.goto, path.as_uri())
        page.locator(".gallery[data-target='2'] .tile").first.click()  # the largest gallery
        for name, key in STEPS.items():
            timed(name, page.keyboard.press, key)


if __name__ == "__main__":
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        for size, repeats in (200, 3), (5000, 1):
            time_page(make_page(Path(scratch), size, repeats, (*sys.argv, "builtin")[1]))
