"""Making sure that Ctrl-C, or a polite kill, ends a command.

Python drops a `KeyboardInterrupt` that lands in a garbage callback, such as JAX's, and an import
can turn one into another error. So the signal is remembered, and repeated until the command ends.
"""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable

_heard: list[int] = []  # Not an Event, whose lock a signal handler must not take.


def run_stoppably(command: Callable[[], int]) -> int:
    """Give the command's exit status, or 130 if it was interrupted."""
    signal.signal(signal.SIGTERM, _hear)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is in a script's background job
        signal.signal(signal.SIGINT, _hear)
    sys.unraisablehook = lambda dropped: None if _heard else sys.__unraisablehook__(dropped)
    try:
        threading.Thread(target=_repeat, daemon=True).start()
        status = command()
        stop_if_heard()
    except BaseException:
        if not _heard:
            raise
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        return 130
    return status


def stop_if_heard() -> None:
    """For the moment before a step that cannot be taken back."""
    if _heard:
        raise KeyboardInterrupt


def _hear(number: int, _: object) -> None:
    _heard.append(number)
    if number == signal.SIGINT or sys.exception() is None:  # A repeat lets a clean-up finish.
        raise KeyboardInterrupt


def _repeat() -> None:
    while True:
        time.sleep(0.2)
        if _heard and sys.platform == "win32":
            _thread.interrupt_main(signal.SIGTERM)
        elif _heard:  # A real signal also ends a wait.
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
