"""Which of two systems is better: from the columns that name them to one item for each pair.

While files are gathered, an id ends in its systems' names and a label refers to them, both in
alphabetical order. So the two orders of one pair are one item, and their labels can agree.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescrowd.arrays import Integers, Mask
from bayescrowd.data.classes import folded
from bayescrowd.data.labels import Labels, text_index
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.pairs import CLASSES, MOST_SYSTEMS, Pairs, turned
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Answers
from bayescrowd.reading.assembly import coded, values_by_item
from bayescrowd.reading.choices import unwrapped
from bayescrowd.reading.columns import TEXT, Column, concatenated, joined
from bayescrowd.reading.names import plain
from bayescrowd.reading.options import Options
from bayescrowd.reading.ordering import in_natural_order
from bayescrowd.reading.own_tables import roles
from bayescrowd.reading.spellings import marked_missing
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, listed, quoted

_SIDES = "first left a 1 a>b", "second right b 2 b>a"
_NOUNS = "", "model", "system", "answer", "response", "output", "option", "assistant"
_TIES = "tie tied draw equal same both neither bothbad bothgood tiebothbad nopreference c a=b 1.5"
_WORDS = dict.fromkeys(_TIES.split(), 2) | {
    noun + word + end: side
    for side, words in enumerate(_SIDES)
    for word in words.split()
    for noun in _NOUNS
    for end in ("", "wins", "isbetter", "better")
}
VERDICT_COLUMNS = "label", "winner", "preference", "preferred", "better"
_NEITHER = -1


def with_keys(table: Table, options: Options) -> tuple[Table, Options, list[str]]:
    """For a user's own table under --pairs or --paired. The last names the columns of its ids."""
    sides = [table.require("pairs", name) for name in options.pairs]
    prompt = [] if options.paired is None else [table.require("paired", options.paired)]
    free = roles.free(table, options, [*sides, *prompt])
    key = roles.best_ids(table, "item", roles.named(table, "item", free))[:1]
    if options.item is not None:
        key = [p for p in table.require_all("item", options.item) if p not in sides]
    elif not key and prompt:
        key = prompt + table.positions(options.group)
    elif not key and len(spare := roles.spare(table, free)) > 2 - bool(options.worker) - bool(
        options.label
    ):
        table.ledger.warn(
            f"None of {table.listing(spare)} is named like an item, so each row is a comparison "
            "of its own. If several rows judge the same answers, name their id with --item."
        )
    if not key:
        table.ledger.note("With no column of ids, each row is a comparison of its own.")
        table = table.with_columns({"#": table.numbered(len(table[0]))})
        key = table.positions("#")
    if sides and options.label is None and (found := table.find(*VERDICT_COLUMNS)) is not None:
        options = replace(options, label=table.names[found])
    table = replace(table, aside=table.aside | {table.names[p] for p in prompt})
    return (
        table,
        replace(options, item=roles.flag(table, key + sides)),
        [table.names[p] or "#" for p in key],
    )


def in_one_order(answers: Answers, options: Options, is_numbered: bool) -> Answers:
    """With ids and labels for the systems in alphabetical order. A row's number needs no more."""
    assert answers.first is not None and answers.second is not None
    answers = unwrapped(answers, is_gold=False)
    label, first, second = answers.label, answers.first, answers.second
    assert first is not None and second is not None
    is_given = ~label.is_empty() & ~label.where(marked_missing(label.values.to_pylist(), options))
    if (lacking := is_given & (first.is_empty() | second.is_empty())).any():
        raise InputError(
            f"A system is missing on {counted(int(lacking.sum()), 'row')}, such as that of item "
            f"{quoted(answers.item.at(lacking.argmax()))}. Fill in {listed(options.pairs)}."
        )
    side, is_reversed = np.zeros(len(label), int), _is_reversed(first, second)
    side[is_given] = sides_named(label[is_given], first[is_given], second[is_given], options.pairs)
    rows = np.where(is_given, len(label) + turned(side, is_reversed), np.arange(len(label)))
    item = answers.item if is_numbered else with_systems(answers.item, first, second)
    return answers._replace(item=item, label=concatenated([label, Column.of(CLASSES)])[rows])


