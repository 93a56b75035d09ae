"""`bayescrowd convert`."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from bayescrowd.cli.flags import with_flags
from bayescrowd.cli.input_options import Source
from bayescrowd.reading.names import ROLES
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
    if sys.stdout.isatty():  # a file or a pipe gets the exact text
        ids = "item_ids", "worker_ids", "classes"
        labels = replace(labels, **{name: getattr(labels, name).map(for_terminal) for name in ids})
        question = for_terminal(question)
    for start in range(0, labels.n_labels, _CHUNK_ROWS):
        part = slice(start, start + _CHUNK_ROWS)
        frame = replace(labels, **{n: getattr(labels, n)[part] for n in ROLES}).to_frame()
        if question:
            frame.insert(2, "question", question)
        yield frame
