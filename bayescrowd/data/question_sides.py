"""Gold, groups, kinds and probabilities for several questions. Each table is read once."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayescrowd.data.columns import Column, concatenated, text_index
from bayescrowd.data.form import Form
from bayescrowd.data.gold import add_gold, check_enough_random_gold
from bayescrowd.data.labels import FEWEST_RANDOM_GOLD, NO_GOLD, Labels, Partition, unpicked_gold
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.options import Options
from bayescrowd.data.ordering import in_natural_order
from bayescrowd.data.partitions import add_column_groups, add_groups, add_kinds
from bayescrowd.data.probabilities import add_probabilities
from bayescrowd.data.question_classes import by_question
from bayescrowd.data.question_gold import gold_by_question, is_about
from bayescrowd.data.random_marks import RandomMarks
from bayescrowd.data.side_tables import Pairs
from bayescrowd.errors import InputError
from bayescrowd.text import listed, quoted

# The options and the ledger of each question and tag.
Readings = Mapping[str, tuple[Options, Ledger]]


def with_probabilities(form: Form, source: Any, readings: Readings) -> Form:
    if not isinstance(source, Mapping):
        raise InputError(
            "With several questions, probabilities must be a mapping from each question to its "
            "table, which only `bayescrowd.fit_questions` takes."
        )
    labels = dict(form.labels)
    for key, own in by_question(source, [*labels, *form.failed], "`probabilities`").items():
        if key in labels:
            labels[key] = _naming(key, add_probabilities, labels[key], own, *readings[key])
    return replace(form, labels=labels)


def with_form_gold(
    form: Form, source: Any, options: Options, ledger: Ledger, readings: Readings
) -> Form:
    labels, marks = dict(form.labels), RandomMarks(options)
    for key, pairs in gold_by_question(source, form, whole(form).item_ids, marks, ledger).items():
        own = _naming(key, add_gold, labels[key], pairs, *readings[key])
        labels[key] = marks.on(own, partial(is_about, key, form), readings[key][1])
    return replace(form, labels=labels)


def with_random_gold(form: Form, ledger: Ledger) -> Form:
    n_gold = {key: int((unpicked_gold(own) != NO_GOLD).sum()) for key, own in form.labels.items()}
    check_enough_random_gold(form.labels[max(n_gold, key=n_gold.__getitem__)])
    if thin := [key for key in n_gold if n_gold[key] < FEWEST_RANDOM_GOLD]:
        ledger.warn(
            f"--random-gold needs {FEWEST_RANDOM_GOLD} gold items or more, so it does not apply "
            f"to {listed(thin)}."
        )
    labels = {key: replace(own, random_gold=key not in thin) for key, own in form.labels.items()}
    return replace(form, labels=labels)


def with_partitions(form: Form, groups: Any, kinds: Any, options: Options, ledger: Ledger) -> Form:
    """`groups` are `Pairs` if a column of the labels holds them."""
    if groups is None and kinds is None:
        return form
    everyone = whole(form)
    if groups is not None:
        add = add_column_groups if isinstance(groups, Pairs) else add_groups
        everyone = add(everyone, groups, options, ledger)
    if kinds is not None:
        everyone = add_kinds(everyone, kinds, options, ledger)
    labels = {
        key: replace(
            own,
            groups=_part(everyone.groups, everyone.item_ids, own.item_ids),
            kinds=_part(everyone.kinds, everyone.worker_ids, own.worker_ids),
        )
        for key, own in form.labels.items()
    }
    return replace(form, labels=labels)


def whole(form: Form) -> Labels:
    """Every item and worker of the form, with no labels."""
    items = _union([labels.item_ids for labels in form.labels.values()])
    workers = _union([labels.worker_ids for labels in form.labels.values()])
    none, gold = np.zeros(0, np.int32), np.full(len(items), NO_GOLD, np.int32)
    return Labels(none, none, none, items, workers, text_index([]), gold, form.account)


def _union(indexes: list[pd.Index]) -> pd.Index:
    distinct = {id(index): index for index in indexes}.values()  # tags share theirs
    _, ids = in_natural_order(concatenated([Column.from_arrow(pa.array(i)) for i in distinct]))
    return text_index(ids)


def _part(partition: Partition | None, ids: pd.Index, own: pd.Index) -> Partition | None:
    if partition is None:
        return None
    used, codes = np.unique(partition.codes[ids.get_indexer(own)], return_inverse=True)
    return Partition(codes.astype(np.int32), partition.ids[used])


def _naming(question: str, add: Any, *arguments: Any) -> Labels:
    try:
        return add(*arguments)
    except InputError as error:
        raise InputError(f"Question {quoted(question)}: {error}") from None
