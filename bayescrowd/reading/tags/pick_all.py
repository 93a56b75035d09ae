"""From answers that pick all that apply to a yes-or-no question for each tag."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.data.classes import match_classes
from bayescrowd.data.labels import Labels
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Answers
from bayescrowd.reading.assembly import coded
from bayescrowd.reading.choices import choices_by_value
from bayescrowd.reading.columns import SPACES, Column, Mask, joined
from bayescrowd.reading.joined_tags import split_texts
from bayescrowd.reading.options import Options
from bayescrowd.reading.spellings import marked_missing, to_classes
from bayescrowd.reading.tags.odd import check_tags
from bayescrowd.text import counted, listed

TAG_CLASSES = ("0", "1")


class Ticks(NamedTuple):
    """Answers, and the tags in each of their distinct values."""

    label: Column
    tags: list[list[str]]

    def flat(self) -> Column:
        """One row for each tick."""
        counts = np.repeat(self.label.counts(), list(map(len, self.tags)))
        each = Column.of(tag for own in self.tags for tag in own)
        return each[np.repeat(np.arange(len(each)), counts)]

    def table(self, names: Sequence[str]) -> Mask:
        """Whether each distinct value ticks each of `names`, as [value, tag]."""
        value = np.repeat(np.arange(len(self.tags)), list(map(len, self.tags)))
        tag = match_classes((tag for own in self.tags for tag in own), names)
        ticked = np.zeros((len(self.tags), len(names)), bool)
        ticked[value[tag >= 0], tag[tag >= 0]] = True
        return ticked


def ticks_of(answers: Answers, declared: Collection[str] = ()) -> Ticks:
    label, chosen = choices_by_value(answers)
    texts = label.values.to_pylist()
    if not any(found and found != [text] for text, found in zip(texts, chosen, strict=True)):
        return Ticks(label, split_texts([own[0] if own else "" for own in chosen], declared))
    # Beside a tool's lists, plain text is one tag, unless it is made of tags that they hold.
    tags = [[tag.strip(SPACES) for tag in own if tag.strip(SPACES)] for own in chosen]
    known = {tag for text, own in zip(texts, tags, strict=True) if own != [text] for tag in own}
    for number, own in enumerate(split_texts(texts, known.union(declared))):
        if tags[number] == [texts[number]] and (known.issuperset(own) or ";" in texts[number]):
            tags[number] = own
    return Ticks(label, tags)


def tag_labels(
    answers: Answers, known: Collection[str], layout: str, options: Options, ledger: Ledger
) -> dict[str, Labels]:
    """The labels of each tag, all on the same rows. The `known` tags come first, ticked or not."""
    ticks = _without_missing(ticks_of(answers, (*known, *(options.classes or ()))), options, ledger)
    flat = ticks.flat()
    found = to_classes(flat.compact(), options, ledger)[1] if len(flat) else options.classes or ()
    is_new = match_classes(found, list(known)) < 0
    names = [*known, *(name for name, new in zip(found, is_new, strict=True) if new)]
    if not names:
        raise InputError("Nobody ticked a tag. Check the column, or list the tags with --classes.")
    ticked, value = ticks.table(names), ticks.label.codes
    if options.classes is None:
        check_tags(ticks.label, names, ticked, known, ledger)
    if n_empty := int((~ticked.any(1))[value].sum()):
        ledger.note(f"Nothing is ticked in {counted(n_empty, 'answer')}: 0 for every tag.")
    answers, ticked, value = _rows_merged(answers, ticked, value, ledger)
    codes = (column.astype(np.int8)[value] for column in ticked.T)
    told = replace(options, classes=TAG_CLASSES)
    labels: dict[str, Labels] = {}
    for name, own in zip(
        names, coded(answers, codes, [*TAG_CLASSES], layout, told, ledger), strict=True
    ):
        first = next(iter(labels.values()), own)
        labels[name] = replace(own, item=first.item, worker=first.worker)  # one copy of each
    return labels


def tag_gold(
    item: Column, truth: Column, names: Sequence[str], ledger: Ledger
) -> dict[str, Column]:
    """Known sets of tags as a 0 or a 1 for each tag. An empty set ticks nothing."""
    ticks = ticks_of(Answers(item, item, truth), names)
    flat = ticks.flat().compact()
    unknown = flat.where(match_classes(flat.values.to_pylist(), names) < 0)
    if 2 * unknown.sum() > len(flat):
        raise InputError(
            f"It has {listed(sorted(flat[unknown].distinct()))}, but the tags are "
            f"{listed(names, 20)}. Spell them the same way in both, or list them with --classes."
        )
    if unknown.any():
        ledger.warn(
            f"No worker ticked {listed(sorted(flat[unknown].distinct()))}, so it is not "
            "used. Correct its spelling, or list all the tags with --classes."
        )
    values, ticked = Column.of(TAG_CLASSES), ticks.table(names).astype(np.int8)
    return {name: values[ticked[ticks.label.codes, n]] for n, name in enumerate(names)}


def _without_missing(ticks: Ticks, options: Options, ledger: Ledger) -> Ticks:
    """An answer that is only such a mark has been left out. Beside other tags, the mark goes."""
    names = sorted({tag for own in ticks.tags for tag in own})
    marks = {n for n, is_mark in zip(names, marked_missing(names, options), strict=True) if is_mark}
    if not marks:
        return ticks
    ledger.warn(f"{listed(sorted(marks))} is named by --missing, so it is not one of the tags.")
    return Ticks(ticks.label, [[tag for tag in own if tag not in marks] for own in ticks.tags])


def _rows_merged(
    answers: Answers, ticked: Mask, value: np.ndarray, ledger: Ledger
) -> tuple[Answers, Mask, np.ndarray]:
    """A table with a row for each tick would read as repeat ratings that contradict each other."""
    if ticked.sum(1).max() > 1 or answers.key is not None:
        return answers, ticked, value
    pair = joined([answers.item, answers.worker])
    is_repeat = pd.Series(pair.codes).duplicated().to_numpy()
    merged = np.zeros((len(pair.values), ticked.shape[1]), bool)
    rows = np.flatnonzero(ticked.any(1)[value])
    merged[pair.codes[rows], ticked.argmax(1)[value[rows]]] = True
    # True repeats often agree, and may tick nothing.
    if not is_repeat.any() or np.maximum(merged.sum(1), 1).sum() < len(value):
        return answers, ticked, value
    ledger.warn(
        "No row has two tags, but some workers have several rows for an item, each with another "
        f"tag. They are read as one answer: {counted(len(value), 'row')} give "
        f"{counted(len(merged), 'answer')}. If they are repeats, use --repeats first or last."
    )
    return answers.rows(~is_repeat), merged, pair.codes[~is_repeat]
