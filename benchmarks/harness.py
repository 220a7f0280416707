"""What the benchmarks share: where the data lie, how a command is timed, and the hardware."""

import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cellmorph_cli.cores import usable_cores

DATA = Path(os.environ.get("CELLMORPH_DATA") or Path(__file__).parents[2] / "shared/data").resolve()
BIN = Path(sys.executable).parent


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak memory of its largest process
    output: str


def run(name: str | Path, *arguments: object, output: Path | None = None) -> Run:
    """A whole process: one of ours, else one on the PATH. `output` takes what it prints."""
    command = [BIN / name if (BIN / name).exists() else name, *map(str, arguments)]
    start = time.perf_counter()
    with open(output or os.devnull, "w") as file:
        process = subprocess.Popen(command, stdout=file if output else subprocess.PIPE, text=True)
        printed = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 3):  # 3: a real export has a few damaged images
        sys.exit(f"{name} ended with code {process.returncode}")
    return Run(seconds, usage.ru_maxrss / 1024, printed)


def best_of(repeats: int, work: Callable[[], object]) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def milliseconds(work: Callable[[Any], object], items: Sequence[object], repeats: int = 3) -> float:
    """For one item, in the best of so many rounds."""
    return 1000 * best_of(repeats, lambda: list(map(work, items))) / len(items)


def row(*values: object) -> None:
    print("|", " | ".join(map(str, values)), "|", flush=True)


def yardstick_rate(xml_folder: Path) -> float:
    """Cells a second for the OpenCV and SciPy script beside the data, not counting its start-up."""
    return float(run("python", DATA.parent / "yardstick/features.py", xml_folder).output.split()[0])


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.machine()
    return f"{processor}, {usable_cores()} cores, Python {platform.python_version()}"


def run_parts(parts: Mapping[str, Callable[[], object]]) -> None:
    """Those that the command line names, or else all, in an empty folder."""
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"no part is called {min(unknown)}; there are {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or parts:
            parts[name]()
