"""FFTW plans, kept between cells."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache, wraps
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any, TypeVar

from cellmorph_cli.arrays import Array

Made = TypeVar("Made")
Plan = Any  # unnormalised: fill `input_array`, call `execute()`, and read `output_array`

_loading = threading.Lock()


def _for_each_thread(make: Callable[..., Made]) -> Callable[..., Made]:
    """A plan owns its arrays, so threads cannot share it."""
    kept = lru_cache(maxsize=128)(lambda _thread, *shape: make(*shape))
    return wraps(make)(lambda *shape: kept(threading.get_ident(), *shape))


@_for_each_thread
def cosine(*shape: int) -> Plan:
    """The DCT-II of the last two axes."""
    return _plan(_empty(shape, "float64"), _empty(shape, "float64"), (-2, -1), ["FFTW_REDFT10"] * 2)


@_for_each_thread
def forward_rows(rows: int, length: int) -> Plan:
    """The complex transform of each row."""
    source, result = _empty((rows, length)), _empty((rows, length))
    return _plan(source, result, (-1,), "FFTW_FORWARD")


@_for_each_thread
def inverse_passes(count: int, height: int, width: int) -> tuple[Plan, Plan]:
    """Executed in turn, they replace each grid of the first's input with its inverse transform.

    Each transforms columns and writes them as rows. FFTW does that a quarter sooner than its own
    plan for two axes.
    """
    grids, turned = _empty((count, height, width)), _empty((count, width, height))
    return (
        _plan(grids, turned.swapaxes(1, 2), (1,), "FFTW_BACKWARD"),
        _plan(turned, grids.swapaxes(1, 2), (1,), "FFTW_BACKWARD"),
    )


def _empty(shape: tuple[int, ...], kind: str = "complex64") -> Array:
    with _loading:
        return _fftw().empty_aligned(shape, kind)


def _plan(source: Array, result: Array, axes: tuple[int, ...], direction: str | list[str]) -> Plan:
    # Measured plans differ from run to run, and so would the last digits of the features.
    flags = "FFTW_ESTIMATE", "FFTW_DESTROY_INPUT"
    return _fftw().FFTW(source, result, axes=axes, direction=direction, flags=flags)


@cache
def _fftw() -> Any:
    """pyFFTW's core alone, where it can be had so.

    The package also imports scipy.fft and any Dask, which is up to half a second's work.
    """
    with suppress(ImportError):
        package = find_spec("pyfftw")
        core = package and PathFinder.find_spec("pyfftw.pyfftw", package.submodule_search_locations)
        if core and core.loader:
            module = module_from_spec(core)
            core.loader.exec_module(module)
            if hasattr(module, "FFTW") and hasattr(module, "empty_aligned"):
                return module
    return import_module("pyfftw")
