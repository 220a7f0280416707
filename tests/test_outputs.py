"""An output replaces only its own kind, and is written whatever the disk refuses."""

import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.files import PAGE, TEXT, check_outputs, locked, write_lines

OTHERS = {
    "libSVM": b"1 1:0.5 2:0.25\n",
    "libSVM with tabs": b"1\t1:0.5\t2:0.25\t3:1\t4:1\t5:1\n",
    "TOML": b'cell = "//Cell"\n',
    "XML": "<cells/>".encode("utf-16"),
    "LabelMe": b'{"version": "5.0", "shapes": []}',
    "a user's table": b"image\tid\tlabel\tslide\tpatient\tnote\n",
    "a list of classes": b"1\tneutrophil\n2\teosinophil\n",
    "a table of patients": b"P-17\tAML\t62\tfemale\tward 3\t12.5\n",
    "PGM": b"P5 1 1 255 a",
    "JPEG": b"\xff\xd8\xff\xe0\0\x10JFIF\0",
    "a blank first line": b"\nnotes",
}


def refusing(number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    return refuse


@pytest.mark.parametrize("kind", OTHERS)
def test_a_table_replaces_no_other_kind(kind, tmp_path):
    (path := tmp_path / "out.tsv").write_bytes(OTHERS[kind])
    with pytest.raises(CellmorphError, match="would be lost"):
        check_outputs([(str(path), TEXT)])


def test_a_page_replaces_no_image_whatever_its_name(tmp_path):
    (path := tmp_path / "out.html").write_bytes(OTHERS["JPEG"])
    with pytest.raises(CellmorphError, match="would be lost"):
        check_outputs([(str(path), PAGE)])


def test_each_table_replaces_itself(run, synthetic_model):
    data = "--data", synthetic_model.with_name("cellfeatures.data")
    Path("cells.libsvm").write_text(run("tolibsvm", *data).stdout)
    for _ in range(2):
        run("tolibsvm", *data, "--cells", "cells", "--names", "names")
        for name in "p.tsv", "p.jsonl":
            run("train", *data, "-l", synthetic_model, "--predictions", name)
            run("train", "--data", "cells.libsvm", "-f", 2, "--predictions", f"libsvm-{name}")


def test_an_input_is_known_by_any_of_its_names(tmp_path):
    (tmp_path / "in").touch()
    os.link(tmp_path / "in", tmp_path / "IN2")
    with pytest.raises(CellmorphError, match="also reads"):
        check_outputs([(str(tmp_path / "IN2"), None)], [str(tmp_path / "in")])


@pytest.mark.parametrize(
    "line",
    [
        "cellfeatures DB -o",
        "jpeg-genfeature -i DB -o",
        "report DB -o",
        "segment DB -o",
        "extractcelltype 1 DB -o",
        "train -o",
        "train -f 2 --predictions",
        "train -f 2 --report",
        "tolibsvm --cells",
        "tolibsvm --names",
    ],
)
def test_a_dash_is_never_a_name(line, run, synthetic):
    words = (synthetic if word == "DB" else word for word in line.split())
    assert "standard output" in run(*words, "-", code=2).stderr
    assert not os.listdir()


def test_a_share_may_refuse_chmod_and_sync(tmp_path, monkeypatch):
    (path := tmp_path / "out").write_text("old")
    monkeypatch.setattr(os, "chmod", refusing(errno.EPERM))
    monkeypatch.setattr(os, "fsync", refusing(errno.EINVAL))
    write_lines(str(path), ["new"])
    assert path.read_text() == "new"


def test_the_file_is_synced_before_the_rename_and_its_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "out", []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((stat.S_ISDIR(os.fstat(fd).st_mode), path.exists()))
    )
    write_lines(str(path), ["new"])
    assert synced == [(False, False), (True, True)]


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_share_without_locks_still_admits_one_run(number, tmp_path, monkeypatch):
    monkeypatch.setattr("fcntl.flock", refusing(number))
    path = str(tmp_path / "out")
    with locked(path), pytest.raises(CellmorphError, match="still running"), locked(path):
        pass
    assert not os.listdir(tmp_path)


def test_without_locks_a_killed_run_does_not_bar_the_next(tmp_path):
    script = """import os, sys
sys.modules["fcntl"] = None
from cellmorph_cli.files import locked
with locked("out"):
    os._exit(9)"""
    runs = [subprocess.run([sys.executable, "-c", script], cwd=tmp_path) for _ in range(2)]
    assert [done.returncode for done in runs] == [9, 9]
