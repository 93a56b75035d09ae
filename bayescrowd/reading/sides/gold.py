"""Known classes for some items, from a gold table or carried by an export."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.data.classes import looks_missing, match_classes, renamed_classes
from bayescrowd.data.labels import (
    FEWEST_RANDOM_GOLD,
    NO_GOLD,
    Codes,
    Labels,
    unpicked_gold,
    without_gold,
)
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.limits import check_classes
from bayescrowd.data.scales import on_levels
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Answers
from bayescrowd.reading.choices import unwrapped
from bayescrowd.reading.columns import Column, concatenated, id_codes
from bayescrowd.reading.draft import Draft
from bayescrowd.reading.options import Options
from bayescrowd.reading.sides.gold_tables import GoldRows, gold_rows, target
from bayescrowd.reading.sides.tables import Side, titled
from bayescrowd.reading.spellings import key_function, marked_missing
from bayescrowd.reading.tags.pick_all import tag_gold
from bayescrowd.text import counted, listed, quoted

_TICKS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def read_gold(labels: Labels, source: Any, *, ordered: bool = False) -> pd.Series:
    """The known class of each item that has one in `source`, for scoring a fit."""
    options = Options(ordered=ordered)
    draft = Draft(options, Ledger()).add("", without_gold(labels), options)
    add_gold(draft, source, is_random=False, title="Truth")
    known = draft.only_labels(is_new=False)
    has = known.gold != NO_GOLD
    return pd.Series(
        known.classes.take(known.gold[has]), known.item_ids[has].rename("item"), name="truth"
    )


def add_gold(draft: Draft, source: Any, is_random: bool, title: str = "Gold") -> None:
    side = Side("item", draft.ids("item"), draft.options)
    with titled(title, draft.ledger) as ledger:
        shared = _shared_out(list(gold_rows(source, draft, side, ledger)), draft, ledger)
        if not draft.is_form and all(
            own.truth.is_empty().all() for p in shared.values() for own in p
        ):
            raise InputError("It gives no item a class. Fill it in, or leave it out.")
        if shared:
            side.codes(concatenated([own.item for p in shared.values() for own in p]), ledger.warn)
    for key, parts in shared.items():
        options, own_ledger = draft.readings[key]
        try:
            with titled(title, own_ledger) as ledger:
                draft.labels[key] = _with_rows(
                    draft.labels[key], parts, side, is_random, options, ledger
                )
        except InputError as error:
            raise InputError(f"Question {quoted(key)}: " * draft.is_form + str(error)) from None


def _shared_out(found: list[GoldRows], draft: Draft, ledger: Ledger) -> dict[str, list[GoldRows]]:
    """The rows of each question and tag."""
    shared, unknown = defaultdict(list), []
    tags = {key for keys in draft.tags.values() for key in keys.values()}
    for rows in (rows for rows in found if len(rows.item)):
        if (question := target(rows.question, draft)) is None:
            unknown.append(rows.question)
        elif question in draft.tags:
            keys = draft.tags[question]
            for tag, truth in tag_gold(rows.item, rows.truth, list(keys), ledger).items():
                shared[keys[tag]].append(rows._replace(truth=truth))
        elif question in tags:
            shared[question].append(
                rows._replace(truth=rows.truth.map(lambda t: _TICKS.get(t.lower(), t)))
            )
        elif question in draft.labels:
            shared[question].append(rows)
    if unknown:
        (ledger.warn if draft.is_form else ledger.note)(
            f"Skipped the rows of {listed(unknown)}, which is not exactly one of the questions "
            f"that were read ({listed(draft.labels, 20)})."
        )
    return shared


def _with_rows(
    labels: Labels,
    parts: list[GoldRows],
    side: Side,
    is_random: bool,
    options: Options,
    ledger: Ledger,
) -> Labels:
    ids, truth = concatenated([p.item for p in parts]), concatenated([p.truth for p in parts])
    truth, item = (
        unwrapped(Answers(ids, Column.repeated("gold", len(ids)), truth)).label,
        id_codes(ids, labels.item_ids),
    )
    has_class = _has_class(truth, labels, options)
    if n_empty := int((~has_class).sum()):
        is_slip = (~has_class & ~truth.is_empty()).any() or parts[0].question is None
        (ledger.warn if is_slip else ledger.note)(
            f"Skipped {counted(n_empty, 'row')} with no class."
        )
    if n_unasked := int((has_class & (item < 0) & (id_codes(ids, side.known) >= 0)).sum()):
        ledger.warn(f"Skipped {counted(n_unasked, 'item')} on which nobody answered this question.")
    if not (rows := has_class & (item >= 0)).any():
        return labels
    n_other = int(np.delete(labels.gold != NO_GOLD, item[rows]).sum())
    if n_other and (is_random or labels.random_gold):
        ledger.warn(
            f"The labels came with the class of {counted(n_other, 'other item')}, and "
            "--random-gold takes both sets as one random sample. If either was not drawn at "
            "random, leave that one out."
        )
    labels = _merged(labels, item[rows], truth[rows], options, ledger, strict=True)
    if all(own.is_random is None for own in parts):
        if labels.picked is None:
            return labels
        # An earlier mark was on the class that this one replaces.
        return replace(
            labels, picked=labels.picked & ~np.isin(np.arange(labels.n_items), item[rows])
        )
    # Where a table has the column, any gold that it does not mark counts as picked.
    marks = [
        np.zeros(len(own.item), bool) if own.is_random is None else own.is_random for own in parts
    ]
    is_drawn = np.isin(np.arange(labels.n_items), item[rows & np.concatenate(marks)])
    if 0 < (n_random := int(is_drawn.sum())) < FEWEST_RANDOM_GOLD:
        ledger.warn(
            f"It takes {FEWEST_RANDOM_GOLD} random items to correct the others, and the column "
            f"random marks {n_random}. Add more items, drawn at random."
        )
    picked = (labels.gold != NO_GOLD) & ~is_drawn
    return replace(labels, random_gold=n_random >= FEWEST_RANDOM_GOLD, picked=picked)


def declare_random(draft: Draft) -> None:
    n_gold = {key: int((unpicked_gold(own) != NO_GOLD).sum()) for key, own in draft.labels.items()}
    needs = f"--random-gold needs {FEWEST_RANDOM_GOLD} gold items or more"
    if (most := max(n_gold.values())) < FEWEST_RANDOM_GOLD:
        raise InputError(
            f"{needs}, and there {'is' if most == 1 else 'are'} {most or 'none'}. Give --gold the "
            "known classes of more items drawn at random, or leave out --random-gold."
        )
    if thin := [key for key in n_gold if n_gold[key] < FEWEST_RANDOM_GOLD]:
        draft.ledger.warn(f"{needs}, so it does not apply to {listed(thin)}.")
    draft.labels = {k: replace(own, random_gold=k not in thin) for k, own in draft.labels.items()}


def with_carried_gold(
    labels: Labels, item: Column, gold: Column, options: Options, ledger: Ledger
) -> Labels:
    """Use an export's own gold. A flaw in it does not stop the labels from being read."""
    try:
        with titled("Gold", ledger) as own:
            truth, codes = (
                unwrapped(Answers(item, item, gold)).label,
                id_codes(item, labels.item_ids),
            )
            if not (keep := _has_class(truth, labels, options) & (codes >= 0)).any():
                return labels
            labels = _merged(labels, codes[keep], truth[keep], options, own, strict=False)
    except InputError as error:
        ledger.warn(f"The gold in the export is not used. {error}")
        return labels
    n_known = int((labels.gold != NO_GOLD).sum())
    ledger.note(f"The export gives the known class of {counted(n_known, 'item')}, used as gold.")
    return labels


def _has_class(truth: Column, labels: Labels, options: Options) -> np.ndarray:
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
        truth = truth.compact()
        counts = dict(zip(truth.values.to_pylist(), truth.counts().tolist(), strict=True))
        labels, level = on_levels(labels, counts, ledger)
        truth = truth.map(lambda text: level.get(text, text))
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
        ledger.warn(f"Replaced the earlier class of {counted(int(changed.sum()), 'item')}.")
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
        ledger.warn(f"Read {listed(respelled, 5)} as the workers' spelling of that class.")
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
        f"No worker used {listed(added)}, now added to the classes. "
        "If that is a misspelling, correct it."
    )
    return match_classes(values, classes)[truth.codes], classes
