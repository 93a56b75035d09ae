"""Read labels from files, frames and arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.data.assembly import REPEATS, SEVERAL, assembled, usable
from bayescrowd.data.classes import with_classes
from bayescrowd.data.columns import text_of
from bayescrowd.data.form import Form
from bayescrowd.data.gathering import gathered
from bayescrowd.data.gold import add_carried_gold, add_gold, check_enough_random_gold
from bayescrowd.data.inputs import LabelSource, SideTable
from bayescrowd.data.labels import Labels
from bayescrowd.data.layouts import layout_named
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.options import Options, as_list, as_texts
from bayescrowd.data.partitions import add_column_groups, add_groups, add_kinds, group_column
from bayescrowd.data.probabilities import add_probabilities
from bayescrowd.data.reused_ids import warn_of_reused_ids
from bayescrowd.data.scales import scaled
from bayescrowd.data.side_tables import Pairs, refuse_column_of
from bayescrowd.errors import InputError
from bayescrowd.text import counted, quoted


def read_labels(
    source: LabelSource,
    *,
    item: str | int | None = None,
    worker: str | int | None = None,
    label: str | int | None = None,
    classes: Iterable[object] | None = None,
    ordered: bool = False,
    missing: object = None,
    layout: str | None = None,
    gold: SideTable | None = None,
    random_gold: bool = False,
    groups: SideTable | None = None,
    worker_kinds: SideTable | None = None,
    probabilities: SideTable | Sequence[SideTable] | None = None,
    repeats: str = "all",
    several: str = "refuse",
    exact_labels: bool = False,
    sheet: str | Iterable[str] | None = None,
    encoding: str | None = None,
) -> Labels:
    """Read labels, working out the kind of file and its layout.

    Whatever is left out or changed is counted in the result's `account`, and raised as a
    `BayescrowdWarning`. Input that cannot be read, or could be read two ways, is an `InputError`.

    Args:
        source: A path, "-" for standard input, an open file, a pandas or Polars frame, or a list of
            any of these. It may also be a tuple of items, workers and labels; an array with those
            three columns; or an array with a row for each item and a column for each worker.
        item: The column of item ids, or several columns as "a,b".
        worker: The column of worker ids. In a wide table, name the workers' columns as "a,b,c".
            With "each-file", each export holds the labels of one worker.
        label: The column of labels, or the question in a tool's export.
        classes: All the classes, in order. Those that nobody used are kept.
        ordered: Whether the classes are the levels of a scale. Numbers are then put in ascending
            order and gain the levels that nobody used, names need `classes` or an ordered
            Categorical, and gold between two levels goes to the nearest.
        missing: A label, or several, that means that no answer was given.
        layout: One of long, wide, wide-by-worker, patterns, mturk, label-studio, toloka, prodigy,
            argilla, zooniverse and doccano. By default it is detected.
        gold: The known classes of some items, as a file or frame of `item` and `truth`, a Series
            indexed by item, or a mapping.
        random_gold: Whether the gold items are a random sample of all the items.
        groups: Each item's group, as the name of a column of the labels, or as `item` and `group`
            in any of the forms that `gold` takes.
        worker_kinds: Each worker's kind, as `worker` and `kind` in any of those forms.
        probabilities: A classifier's probabilities, as a file or frame of `item` and `p_<class>`
            columns. Give those of several classifiers as a list, or as a mapping from their names.
        repeats: Which of a worker's labels on one item to keep: "all", the "first" or the "last".
        several: What to do with an answer that has several classes. "refuse" raises an error, and
            "skip" leaves it out and counts it. For pick-all answers, see `fit_questions`.
        exact_labels: Whether to keep apart spellings such as Cat and cat, or 1 and 1.0.
        sheet: The sheet of a workbook to read, or several.
        encoding: The encoding of text files, such as "cp1251". By default it is detected.

    Returns:
        `Labels`, which `fit` takes.
    """
    if isinstance(source, Form):
        raise InputError("This holds several questions. Choose one from its `labels`.")
    if several == "split":
        raise InputError(
            'several="split" makes a question of each tag, and this reads one question. Use '
            "`bayescrowd.fit_questions`, or on the command line `bayescrowd fit`."
        )
    options = checked_options(
        item=item,
        worker=worker,
        label=label,
        missing=missing,
        layout=layout,
        random_gold=random_gold,
        groups=groups,
        repeats=repeats,
        several=several,
        exact_labels=exact_labels,
        sheet=sheet,
        encoding=encoding,
    )
    declared = None if classes is None else as_list(classes)
    options = replace(options, classes=declared, ordered=bool(ordered))
    if isinstance(probabilities, list | tuple | Mapping) and not probabilities:
        probabilities = None
    ledger, grouping = Ledger(), None
    if isinstance(source, Labels):
        more = (gold, groups, worker_kinds, probabilities)
        if options == Options() and not random_gold and all(each is None for each in more):
            return source
        labels = _already_read(source, options, ledger)
    else:
        labels, grouping = _read(source, options, ledger)
        pa.default_memory_pool().release_unused()
    for name, table in (("gold", gold), ("groups", groups), ("worker_kinds", worker_kinds)):
        refuse_column_of(source, labels, table, name)
    if groups is not None:
        labels = replace(labels, groups=None)
    # Probabilities come first, since they can add items that gold and groups then name.
    if probabilities is not None:
        labels = add_probabilities(labels, probabilities, options, ledger)
    if random_gold:
        labels = replace(labels, random_gold=True)
    if gold is not None:
        labels = add_gold(labels, gold, options, ledger)
    if random_gold:
        check_enough_random_gold(labels)
    if grouping is not None:
        labels = add_column_groups(labels, grouping, options, ledger)
    elif groups is not None:
        labels = add_groups(labels, groups, options, ledger)
    if worker_kinds is not None:
        labels = add_kinds(labels, worker_kinds, options, ledger)
    heading = (
        f"Read {counted(labels.n_labels, 'label')} ({labels.account.layout} layout): "
        f"{counted(labels.n_items, 'item')}, {counted(labels.n_workers, 'worker')}, "
        f"{counted(labels.n_classes, 'class', 'classes')}."
    )
    ledger.emit(None if isinstance(source, Labels) else heading)
    return replace(labels, account=ledger.added_to(labels.account))


def checked_options(
    *,
    item: str | int | None,
    worker: str | int | None,
    label: str | int | None,
    missing: Any,
    layout: str | None,
    random_gold: bool,
    groups: Any,
    repeats: str,
    several: str,
    exact_labels: bool,
    sheet: str | Iterable[str] | None,
    encoding: str | None,
) -> Options:
    """The keywords that mean the same for one question and for several."""
    if repeats not in REPEATS:
        raise InputError(f"--repeats takes all, first or last, not {quoted(repeats)}.")
    if several not in SEVERAL:
        raise InputError(f"--several takes refuse, skip or split, not {quoted(several)}.")
    if not isinstance(random_gold, bool | np.bool_):
        raise InputError("random_gold takes True or False. Give the known classes as `gold`.")
    item, worker, label = (None if n is None else text_of(n) for n in (item, worker, label))
    return Options(
        item=item,
        worker=worker,
        label=label,
        group=group_column(groups),
        missing=as_texts(missing),
        layout=None if layout is None else layout_named(layout),
        repeats=repeats,
        several=several,
        exact_labels=exact_labels,
        sheets=as_texts(sheet),
        encoding=encoding,
    )


def _already_read(labels: Labels, options: Options, ledger: Ledger) -> Labels:
    if options.group is not None:
        raise InputError(
            f"There is no file {quoted(options.group)}, and labels that are already read have no "
            "columns left. Give `groups` to `read_labels` with the file or frame, or give "
            "item,group as a file, Series or mapping."
        )
    if replace(options, classes=None, ordered=False) != Options():
        raise InputError(
            "These labels are already read, so only `classes`, `gold`, `random_gold`, `groups`, "
            "`worker_kinds` and `probabilities` apply to them. Give the other options with the "
            "file or frame."
        )
    if options.classes is not None:
        labels = _with_given_classes(labels, options.classes)
    return scaled(labels, ledger) if options.ordered else labels


def _with_given_classes(labels: Labels, classes: Sequence[str]) -> Labels:
    account = replace(labels.account, classes_given=True)
    return replace(with_classes(labels, classes), account=account)


def with_categories(labels: Labels, source: Any) -> Labels:
    """A frame's ordered Categorical gives the classes, if it is the only one that holds them."""
    if labels.account.classes_given or not isinstance(source, pd.DataFrame):
        return labels
    orders = {as_texts(kind.categories) for kind in source.dtypes if getattr(kind, "ordered", 0)}
    fitting = [order for order in orders if set(labels.classes) <= set(order)]
    return _with_given_classes(labels, fitting[0]) if len(fitting) == 1 else labels


def _read(source: Any, options: Options, ledger: Ledger) -> tuple[Labels, Pairs | None]:
    """The labels, and the groups if a column holds them."""
    layout, names, answers = gathered(source, options, ledger)
    carried = None if answers.gold is None else (answers.item, answers.gold)
    answers = usable(answers, options, ledger)
    pa.default_memory_pool().release_unused()
    labels = assembled(answers, layout, options, ledger)
    warn_of_reused_ids(answers, names, ledger)
    if options.ordered:
        labels = scaled(with_categories(labels, source), ledger)
    if carried is not None:
        labels = add_carried_gold(labels, *carried, options, ledger)
    return labels, None if answers.grouping is None else Pairs(*answers.grouping)
