"""`bayescrowd convert`."""

import sys
from dataclasses import replace

from bayescrowd.cli.flags import with_flags
from bayescrowd.cli.input_options import Source
from bayescrowd.data.names import ROLES
from bayescrowd.text import for_terminal

_CHUNK_ROWS = 250_000


@with_flags(Source)
def convert(source: Source) -> None:
    """Print the labels as understood: CSV with item,worker,label."""
    from bayescrowd.data.writing import write_csv

    labels = source.read()
    if sys.stdout.isatty():  # a file or a pipe gets the exact text
        ids = "item_ids", "worker_ids", "classes"
        labels = replace(labels, **{name: getattr(labels, name).map(for_terminal) for name in ids})
    parts = (slice(start, start + _CHUNK_ROWS) for start in range(0, labels.n_labels, _CHUNK_ROWS))
    chunks = (
        replace(labels, **{n: getattr(labels, n)[part] for n in ROLES}).to_frame() for part in parts
    )
    write_csv(chunks, sys.stdout.buffer)
    sys.stdout.buffer.flush()
