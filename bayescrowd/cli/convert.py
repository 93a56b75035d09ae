"""`bayescrowd convert`."""

import sys

from bayescrowd.cli.flag_groups import with_flags
from bayescrowd.cli.input_options import Source
from bayescrowd.text import for_terminal

_CHUNK_ROWS = 250_000


@with_flags(Source)
def convert(source: Source) -> None:
    """Print the labels as understood: CSV with item,worker,label."""
    import pandas as pd

    from bayescrowd.data.writing import write_csv

    labels = source.read()
    columns = {
        "item": (labels.item_ids, labels.item),
        "worker": (labels.worker_ids, labels.worker),
        "label": (labels.classes, labels.label),
    }
    if sys.stdout.isatty():  # a file or a pipe gets the exact text
        columns = {name: (ids.map(for_terminal), codes) for name, (ids, codes) in columns.items()}
    chunks = (
        pd.DataFrame(
            {
                name: ids.take(codes[start : start + _CHUNK_ROWS])
                for name, (ids, codes) in columns.items()
            }
        )
        for start in range(0, labels.n_labels, _CHUNK_ROWS)
    )
    write_csv(chunks, sys.stdout.buffer)
    sys.stdout.buffer.flush()
