"""How much of the machine a run may use."""

import os


def usable_cores() -> int:
    """The cores that this process may run on, which `taskset` or a batch system can narrow."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
