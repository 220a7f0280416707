"""Ctrl-C and SIGTERM: raised, so that finished work is saved on the way out, and never lost."""

import os
import signal
import sys
import threading
from typing import NoReturn

BROKEN_PIPE = 13  # SIGPIPE, which Windows lacks

received: int | None = None  # a library may turn `Stopped` into another exception, or drop it


class Stopped(BaseException):
    """The run was asked to end."""


def stop_on_signals() -> None:
    signal.signal(signal.SIGTERM, _stop)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is for a background job
        signal.signal(signal.SIGINT, _stop)
    sys.unraisablehook = _stop_again


def die_of(number: int) -> NoReturn:
    """As a shell expects, and without waiting for threads that are still computing."""
    if os.name == "posix":
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)
    os._exit(128 + number)  # also for a container's first process, which no such signal ends


def _stop(number: int, _: object) -> NoReturn:
    global received
    received = number
    raise Stopped


def _stop_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finaliser or a callback from C."""
    if isinstance(lost.exc_value, Stopped):
        threading.Timer(0.05, signal.raise_signal, [received]).start()
    else:
        sys.__unraisablehook__(lost)
