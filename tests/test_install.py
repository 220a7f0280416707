"""Each way to install gives a working product, whatever was installed and used before."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
RELEASED = "05c8038"  # which kept its compiled kernels inside the install

pytestmark = pytest.mark.install


@pytest.fixture
def output(tmp_path):
    """Runs a command in a copy of the checkout, with a new environment in its .venv."""
    checkout = tmp_path / "checkout"
    unwanted = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, checkout, ignore=unwanted)
    venv.create(checkout / ".venv", with_pip=True)
    environment = {**os.environ, "PATH": f"{checkout}/.venv/bin:{os.defpath}"}
    environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    for name in "PYTHONPATH", "NUMBA_CACHE_DIR":
        environment.pop(name, None)

    def output(*command):
        return subprocess.check_output(command, cwd=checkout, env=environment, text=True)

    return output


@pytest.fixture
def cell(synthetic):
    return synthetic / "images/EO_2.jpg"


def test_the_readme_from_top_to_bottom(output, cell, tmp_path):
    """It starts from a wheel made from the source archive, which must hold every data file."""
    output(sys.executable, "-m", "build", "-o", tmp_path)
    output("pip", "install", "-q", *tmp_path.glob("*.whl"))
    answer = output("predict", cell)
    assert answer.count("\t") == 9
    assert "\t2\teosinophil\t2\t" in output("make", "demo")  # which installs it anew, editable
    assert output("predict", cell) == answer
    assert not list(tmp_path.glob("checkout/.venv/**/site-packages/cellmorph_cli"))


def test_an_upgrade_over_a_used_release(output, cell, tmp_path):
    if subprocess.run(["git", "cat-file", "-e", RELEASED], cwd=ROOT).returncode:
        pytest.skip("this checkout lacks the released commit")
    clone = tmp_path / "clone"
    output("git", "clone", "-q", ROOT, clone)
    output("git", "-C", clone, "checkout", "-q", RELEASED)
    output("pip", "install", "-q", clone)
    output("predict", cell)
    version = output("predict", "--version")

    output("pip", "install", "-q", f"git+{ROOT.as_uri()}")
    assert output("predict", "--version") != version
    answer = output("predict", cell)

    output("git", "-C", clone, "checkout", "-q", "-")  # as after a pull, with the old build/
    output("pip", "install", "-q", clone)
    assert output("predict", cell) == answer

    output("make", ".venv/installed")  # as `make demo` and `make test` do
    assert list(tmp_path.glob("checkout/.venv/**/site-packages/cellmorph_cli/**/*.nbi"))
    assert output("predict", cell) == answer
