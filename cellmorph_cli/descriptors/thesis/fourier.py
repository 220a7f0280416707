"""FFTW plans, kept between cells."""

import threading
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

TYPES = {
    "forward": ("float32", "complex64", "FFTW_FORWARD"),
    "inverse": ("complex64", "complex64", "FFTW_BACKWARD"),
    "cosine": ("float64", "float64", ["FFTW_REDFT10"] * 2),
}

_loading = threading.Lock()


def plan(kind: str, shape: tuple[int, ...]) -> Any:
    """An unnormalised transform of the last two axes: fill `input_array`, then `execute()`.

    `forward` takes real values and gives the columns up to the middle; `cosine` is the DCT-II.
    A plan owns its arrays, so each thread has its own.
    """
    return _plan(kind, shape, threading.get_ident())


@lru_cache(maxsize=128)
def _plan(kind: str, shape: tuple[int, ...], _thread: int) -> Any:
    with _loading:
        fftw = _fftw()
    source, result, direction = TYPES[kind]
    out_shape = (*shape[:-1], shape[-1] // 2 + 1) if kind == "forward" else shape
    arrays = fftw.empty_aligned(shape, source), fftw.empty_aligned(out_shape, result)
    # Measured plans differ from run to run, and so would the last digits of the features.
    flags = "FFTW_ESTIMATE", "FFTW_DESTROY_INPUT"
    return fftw.FFTW(*arrays, axes=(-2, -1), direction=direction, flags=flags)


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
