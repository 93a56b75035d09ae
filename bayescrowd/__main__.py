"""The `bayescrowd` program. It listens for Ctrl-C before it imports anything slow."""

import gc
import sys

from bayescrowd.cli.interrupts import run_stoppably

COLLECT_AFTER = 1_000_000  # new objects


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # The imports make a million lasting objects, which the collector would search again and again.
    gc.set_threshold(COLLECT_AFTER)
    status = run_stoppably(_command)
    gc.freeze()
    sys.exit(status)


def _command() -> int:
    from bayescrowd.cli.app import run
    from bayescrowd.cli.compilation_cache import use_compilation_cache

    return run(cache=use_compilation_cache())


if __name__ == "__main__":
    main()
