"""`bayescrowd convert`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bayescrowd.cli.flags import with_flags
from bayescrowd.cli.input_options import Source
from bayescrowd.text import for_terminal

if TYPE_CHECKING:
    import pandas as pd

    from bayescrowd.data.labels import Labels

_CHUNK_ROWS = 250_000


@with_flags(Source)
def convert(source: Source) -> None:
    """Print the labels as they were read, as CSV with item,worker,label and any question."""
    from bayescrowd.writing import write_csv

    found = source.read().labels
    chunks = (chunk for name, labels in found.items() for chunk in _chunks(labels, name))
    write_csv(chunks, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _chunks(labels: "Labels", question: str) -> Iterator["pd.DataFrame"]:
    from bayescrowd.data.labels import select

    for start in range(0, labels.n_labels, _CHUNK_ROWS):
        part = slice(start, start + _CHUNK_ROWS)
        frame = select(labels, part).to_frame()
        if question:
            frame.insert(2, "question", question)
        yield frame.map(for_terminal) if sys.stdout.isatty() else frame  # Files get the exact text.
