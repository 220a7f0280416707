"""The one place where Numba's flags are set.

Importing this module loads Numba, which takes longer than most commands run. Only modules that
define kernels import it, and their users import them on use.
"""

import fcntl
import logging
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise. Infinities and NaN keep their meaning.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def jit(function: Function) -> Function:
    """Compile on first call, as a serial kernel that releases the GIL."""
    kernel = numba.njit(nogil=True, fastmath=FAST_MATH, error_model="numpy")(function)
    try:
        kernel._cache = _Cache(function)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        _announce.reason = "no cache folder is writable; set NUMBA_CACHE_DIR to keep them"
    return cast(Function, kernel)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, made quick to load and unable to fail a run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler and scipy.linalg. Machine code needs neither.
        rtsys.initialize(context)
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            folder = os.open(self.cache_path, os.O_RDONLY)
            try:
                # Two first runs must not give one file name to different signatures.
                with suppress(OSError):
                    fcntl.flock(folder, fcntl.LOCK_EX)
                super().save_overload(signature, compiled)
            finally:
                os.close(folder)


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
