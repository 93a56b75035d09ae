"""`bayescrowd inspect`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bayescrowd.cli.flags import with_flags
from bayescrowd.cli.input_options import Source
from bayescrowd.text import counted, for_terminal, listed

if TYPE_CHECKING:
    from bayescrowd.arrays import Integers
    from bayescrowd.data.labels import Labels

_MOST_CLASSES = 30
_MOST_GROUPS = 10

Line = tuple[str, str]


@with_flags(Source)
def inspect(source: Source) -> None:
    """Show counts, rows left out, overlap and agreement, without fitting."""
    from rich.cells import cell_len

    from bayescrowd.data.overlap import overlap_warnings

    labels = source.read(quiet=True)
    for section in (_account, _sizes, _class_shares, _overlap):
        for name, value in section(labels):
            name = for_terminal(name)
            print(f"{name}{' ' * max(2, 24 - cell_len(name))}{for_terminal(value)}".rstrip())
        if section is not _overlap:
            print()
    for note in labels.account.notes:
        print("Note:", for_terminal(note), file=sys.stderr)
    for warning in overlap_warnings(labels):
        print("Warning:", warning, file=sys.stderr)


def _account(labels: "Labels") -> Iterator[Line]:
    left_out = labels.account.left_out
    yield "Layout", labels.account.layout
    yield "Read", f"{labels.n_labels + sum(left_out.values()):,}"
    yield "Labels used", f"{labels.n_labels:,}"
    yield "Left out", f"{sum(left_out.values()):,}"
    for reason, count in left_out.items():
        yield f"  {reason}", f"{count:,}"


def _sizes(labels: "Labels") -> Iterator[Line]:
    per_item = labels.per_item()
    yield "Items", f"{labels.n_items:,}"
    yield "  with one label", f"{(per_item == 1).sum():,}"
    yield "  with gold", f"{(labels.gold >= 0).sum():,}"
    yield "Workers", f"{labels.n_workers:,}"
    yield "Labels per item", _spread(per_item)
    yield "Labels per worker", _spread(labels.per_worker())


def _spread(counts: "Integers") -> str:
    import numpy as np

    median = f"{np.median(counts):,.1f}".removesuffix(".0")
    return f"min {counts.min():,}, median {median}, mean {counts.mean():,.1f}, max {counts.max():,}"


def _class_shares(labels: "Labels") -> Iterator[Line]:
    import numpy as np

    counts = np.bincount(labels.label, minlength=labels.n_classes)
    shown = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CLASSES])
    shares = [(labels.classes[code], counts[code]) for code in shown]
    if rest := labels.n_classes - len(shown):
        shares.append((f"({rest:,} rarer)", labels.n_labels - counts[shown].sum()))
    yield "Classes", f"{labels.n_classes:,}"
    for name, count in shares:
        yield f"  {name}", f"{count / labels.n_labels:.1%} ({count:,})"


def _overlap(labels: "Labels") -> Iterator[Line]:
    import numpy as np

    from bayescrowd.data.agreement import agreement
    from bayescrowd.data.overlap import worker_groups

    group = worker_groups(labels)
    sizes = np.bincount(group[group >= 0])
    if len(sizes) == 1:
        yield "Groups of workers", "1"
    else:
        yield "Groups of workers", f"{len(sizes):,} that share no items"
        for number, size in enumerate(sizes[:_MOST_GROUPS]):
            yield f"  {counted(size, 'worker')}", listed(labels.worker_ids[group == number], 5)
    found = agreement(labels)
    for name, value in (("Raw agreement", found.raw), ("Krippendorff's alpha", found.alpha)):
        yield name, f"undefined: {found.why_undefined}" if value is None else f"{value:.3f}"
