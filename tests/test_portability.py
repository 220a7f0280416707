"""The main job as Windows would run it: with spawned workers, and nothing that only Unix has."""

import os
import subprocess
import sys

import pytest

# Python runs this first, in the workers too.
WITHOUT_UNIX = """
import multiprocessing, os, signal, sys
multiprocessing.set_start_method("spawn")
sys.modules.update(fcntl=None, resource=None)
del os.fork, os.register_at_fork, os.killpg, signal.SIGPIPE, signal.SIGKILL, signal.pthread_sigmask
"""


@pytest.fixture
def elsewhere(tmp_path):
    """The environment for such a process."""
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_UNIX)
    paths = filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}


def test_the_main_job_gives_the_same_results(elsewhere, run, shell, synthetic):
    classified = run("predict", synthetic, "-j", 1).stdout
    assert shell("predict", synthetic, "-j", 2, env=elsewhere).stdout == classified
    extract = "cellfeatures", synthetic, "--preset", "thesis", "-q"
    run(*extract, "-o", "plain", "-j", 1)
    assert not shell(*extract, "-j", 2, env=elsewhere).stderr
    assert shell("tolibsvm", env=elsewhere).stdout == run("tolibsvm", "--data", "plain").stdout
    shell("train", "-f", 2, "-j", 2, "-o", "m", env=elsewhere)
    assert len(run("predict", "-l", "m", "-f", "plain").stdout.splitlines()) == 60


def test_a_script_without_a_main_guard_is_told_so(elsewhere, tmp_path):
    (tmp_path / "script.py").write_text("""
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.jobs.workers import Workers
list(Workers(2).map(list, [Cell("a")] * 50))""")
    command = sys.executable, tmp_path / "script.py"
    done = subprocess.run(command, env=elsewhere, capture_output=True, text=True, timeout=100)
    assert "CellmorphError: worker processes cannot start" in done.stderr