def sides_named(label: Column, first: Column, second: Column, columns: tuple[str, ...]) -> Integers:
    """Each label as its place in `CLASSES`. A word that is also a system's name could be either."""
    label = label.compact()
    words = {plain(name): side for side, name in enumerate(columns)} | _WORDS
    by_word = np.array([words.get(_word(text), _NEITHER) for text in label.values.to_pylist()], int)
    by_word, cells = by_word[label.codes], concatenated([label, first, second])
    exact, lower = (
        each.codes.reshape(3, -1) for each in (cells, cells.renamed(pc.utf8_lower(cells.values)))
    )
    by_name = np.select(
        [*(exact[0] == exact[1:]), *(lower[0] == lower[1:])], [0, 1, 0, 1], _NEITHER
    )
    side = np.where(by_name == _NEITHER, by_word, by_name)
    if (np.isin(lower[0], lower[1:]) & (by_name == _NEITHER)).any():
        side = by_word if _NEITHER not in by_word else np.where(by_word == 2, 2, by_name)
    elif _NEITHER not in by_word and (differs := (side != by_word) & (exact[1] != exact[2])).any():
        raise InputError(
            f"The label {quoted(label.at(differs.argmax()))} could be the name of a system, or its "
            "place in the pair. Write first and second, or give the systems other names."
        )
    if (odd := side == _NEITHER).any():
        row = odd.argmax()
        raise InputError(
            f"The label {quoted(label.at(row))} names neither {quoted(first.at(row))} nor "
            f"{quoted(second.at(row))} ({counted(int(odd.sum()), 'such label')} in all). Write "
            "first, second, tie or the better system's name, or name a label that means no answer "
            "with --missing."
        )
    return side


def assembled_pairs(answers: Answers, layout: str, options: Options, ledger: Ledger) -> Labels:
    """From answers `in_one_order`. An item takes the order of its first row."""
    first, second = answers.first, answers.second
    assert first is not None and second is not None
    _, opening, item = np.unique(answers.item.codes, return_index=True, return_inverse=True)
    is_reversed, row = _is_reversed(first, second), opening[item]
    short = without_systems(answers.item[opening], first[opening], second[opening])
    answers = answers if short.has_repeats() else answers._replace(item=short[item])
    label = np.array(
        [CLASSES.index(t) if t in CLASSES else 0 for t in answers.label.values.to_pylist()]
    )
    label = turned(label[answers.label.codes], is_reversed[row])
    has_ties = label.max() == 2 or CLASSES[2] in (options.classes or ())
    classes, swapped = list(CLASSES[: 2 + has_ties]), is_reversed != is_reversed[row]
    labels = next(coded(answers, [label], classes, layout, options, ledger, swapped))

    sides = (values_by_item(labels, answers.item, each[row], "--pairs") for each in (first, second))
    codes, ids = in_natural_order(concatenated(list(sides)))
    if not 2 <= len(ids) <= MOST_SYSTEMS:
        raise InputError(
            f"{listed(options.pairs)} name {counted(len(ids), 'system')}, and a leaderboard takes "
            f"from 2 to {MOST_SYSTEMS:,}. Give --pairs the columns of names, and not the answers."
        )
    names = text_index(ids)
    if len(alike := names[names.str.lower().duplicated(keep=False)]):
        ledger.warn(f"Names are kept as typed, so {listed(alike, 4)} are different systems.")
    order = 1 - 2 * np.bincount(labels.item, labels.swapped) / labels.per_item()
    pairs = Pairs(codes.reshape(2, -1).T, order, names, text_index(options.pairs))
    return replace(labels, pairs=pairs)


def with_systems(item: Column, first: Column, second: Column) -> Column:
    cells = item.values.take(item.codes), _suffixes(first, second)
    whole = pc.binary_join_element_wise(*cells, pa.scalar(" | ", TEXT))
    return Column.from_arrow(pc.if_else(pa.array(item.is_empty()), cells[0], whole))


def without_systems(item: Column, first: Column, second: Column) -> Column:
    cells = zip(item.tolist(), _suffixes(first, second).to_pylist(), strict=True)
    return Column.of(text.removesuffix(" | " + suffix) for text, suffix in cells)


def column_of(ids: pd.Index) -> Column:
    return Column.from_arrow(pa.array(ids))


def _word(text: str) -> str:
    """Signs and points are kept where they matter. 0 and -1 are no words: they can mean either."""
    if not isinstance(key := folded(text), str):
        return f"{float(key):g}"
    return re.sub(r"[^\w>=]|_|(?<=>)>", "", key)


def _suffixes(first: Column, second: Column) -> pa.Array:
    both, shift = concatenated([first, second]), len(first) * _is_reversed(first, second)
    rows = np.arange(len(first))
    names = joined([both[rows + shift], both[rows + len(first) - shift]])
    return names.values.take(names.codes)


def _is_reversed(first: Column, second: Column) -> Mask:
    cells = (each.values.take(each.codes) for each in (first, second))
    return pc.greater(*cells).to_numpy(zero_copy_only=False)
