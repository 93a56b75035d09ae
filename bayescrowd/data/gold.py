"""Known classes for some items, from a gold file or carried by an export."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.data.answers import Answers
from bayescrowd.data.choices import unwrapped
from bayescrowd.data.classes import (
    key_function,
    looks_missing,
    marked_missing,
    match_classes,
    renamed_classes,
)
from bayescrowd.data.columns import Column
from bayescrowd.data.labels import FEWEST_RANDOM_GOLD, NO_GOLD, Codes, Labels, unpicked_gold
from bayescrowd.data.layouts.roles import candidates, find_role, spare_columns
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.limits import MAX_QUESTIONS, check_classes
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import named
from bayescrowd.data.random_marks import RandomMarks
from bayescrowd.data.scales import on_levels
from bayescrowd.data.side_tables import (
    Pairs,
    find_pairs,
    id_codes,
    matched_codes,
    named_item,
    question_position,
    read_pairs,
)
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted


def with_gold(labels: Labels, source: Any, *, ordered: bool = False) -> Labels:
    """The labels with known classes from a file, a frame, a Series or a mapping.

    A gold class that no worker used is added after the others, with a warning. If the labels
    are an `ordered` scale, a number goes to the nearest level instead.
    """
    ledger = Ledger()
    labels = add_gold(labels, source, Options(ordered=ordered), ledger)
    ledger.emit()
    return replace(labels, account=ledger.added_to(labels.account))


def read_gold(labels: Labels, source: Any, *, ordered: bool = False) -> pd.Series:
    """The known class of each item that has one in `source`, for scoring a fit."""
    try:
        known = with_gold(
            replace(labels, gold=np.full_like(labels.gold, NO_GOLD)), source, ordered=ordered
        )
    except InputError as error:
        raise InputError(str(error).replace("Gold:", "Truth:", 1)) from None
    has = known.gold != NO_GOLD
    items = known.item_ids[has].rename("item")
    return pd.Series(known.classes.take(known.gold[has]), items, name="truth")


def add_gold(labels: Labels, source: Any, options: Options, ledger: Ledger) -> Labels:
    try:
        marks = RandomMarks(options)
        rows = _gold_rows(source, labels, marks, ledger)
        total = len(rows)
        rows = rows.rows(_has_class(rows.label, labels, options))
        if len(rows) == 0:
            raise InputError("It gives no item a class. Fill it in, or leave it out.")
        if total > len(rows):
            ledger.warn(f"Gold: skipped {counted(total - len(rows), 'row')} with no class.")
        item = matched_codes(rows.item, labels.item_ids)
        if (item < 0).any():
            absent = rows.item[item < 0].compact().values
            ledger.warn(
                f"Gold: skipped {counted(len(absent), 'id')} that no labelled item has "
                f"({listed(absent[:4].to_pylist(), 3)}); {len(np.unique(item[item >= 0])):,} match."
            )
        known = item[item >= 0], rows.label[item >= 0]
        labels = _merged(labels, *known, options, ledger, strict=True)
        if labels.picked is not None:  # An earlier mark was on the class that this one replaces.
            picked = labels.picked.copy()
            picked[known[0]] = False
            labels = replace(labels, picked=picked)
        own = named(list(filter(None, marks.marked)), options.label) if options.label else None
        return marks.on(labels, lambda name: own in (None, name), ledger)
    except InputError as error:
        raise InputError(f"Gold: {error}") from None


def add_carried_gold(
    labels: Labels, item: Column, gold: Column, options: Options, ledger: Ledger
) -> Labels:
    """Use an export's own gold. A flaw in it does not stop the labels from being read."""
    try:
        rows = unwrapped(_rows(item, gold))
        codes = id_codes(item, labels.item_ids)
        keep = _has_class(rows.label, labels, options) & (codes >= 0)
        if not keep.any():
            return labels
        labels = _merged(labels, codes[keep], rows.label[keep], options, ledger, strict=False)
    except InputError as error:
        ledger.warn(f"The gold in the export is not used. {error}")
        return labels
    n_known = int((labels.gold != NO_GOLD).sum())
    ledger.note(f"The export gives the known class of {counted(n_known, 'item')}, used as gold.")
    return labels


def check_enough_random_gold(labels: Labels) -> None:
    n_gold = int((unpicked_gold(labels) != NO_GOLD).sum())
    if n_gold < FEWEST_RANDOM_GOLD:
        raise InputError(
            f"--random-gold needs {FEWEST_RANDOM_GOLD} gold items or more, and there "
            f"{'is' if n_gold == 1 else 'are'} {n_gold or 'none'}. Give --gold the known classes "
            "of more items drawn at random, or leave out --random-gold."
        )


def _gold_rows(source: Any, labels: Labels, marks: RandomMarks, ledger: Ledger) -> Answers:
    options = marks.options
    read = marks.taking(partial(_gold_columns, labels=labels, options=options))
    own = Ledger()
    pairs = read_pairs(source, ("item", "truth"), read, options, own)
    ledger.absorb_notes(own, "Gold")
    return unwrapped(_rows(*pairs))


