"""The manual and the example scripts say what the product does."""

import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BIN

from cellmorph_cli.commands.cellmorph import COMMANDS
from cellmorph_cli.recipes.presets.catalogue import PRESETS
from cellmorph_cli.recipes.steps import DESCRIPTORS

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


def test_the_command_reference_is_current_and_has_an_example_for_each():
    text = runpy.run_path(ROOT / "docs/reference.py")["reference"]()
    assert text == PAGES[ROOT / "docs/commands.md"], "run `make docs`"
    assert text.count("Example:") == len(COMMANDS)


def anchors(text):
    titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / name).resolve() if name else page
            assert target.exists(), (page, name)
            assert not anchor or anchor in anchors(PAGES[target]), (page, name, anchor)


def test_each_page_preset_and_descriptor_can_be_found():
    for page in ROOT.glob("docs/*.md"):
        assert f"(docs/{page.name})" in PAGES[ROOT / "README.md"]
    manual = "".join(PAGES.values())
    assert [name for name in (*PRESETS, *DESCRIPTORS) if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("line", "offer"), [("cellmorph cou", "count"), ("train --solver a", "ascent")]
)
def test_shell_completion(shell, line, offer):
    program, *words = line.split()
    asking = {"COMP_WORDS": line, "COMP_CWORD": str(len(words))}
    asking[f"_{program.upper()}_COMPLETE"] = "bash_complete"
    assert shell(program, env={**os.environ, **asking}).stdout == f"plain,{offer}\n"


@pytest.fixture
def example(tmp_path):
    def run(name, *arguments, code=0):
        environment = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
        command = ["sh", ROOT / "examples" / name, *arguments, tmp_path]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done

    return run


def test_the_thesis_example(example, tmp_path):
    assert "\t2\teosinophil\t2\t" in example("thesis.sh").stdout
    assert len((tmp_path / "cells.libsvm").read_text().splitlines()) == 60


@pytest.mark.skipif(not shutil.which("svm-train"), reason="needs LIBSVM's tools")
def test_the_libsvm_example(example, synthetic, tmp_path):
    example("libsvm.sh", synthetic)
    rows = [line.split("\t") for line in (tmp_path / "guesses.tsv").read_text().splitlines()]
    assert len(rows) == 60
    assert all(guess == label for guess, _, _, label, *_ in rows)


def test_the_nightly_example_is_silent_until_a_cell_is_skipped(example, synthetic, tmp_path):
    archive = shutil.copytree(synthetic / "images", tmp_path / "archive")
    assert example("nightly.sh", archive).stderr == ""
    (archive / "broken.jpg").write_bytes(b"not a picture")
    assert "broken.jpg" in example("nightly.sh", archive, code=3).stderr
    assert len((tmp_path / "classes.tsv").read_text().splitlines()) == 1 + 60


def test_the_review_example_learns_from_a_saved_review(example, tmp_path):
    example("review.sh")
    assert (tmp_path / "review.html").exists()
    labelled = (tmp_path / "synthetic/cells.xml").read_text()
    (tmp_path / "review.xml").write_text(labelled.replace('image="', 'image="synthetic/'))
    adapted = example("review.sh").stdout.rpartition("Slide ")[2]
    assert (tmp_path / "laboratory.model").exists()
    assert re.search(r"eosinophil +4 ", adapted)
