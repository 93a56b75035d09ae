"""One process of a team: the program that `team.Team` starts.

It tells its parent what happens in lines of JSON on standard output. JAX is imported late, so that
the watch on the parent begins at once.
"""

import contextlib
import json
import os
import pkgutil
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any

from bayescrowd.errors import BayescrowdError, BayescrowdWarning, InputError

ORPHANED = (
    "Error: the main process was killed, so the fit has stopped. "
    "Run the command again with --resume to go on from the last checkpoint.\n"
)


def main(settings: dict[str, Any]) -> int:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C, and ends this process.
    to_parent = os.dup(1)
    os.dup2(2, 1)  # Gloo prints a banner.
    work_is_ready = threading.Event()
    watch = threading.Thread(target=_watch_parent, args=(settings, work_is_ready), daemon=True)
    watch.start()

    def tell(kind: str, value: Any) -> None:
        try:
            os.write(to_parent, json.dumps([kind, value]).encode() + b"\n")
        except BrokenPipeError:
            watch.join()

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        if isinstance(message, BayescrowdWarning):
            tell("warning", str(message))

    warnings.showwarning = show_warning
    try:
        _serve(settings, work_is_ready, lambda steps: tell("progress", steps))
    except BayescrowdError as error:
        tell("refused" if isinstance(error, InputError) else "failed", str(error))
    except Exception as error:
        tell(*_failure(settings["rank"], error))
    else:
        return 0
    return 1


def _serve(
    settings: dict[str, Any], work_is_ready: threading.Event, report: Callable[[int], None]
) -> None:
    from bayescrowd.runtime.distributed import cluster

    solve = pkgutil.resolve_name(settings["solver"])
    cluster.join(settings["coordinator"], settings["bind"], settings["size"], settings["rank"])
    work, result = os.fdopen(settings["work"], "rb"), os.fdopen(settings["result"], "wb")
    cluster.serve(solve, work, result, work_is_ready, report)


def _failure(rank: int, error: Exception) -> tuple[str, str]:
    detail = f"{type(error).__name__}: {error}".splitlines()[0][:300]
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in detail:
        return "failed", f"Process {rank} ran out of memory. Use more hosts, or fewer --chains."
    if any(word in detail.lower() for word in ("gloo", "nccl", "unavailable", "deadline")):
        return "lost", "a connection closed or timed out"
    return "failed", f"Process {rank} failed ({detail})."


def _watch_parent(settings: dict[str, Any], work_is_ready: threading.Event) -> None:
    while os.read(0, 64):
        work_is_ready.set()
    if settings["reports_orphaning"]:
        with contextlib.suppress(OSError):
            os.write(settings["terminal"], ORPHANED.encode())
    os._exit(1)


if __name__ == "__main__":
    # Not sys.exit: after a failure, JAX's exit handler would wait for peers that have gone.
    os._exit(main(json.loads(sys.argv[1])))
