"""`bayescrowd inspect`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from bayescrowd.cli.flags import with_flags
from bayescrowd.cli.input_options import Source
from bayescrowd.cli.printing import print_table
from bayescrowd.errors import warn
from bayescrowd.findings import merged
from bayescrowd.text import counted, for_terminal, listed

if TYPE_CHECKING:
    from bayescrowd.arrays import Integers
    from bayescrowd.data.labels import Account, Labels

_MOST_CLASSES = 30
_MOST_GROUPS = 10

Line = tuple[str, str]


@with_flags(Source)
def inspect(source: Source) -> None:
    """Show counts, rows left out, overlap and agreement, without fitting."""
    import pandas as pd

    from bayescrowd.checks.overlap import overlap_findings
    from bayescrowd.data.form import tag_questions
    from bayescrowd.data.ledger import counts

    counts.setLevel("WARNING")  # They are in the table below.
    form = source.read()
    asked, tags = form.asked(), tag_questions(form.tags)
    n_used = sum(labels.n_labels for labels in asked.values())
    _print_lines(_account(form.account, n_used, "Answers" if source.is_form else "Labels"))
    if source.is_form:
        print()
        print_table(pd.DataFrame(_row(key, own, key in tags) for key, own in form.labels.items()))
    else:
        for section in (_sizes, _class_shares, _overlap):
            print()
            _print_lines(section(asked[""]))
    warn(*merged({name or None: overlap_findings(labels) for name, labels in asked.items()}))


def _row(question: str, labels: "Labels", is_tag: bool) -> dict[str, object]:
    from bayescrowd.checks.observed_agreement import agreement

    found, undefined = agreement(labels), float("nan")
    ordinal, interval = _scale_alphas(labels) or (undefined, undefined)
    return {
        "question": question,
        "labels": labels.n_labels,
        "items": labels.n_items,
        "workers": labels.n_workers,
        "classes": labels.n_classes,
        "gold": int((labels.gold >= 0).sum()),
        "ticked": labels.label.mean() if is_tag else undefined,
        "agreement": undefined if found.raw is None else found.raw,
        "alpha": undefined if found.alpha is None else found.alpha,
        "ordinal_alpha": ordinal,
        "interval_alpha": interval,
    }


def _scale_alphas(labels: "Labels") -> tuple[float, float] | None:
    from bayescrowd.checks.observed_agreement import scale_alphas
    from bayescrowd.data.ledger import Ledger
    from bayescrowd.data.scales import can_be_scale, scaled

    return scale_alphas(scaled(labels, Ledger())) if can_be_scale(labels) else None


def _print_lines(lines: Iterable[Line]) -> None:
    from rich.cells import cell_len

    for name, value in lines:
        name = for_terminal(name)
        print(f"{name}{' ' * max(2, 24 - cell_len(name))}{for_terminal(value)}".rstrip())


def _account(account: "Account", n_used: int, noun: str) -> Iterator[Line]:
    left_out = account.left_out
    yield "Layout", account.layout
    yield "Read", f"{n_used + sum(left_out.values()):,}"
    yield f"{noun} used", f"{n_used:,}"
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

    from bayescrowd.checks.observed_agreement import agreement
    from bayescrowd.checks.overlap import worker_groups

    group = worker_groups(labels)
    sizes = np.bincount(group[group >= 0])
    if len(sizes) == 1:
        yield "Groups of workers", "1"
    else:
        yield "Groups of workers", f"{len(sizes):,} that share no items"
        for number, size in enumerate(sizes[:_MOST_GROUPS]):
            yield f"  {counted(int(size), 'worker')}", listed(labels.worker_ids[group == number], 5)
    found = agreement(labels)
    for name, value in (("Raw agreement", found.raw), ("Krippendorff's alpha", found.alpha)):
        yield name, f"undefined: {found.why_undefined}" if value is None else f"{value:.3f}"
    if alphas := _scale_alphas(labels):
        yield "Ordinal alpha", f"{alphas[0]:.3f}"
        yield "Interval alpha", f"{alphas[1]:.3f}"
