"""Compiled kernels are kept, and are never stale."""

import os
import subprocess
import sys

import pytest

from cellmorph_cli import kernel_cache

HEADER = "from cellmorph_cli.jit import jit\n"


@pytest.fixture
def answer(tmp_path):
    """Runs a kernel that calls one in a second file, which takes a constant from a third."""
    (tmp_path / "constants.py").write_text("STEP = 1")
    (tmp_path / "inner.py").write_text(
        f"{HEADER}from constants import (\n    STEP,\n)\n@jit\ndef step(x): return x + STEP"
    )
    (tmp_path / "outer.py").write_text(
        f"{HEADER}import inner\n@jit\ndef twice(x): return 2 * inner.step(x)"
    )

    def answer(first=""):
        script = f"{first}\nfrom outer import twice\nprint(twice(1), len(twice.stats.cache_hits))"
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = sys.executable, "-B", "-c", script
        value, hits = subprocess.check_output(command, cwd=tmp_path, env=environment).split()
        return int(value), "loaded" if int(hits) else "compiled"

    return answer


def test_a_change_in_any_imported_file_or_damage_compiles_anew(answer, tmp_path):
    assert answer() == (4, "compiled")
    (tmp_path / "constants.py").write_text("STEP = 2")
    assert answer() == (6, "compiled")
    for index in tmp_path.glob("cache/**/*.nbi"):
        index.write_bytes(index.read_bytes()[:40])
    assert answer() == (6, "compiled")
    (tmp_path / "unrelated.py").touch()
    assert answer() == (6, "loaded")
    assert not (tmp_path / "__pycache__").exists()


def test_a_numba_with_other_private_parts_still_keeps_kernels(answer):
    without = "import sys, numba.core.cpu; sys.modules['numba.core.runtime._nrt_python'] = None"
    assert [answer(without), answer(without)] == [(4, "compiled"), (4, "loaded")]


def test_a_kept_kernel_makes_arrays_without_compiling_the_runtime(answer, tmp_path):
    (tmp_path / "outer.py").write_text(
        f"{HEADER}import numpy\n@jit\ndef twice(x): return len(numpy.empty(2 * x))"
    )
    barred = "from numba.core.runtime import nrtdynmod; del nrtdynmod.compile_nrt_functions"
    assert [answer(), answer(barred)] == [(2, "compiled"), (2, "loaded")]


def test_the_folders_that_were_used_longest_ago_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "FOLDERS_KEPT", 2)
    folders = []
    for age in range(3):
        (source := tmp_path / f"module{age}.py").touch()
        folders.append(kernel_cache.cache_folder(str(source), str(tmp_path)))
        os.utime(folders[-1], (0, 1000 - age))
    assert list(map(os.path.isdir, folders)) == [True, False, True]
