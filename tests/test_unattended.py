"""Real processes that are killed, starved, doubled or run as cron would run them."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from conftest import BIN

import cellmorph_cli
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.storage.feature_draft import SECONDS_BETWEEN_COMMITS

CELLS = 1500
RECIPE = "--preset", "thesis", "--descriptors", "color_layout"


def write_database(path, synthetic, count):
    images = synthetic / "images/SNE_1.jpg", synthetic / "images/EO_2.jpg"
    cells = "".join(
        f'<cell id="{n}" class="{n % 2 + 1}" image="{images[n % 2]}">'
        f'<box left="{n % 100}" top="{n // 100}" width="160" height="160"/></cell>'
        for n in range(count)
    )
    path.write_text(f"<cells>{cells}</cells>")


@pytest.fixture
def night(run, synthetic, tmp_path):
    """An earlier feature file, whose bytes are returned, and a database that has since grown."""
    write_database(tmp_path / "db.xml", synthetic, 10)
    run("cellfeatures", "db.xml", *RECIPE, "-o", "out", "-j", 1)
    write_database(tmp_path / "db.xml", synthetic, CELLS)
    return (tmp_path / "out").read_bytes()


@pytest.fixture
def start():
    started = []

    def start(name, *arguments):
        started.append(
            psutil.Popen(
                [BIN / name, *map(str, arguments)],
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
                # A shell starts background jobs, such as these tests may be, deaf to Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        )
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stderr.close()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return result


def saved_cells():
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect("file:out.partial?mode=ro", uri=True)) as draft,
    ):
        return draft.execute("SELECT count(*) FROM blocks").fetchone()[0]


def stall(process):
    """Holds the workers until a commit is due, and returns once some work is saved."""
    workers = wait_until(lambda: len(process.children()) == 2 and process.children())
    for worker in workers:
        worker.suspend()
    time.sleep(SECONDS_BETWEEN_COMMITS)
    for worker in workers:
        worker.resume()
    wait_until(saved_cells)
    return workers


def exported(run, name="out"):
    return run("tolibsvm", "--data", name).stdout


def clean_export(run):
    run("cellfeatures", "db.xml", *RECIPE, "-o", "clean", "-j", 1)
    return exported(run, "clean")


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_run_leaves_the_file_whole_and_is_resumed(night, start, run, number):
    process = start("cellfeatures", "db.xml", "-o", "out", "-j", 2)
    workers = stall(process)
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == -number
    wait_until(lambda: all(map(has_ended, workers)))
    assert Path("out").read_bytes() == night
    message = run("cellfeatures", "db.xml", "-o", "out", "-j", 1).stderr
    resumed = int(message.split("resuming: ")[1].split()[0])
    assert resumed and f"({CELLS - 10 - resumed} computed" in message
    assert exported(run) == clean_export(run)
    assert sorted(path.name for path in Path().glob("out*")) == ["out", "out.bak"]


@pytest.mark.parametrize("call", ["link", "chmod"])
def test_a_kill_while_publishing_loses_nothing(night, run, call):
    script = f"""import os, sys
os.{call} = lambda *_: os.kill(os.getpid(), 9)
from cellmorph_cli.commands.cellfeatures import cellfeatures
cellfeatures(["db.xml", "-o", "out"])"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert Path("out").read_bytes() == night
    assert "(0 computed" in run("cellfeatures", "db.xml", "-o", "out").stderr
    assert len(exported(run).splitlines()) == CELLS
    assert Path("out.bak").read_bytes() == night


def test_a_second_run_is_turned_away_readers_go_on_and_a_dead_worker_is_replaced(night, start, run):
    first = start("cellfeatures", "db.xml", "-o", "out", "-j", 2)
    worker = wait_until(first.children)[0]
    worker.suspend()
    assert "still running" in run("cellfeatures", "db.xml", "-o", "out", code=1).stderr
    assert len(exported(run).splitlines()) == 10
    worker.kill()
    assert "worker process died" in first.communicate(timeout=120)[1]
    assert first.returncode == 0
    assert exported(run) == clean_export(run)


def poisoned(cells):
    return [os._exit(1) if cell.id == 17 else cell.id for cell in cells]


def test_a_cell_that_kills_every_worker_is_named_and_skipped(caplog):
    cells = [Cell(f"{n}.jpg", id=n) for n in range(40)]
    assert [id_ for _, id_ in Workers(2).map(poisoned, cells)] == [n for n in range(40) if n != 17]
    assert "17.jpg: its worker process died" in caplog.text


def test_a_full_disk_leaves_the_file_whole(night, shell, run):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    failed = shell("cellfeatures", "db.xml", "-o", "out", code=1, preexec_fn=limit)
    assert failed.stderr.startswith("Error: out: cannot be written")
    assert Path("out").read_bytes() == night
    run("cellfeatures", "db.xml", "-o", "out", "-j", 1)
    assert exported(run) == clean_export(run)


