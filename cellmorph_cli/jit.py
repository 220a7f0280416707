"""The one place where Numba's flags are set.

Importing this module loads Numba, which takes longer than most commands run. Only modules that
define kernels import it, and their users import them on use.
"""

import inspect
import logging
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from cellmorph_cli.files import locked
from cellmorph_cli.kernel_cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise. Infinities and NaN keep their meaning.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}

_configuring = threading.Lock()


def jit(function: Function) -> Function:
    """Compile on first call, as a serial kernel that releases the GIL."""
    folder = cache_folder(inspect.getfile(function), numba.config.CACHE_DIR)
    if not folder:
        _announce.reason = "no cache folder is writable; set NUMBA_CACHE_DIR to keep them"
    with _configuring:
        # The setting is the whole process's, so it is put back for others who use Numba.
        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
        try:
            kernel = numba.njit(
                function, cache=bool(folder), nogil=True, fastmath=FAST_MATH, error_model="numpy"
            )
        finally:
            numba.config.CACHE_DIR = before
    if folder:
        with suppress(ImportError, AttributeError):  # this Numba has other private parts
            kernel._cache = _QuickCache(kernel._cache)
    return cast(Function, kernel)


class _QuickCache:
    """Numba's cache of one kernel, made quick to load and unable to fail a run.

    This uses private parts of Numba. Without them, kernels use its plain cache.
    """

    def __init__(self, plain: Any) -> None:
        self.plain, self.cache_path = plain, plain.cache_path
        self.load_code = plain._load_overload

    def __getattr__(self, name: str) -> Any:
        return getattr(self.plain, name)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler and scipy.linalg. Machine code needs neither.
        with suppress(Exception):
            _link_runtime()
            return self.load_code(signature, context)
        try:
            return self.plain.load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything; the kernel is compiled anew
            shutil.rmtree(self.cache_path, ignore_errors=True)
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Two first runs must not give one file name to different signatures.
        with suppress(Exception), locked(self.cache_path, wait=True):
            self.plain.save_overload(signature, compiled)


@cache
def _link_runtime() -> None:
    """Name the C half of Numba's runtime to the linker.

    Starting the runtime would also compile its other half, which each cached kernel holds already.
    """
    from llvmlite.binding import add_symbol  # type: ignore[import-untyped]
    from numba.core.runtime._nrt_python import c_helpers

    for name, address in c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Tells the user, once, why this run is slow."""

    reason, said = "this happens once after an install", False

    def on_start(self, _: object) -> None:
        if not self.said:
            logging.getLogger(__name__).info("compiling numerical kernels: %s", self.reason)
        self.said = True

    def on_end(self, _: object) -> None:
        pass


_announce = _Announcer()
event.register("numba:compile", _announce)
