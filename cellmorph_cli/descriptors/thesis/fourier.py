"""FFTW plans, kept between cells."""

import threading
from functools import cache, lru_cache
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
    """pyFFTW's core alone. The package also imports scipy.fft and Dask, half a second's work."""
    package = find_spec("pyfftw")
    core = package and PathFinder.find_spec("pyfftw.pyfftw", package.submodule_search_locations)
    assert core and core.loader, "pyFFTW is not installed"
    module = module_from_spec(core)
    core.loader.exec_module(module)
    return module
