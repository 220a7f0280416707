"""Networks in ONNX files, run by ONNX Runtime."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from cellmorph_cli.arrays import Array

FATAL = 4  # of ONNX Runtime's log levels; lesser faults reach the caller as exceptions


@cache
def session(path: Path | str) -> Any:
    """The process's `onnxruntime.InferenceSession` for a file.

    It computes on the calling thread and owns no other, so it survives a fork, and its results do
    not depend on the number of cores. It cannot be pickled: send the path to a worker.
    """
    # ONNX Runtime would report to its maker, starting when it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(FATAL)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = FATAL
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def upright_pose(green: Array) -> tuple[int, int, bool]:
    """The steps along rows and columns, and the transposition, that lay a picture's centre of
    mass in one fixed octant. All eight turns and mirror images of it then look the same."""
    down, across = (
        float(sums @ (np.arange(len(sums)) - (len(sums) - 1) / 2))
        for sums in (green.sum(axis=1), green.sum(axis=0))
    )
    return (1 if down >= 0 else -1), (1 if across >= 0 else -1), abs(down) > abs(across)
