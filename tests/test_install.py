"""A wheel and a git URL each give a working product outside the checkout."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_runs_after_an_install(source, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, ROOT], check=True)
        [requirement] = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env", with_pip=True)
    environment = {**os.environ, "PATH": f"{tmp_path}/env/bin:{os.defpath}"}

    def output(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    output("pip", "install", "-q", requirement)
    assert "\t2\teosinophil\t2\t" in output("sh", ROOT / "examples/thesis.sh", "job")
    assert output("predict", "job/synthetic/images/EO_2.jpg").count("\t") == 9  # built-in model
