"""Following a run. Progress goes to standard error: a bar on a terminal, or lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bayescrowd.runtime.checkpoint import Checkpoint
from bayescrowd.runtime.peers import Peers

FIRST_LINE_SECONDS, MOST_SECONDS_APART = 5.0, 60.0


@dataclass(frozen=True)
class Monitor:
    """What a driver calls between its steps, in each process."""

    report: Callable[[int], None]  # takes the steps made since its last call, or those to redo
    checkpoint: Checkpoint
    peers: Peers


@contextmanager
def progress_bar(
    description: str, total: int | None, show: bool
) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. `total` is None when the end is not known."""
    if not show or sys.stderr is None:
        yield lambda steps: None
        return
    if not sys.stderr.isatty():
        yield _Lines(description, total).advance
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)


class _Lines:
    """The clock starts at the first report, so compiling and resuming do not skew the forecast."""

    def __init__(self, description: str, total: int | None) -> None:
        self._description, self._total = description, total
        self._done = 0
        self._first: tuple[float, int] | None = None
        self._due = FIRST_LINE_SECONDS

    def advance(self, steps: int) -> None:
        self._done += steps
        if steps < 0:  # The run has grown, and its pace has changed.
            self._first, self._due = None, FIRST_LINE_SECONDS
        self._first = self._first or (time.monotonic(), self._done)
        elapsed, made = time.monotonic() - self._first[0], self._done - self._first[1]
        if elapsed < self._due or not made:
            return
        self._due = elapsed + min(elapsed, MOST_SECONDS_APART)
        line = f"{self._description}: {self._done:,}"
        if self._total is None:
            line += f" after {_duration(elapsed)}."
        else:
            left = elapsed / made * (self._total - self._done)
            line += f" of {self._total:,}, about {_duration(left)} left."
        print(line, file=sys.stderr, flush=True)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
