import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
from draw_cells import draw_database

BIN = Path(sys.executable).parent


def real_images():
    """$CELLMORPH_DATA, or else shared/data in any folder above the checkout, or None."""
    if named := os.environ.get("CELLMORPH_DATA"):
        return Path(named).resolve()
    folders = (above / "shared/data" for above in Path(__file__).resolve().parents)
    return next(filter(Path.is_dir, folders), None)


REAL_IMAGES = real_images()


@pytest.fixture(scope="session")
def data():
    """The real, public images."""
    if not REAL_IMAGES:
        pytest.skip("no real images: set CELLMORPH_DATA")
    assert REAL_IMAGES.is_dir(), "CELLMORPH_DATA names no folder"
    return REAL_IMAGES


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where the real images are at hand, to skip a test on them is to fail it."""
    report = yield
    is_skipped = report.skipped and not hasattr(report, "wasxfail")
    if is_skipped and REAL_IMAGES and "data" in item.fixturenames:
        report.outcome = "failed"
        report.longrepr = f"skipped although {REAL_IMAGES} is there: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """A folder with cells.xml and images/: 12 drawn cells of each of classes 1 to 5. Read only."""
    return draw_database(tmp_path_factory.mktemp("synthetic")).parent


@pytest.fixture(scope="session")
def synthetic_model(synthetic, tmp_path_factory):
    """The path of a model of the thesis preset, trained on `synthetic`."""
    folder = tmp_path_factory.mktemp("model")
    extract = [BIN / "cellfeatures", synthetic, "--preset", "thesis", "-j", "1", "-q"]
    for command in extract, [BIN / "train", "-o", "cells.model", "-q"]:
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder / "cells.model"


@pytest.fixture
def shell(tmp_path):
    """Runs an installed command as a process in `tmp_path`, and checks its exit code."""

    def run(name, *arguments, code=0, **settings):
        settings = {"cwd": tmp_path, "text": True, "timeout": 200, **settings}
        done = subprocess.run([BIN / name, *map(str, arguments)], capture_output=True, **settings)
        assert done.returncode == code, done.stderr
        assert "Traceback" not in str(done.stderr)
        return done

    return run


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Like `shell`, but inside this process, which is far quicker."""
    from click.testing import CliRunner

    from cellmorph_cli.commands.cellmorph import cellmorph

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cellmorph_cli.commands.shared.command._prepare_process", lambda: None)

    def run(*arguments, code=0, input=None):
        result = CliRunner().invoke(
            cellmorph, list(map(str, arguments)), input, catch_exceptions=False
        )
        assert result.exit_code == code, result.stderr
        return result

    yield run
    logging.getLogger("cellmorph_cli").setLevel(logging.NOTSET)
