"""The one place where Numba's flags are set.

Importing this module loads Numba, which takes longer than most commands run. Only modules that
define kernels import it, and their users import them on use.
"""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise. Infinities and NaN keep their meaning.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def jit(function: Function) -> Function:
    """Compile on first call, as a serial kernel that releases the GIL."""
    kernel = numba.njit(nogil=True, fastmath=FAST_MATH, error_model="numpy")(function)
    try:
        kernel.enable_caching()
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        _announce.reason = "no cache folder is writable; set NUMBA_CACHE_DIR to keep them"
    return cast(Function, kernel)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Tells the user, once, why this run is slow."""

    reason = "this happens once after an install"

    @cache  # noqa: B019 (there is one instance)
    def say(self) -> None:
        logging.getLogger(__name__).info("compiling numerical kernels: %s", self.reason)

    def on_start(self, _: object) -> None:
        self.say()

    def on_end(self, _: object) -> None:
        pass


_announce = _Announcer()
event.register("numba:compile", _announce)