def _gold_columns(table: Table, labels: Labels, options: Options) -> Pairs:
    position = question_position(table, options)
    if position is None or not (options.item or candidates(table, "item", [position])):
        return gold_pairs(table, labels.item_ids, options)
    question = table[position]
    names = question.distinct()
    own = named(names, options.label) if options.label and len(names) <= MAX_QUESTIONS else None
    pairs = gold_pairs(table if own is None else table.without(position), labels.item_ids, options)
    if len(pairs.ids) != len(question):  # it has no header after all
        return pairs
    if own is not None:
        rows = question.where([name == own for name in question.values.to_pylist()])
        table.ledger.note(f"Read the rows whose question is {quoted(own)}.")
        return Pairs(pairs.ids[rows], pairs.values[rows])
    if question.varies_within(pairs.ids):
        raise InputError(
            f"It has rows for several questions ({listed(sorted(names))}), and one is being read. "
            "Keep only that question's rows, name it with --label, or read them all with "
            "--questions, --question-column or --several split."
        )
    if options.label and pairs.ids is not question and question.has_repeats():
        table.ledger.warn(
            f"Every row is used, though its question ({listed(sorted(names), 3)}) is never "
            f"{quoted(options.label)}. Remove any rows that belong to another question."
        )
    return pairs


def gold_pairs(table: Table, items: pd.Index, options: Options) -> Pairs:
    """The table's items beside their known classes."""
    try:
        truth = find_role(table, "gold", None)
        if truth is None:
            given = options.label if options.label and table.has(options.label) else None
            truth = find_role(table, "label", given)
        item = named_item(table, options, [truth])
    except InputError:
        truth, item = None, []
    pairs = find_pairs(table, item, truth, spare_columns(table, [truth, *item]), items)
    if pairs is None:
        raise InputError(
            f"It needs one column of item ids and one of known classes, but has {table.listing()}. "
            "Name those two item and truth."
        )
    return pairs


def _rows(item: Column, truth: Column) -> Answers:
    return Answers(item, Column.repeated("gold", len(item)), truth)


def _has_class(truth: Column, labels: Labels, options: Options) -> NDArray[np.bool_]:
    """Text such as NA is a class in gold only if it is one in the labels."""
    truth = truth.compact()
    if len(truth.values) > 100_000:
        check_classes(len(truth.values), truth.values[:4].to_pylist())
    values = truth.values.to_pylist()
    is_class = match_classes(values, list(labels.classes)) >= 0
    marked = marked_missing(values, options)
    return truth.where(
        [
            bool(value) and not marked[n] and (is_class[n] or not looks_missing(value))
            for n, value in enumerate(values)
        ]
    )


def _merged(
    labels: Labels, item: Codes, truth: Column, options: Options, ledger: Ledger, strict: bool
) -> Labels:
    if options.ordered:
        labels, truth = on_levels(labels, truth, ledger)
    code, classes = _class_codes(truth.compact(), list(labels.classes), options, ledger)
    gold = np.full(labels.n_items, NO_GOLD, np.int32)
    gold[item] = code
    if len(conflicting := np.unique(item[gold[item] != code])):
        problem = (
            f"Item {quoted(labels.item_ids[conflicting[0]])} has more than one known class: "
            f"{listed(classes[c] for c in np.unique(code[item == conflicting[0]]))} "
            f"({counted(len(conflicting), 'such item')} in all)."
        )
        if strict:
            raise InputError(f"{problem} Keep one class for each item.")
        ledger.warn(f"{problem} Their gold is not used.")
        gold[conflicting] = NO_GOLD
    changed = (gold != NO_GOLD) & (labels.gold != NO_GOLD) & (gold != labels.gold)
    if changed.any():
        ledger.warn(f"Gold: replaced the earlier class of {counted(int(changed.sum()), 'item')}.")
    if labels.random_gold and (n_other := int((labels.gold[gold == NO_GOLD] != NO_GOLD).sum())):
        ledger.warn(
            f"Gold: the labels came with the class of {counted(n_other, 'other item')}, and "
            "--random-gold takes both sets as one random sample. If either was not drawn at "
            "random, leave that one out."
        )
    gold = np.where(gold == NO_GOLD, labels.gold, gold)
    kept = np.arange(labels.n_classes, dtype=np.int32)
    return replace(renamed_classes(labels, classes, kept), gold=gold)


def _class_codes(
    truth: Column, classes: list[str], options: Options, ledger: Ledger
) -> tuple[Codes, list[str]]:
    values: list[str] = truth.values.to_pylist()
    code = match_classes(values, classes)
    if options.exact_labels:
        code[[value not in classes for value in values]] = -1
    if respelled := sorted(
        v for v, c in zip(values, code, strict=True) if c >= 0 and v != classes[c]
    ):
        ledger.warn(f"Gold: read {listed(respelled, 5)} as the workers' spelling of that class.")
    unknown = sorted(value for value, found in zip(values, code, strict=True) if found < 0)
    if not unknown:
        return code[truth.codes], classes
    # A few may be a rare class that every worker missed. Many mean another coding of the classes.
    if options.classes is not None or options.ordered or (code[truth.codes] < 0).mean() > 0.5:
        raise InputError(
            f"It has {listed(unknown)}, but the classes are {listed(classes, 20)}. Spell the "
            "classes the same way in both, or name all of them with --classes."
        )
    key = key_function(options)
    added = sorted({key(value): value for value in unknown}.values())
    classes = classes + added
    check_classes(len(classes), added)
    ledger.warn(
        f"Gold: no worker used {listed(added)}, now added to the classes. "
        "If that is a misspelling, correct it."
    )
    return match_classes(values, classes)[truth.codes], classes