def test_a_damaged_draft_is_only_lost_time(night, run):
    Path("out.partial").write_bytes(night[:5000] + bytes(90000))
    assert f"{CELLS - 10} computed" in run("cellfeatures", "db.xml", "-o", "out", "-j", 1).stderr


def test_cron_with_no_home_and_the_c_locale(shell, synthetic, tmp_path):
    """Root can write anywhere, so a device stands where the cache folder would be made."""
    package = Path(cellmorph_cli.__file__).parent
    shutil.copy(synthetic / "images/EO_2.jpg", tmp_path / "é.jpg")
    environment = {"LC_ALL": "C", "PYTHONPATH": package.parent, "XDG_CACHE_HOME": "/dev/null"}
    done = shell("cellfeatures", "é.jpg", *RECIPE, env=environment, stdin=subprocess.DEVNULL)
    assert "no cache folder is writable" in done.stderr
    shell("tolibsvm", "--unlabelled", "--cells", "cells", env=environment)
    assert "é.jpg" in (tmp_path / "cells").read_text(encoding="utf-8")


def test_several_first_runs_compile_at_once(run, start, synthetic, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    runs = [start("cellfeatures", synthetic, *RECIPE, "-o", name) for name in "abc"]
    assert "compiling" in "".join(process.communicate(timeout=200)[1] for process in runs)
    assert "compiling" not in start("cellfeatures", synthetic, *RECIPE, "-o", "d").communicate()[1]
    assert len({exported(run, name) for name in "abcd"}) == 1


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs processor affinity")
def test_jobs_default_to_the_cores_that_the_process_may_use():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        done = list(Workers().map(lambda cells: [os.getpid()] * len(cells), [Cell("a")] * 50))
    finally:
        os.sched_setaffinity(0, allowed)
    assert {pid for _, pid in done} == {os.getpid()}


def test_ctrl_c_ends_training_at_once(start, tmp_path):
    rng = np.random.default_rng(0)
    lines = (f"{n % 3} 1:{rng.random()} 2:{rng.random()} 3:{rng.random()}\n" for n in range(3000))
    (tmp_path / "noise").write_text("".join(lines))
    endless = "-C", 1e12, "-g", 1e-12, "--set", "max_steps=1000000000"
    process = start("train", "--data", tmp_path / "noise", "-f", 2, "-j", 2, *endless)
    wait_until(lambda: process.num_threads() > 2 and process.cpu_times().user > 2)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30)[1].endswith("Interrupted\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize(
    "moment",
    [
        "os.register_at_fork(before=stop)",
        "os.register_at_fork(after_in_child=stop)",
        "sys.addaudithook(lambda event, _: event == 'os.link' and StopsInFinaliser())",
    ],
    ids=["before a fork", "in a new worker", "in a finaliser"],
)
def test_a_signal_is_never_swallowed(night, start, number, moment):
    script = f"""import os, sys
def stop(): os.killpg(0, {number.value})
class StopsInFinaliser:
    def __del__(self): stop()
{moment}
from cellmorph_cli.commands.cellfeatures import cellfeatures
cellfeatures(["db.xml", "-o", "out", "-j", "2", "-q"])"""
    process = start("python", "-c", script)
    assert process.communicate(timeout=60)[1] == "Interrupted\n"
    assert process.returncode == -number


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize("line", ["train --help", "train --version", "cellmorph", "cellmorph -h"])
def test_help_on_a_full_disk_is_a_one_line_error(line):
    with open("/dev/full", "w") as full:
        done = subprocess.run(f"{BIN}/{line}", shell=True, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"Error: No space left on device\n")


def test_a_dask_cluster_outlives_a_worker_and_a_lost_scheduler_is_one_line(night, start, run):
    from distributed import Client

    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    scheduler = start("dask", "scheduler", *local, "--scheduler-file", "s.json", "--port", 0)
    worker = "dask", "worker", *local, "--scheduler-file", "s.json", "--no-nanny"
    workers = {name: start(*worker, "--nthreads", 2, "--name", name) for name in "ab"}
    with Client(scheduler_file="s.json", timeout=120) as client:
        client.wait_for_workers(2, timeout=120)
        extract = "cellfeatures", "db.xml", *RECIPE, "--scheduler", client.scheduler.address
        process = start(*extract, "-o", "out")
        wait_until(lambda: all(client.processing().values()))
        workers["a"].kill()
        assert f"{CELLS - 10} computed" in process.communicate(timeout=200)[1]
        assert process.returncode == 0
        assert exported(run) == clean_export(run)

        workers["b"].suspend()
        process = start(*extract, "-o", "other", "-q")
        wait_until(lambda: any(client.processing().values()))
    scheduler.kill()
    message = process.communicate(timeout=200)[1]
    assert message.count("\n") == 1, message
    assert message.startswith(f"Error: {extract[-1]}: the Dask cluster failed: its scheduler")
    assert process.returncode == 1
