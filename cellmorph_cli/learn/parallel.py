"""One pool of threads for folds, class pairs and matrix products, however deeply they nest.

Work is always cut into the same pieces, and each piece runs on one BLAS thread, so results do
not depend on the number of threads.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

from cellmorph_cli.cores import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_threads = usable_cores()
_this_thread = threading.local()


def use_threads(count: int | None) -> None:
    global _threads
    _threads = count or usable_cores()
    _pool.cache_clear()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`[function(item) for item in items]`, shared with whichever threads are idle."""
    tasks = deque((place, partial(function, item)) for place, item in enumerate(items))
    results: dict[int, Result] = {}
    wanted = min(_threads, len(tasks))
    try:
        if len(tasks) <= 1:
            _drain(tasks, results)
        elif hasattr(_this_thread, "in_pool"):
            # A pool thread that only waited could leave nobody to do the work.
            others = [_pool().submit(_drain, tasks, results) for _ in range(wanted - 1)]
            _drain(tasks, results)
            for other in others:
                if not other.cancel():
                    other.result()
        else:
            with _blas().limit(limits=1):
                for other in [_pool().submit(_drain, tasks, results) for _ in range(wanted)]:
                    other.result()
    finally:
        tasks.clear()
    return [results.pop(place) for place in range(len(results))]


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


def _drain(tasks: deque[tuple[int, Any]], results: dict[int, Any]) -> None:
    while True:
        try:
            place, task = tasks.popleft()
        except IndexError:
            return
        results[place] = task()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_threads, initializer=lambda: setattr(_this_thread, "in_pool", True))


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
