import ast
import subprocess
import sys
from pathlib import Path

import pytest

import cellmorph_cli

ROOT = Path(cellmorph_cli.__file__).parent
LAYERS = [
    "estimators",
    "api",
    "commands",
    "report",
    "jobs",
    "storage",
    "recipes",
    "cells",
    "segmentation",
    "descriptors",
    "imaging",
    "learn",
]


def depth(name):
    """The package's other modules lie beneath every layer."""
    name = name.removesuffix(".py")
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_down_and_never_at_a_test_oracle():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == {*LAYERS} - {"api"}
    for path in ROOT.rglob("*.py"):
        layer = path.relative_to(ROOT).parts[0]
        for name in imports(path):
            package, *parts = name.split(".")
            assert package not in ("skimage", "cv2", "mahotas"), path
            if (
                package == "sklearn"
            ):  # the estimators take its conventions, and none of its learners
                assert layer == "estimators", path
                assert parts[0] in ("base", "exceptions", "utils"), (path, name)
            if package == "cellmorph_cli":
                assert depth(parts[0]) >= depth(layer), (path, name)


@pytest.fixture
def loaded(tmp_path):
    """The packages that a command line has imported when it ends."""

    def loaded(*arguments):
        script = """import sys
from cellmorph_cli.commands.cellmorph import cellmorph
assert not cellmorph(sys.argv[1:], standalone_mode=False)
print(*sys.modules)"""
        command = [sys.executable, "-c", script, *map(str, arguments)]
        return set(
            subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()[-1].split()
        )

    return loaded


def test_commands_load_only_what_they_need(loaded, run, synthetic):
    heavy = {"numba", "scipy", "PIL", "pyfftw"}
    assert not loaded("--help") & {*heavy, "numpy", "lxml"}
    assert not loaded("extractcellinfo", "-1", synthetic) & {*heavy, "numpy"}
    run("cellfeatures", synthetic, "--preset", "thesis", "-j", 1)
    run("train", "-o", "m")
    assert not loaded("predict", "-l", "m", "-f", "cellfeatures.data") & {*heavy, "lxml"}
    assert not loaded("tolibsvm") & {*heavy, "lxml"}
