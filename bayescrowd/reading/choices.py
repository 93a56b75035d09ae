"""Labels that tools wrap in lists and objects, such as {"choices": ["cat"]}."""

import json
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Answers
from bayescrowd.reading.columns import Column, Mask, text_array, text_of
from bayescrowd.reading.joined_tags import joined_texts
from bayescrowd.reading.nested import parsed
from bayescrowd.reading.options import Unclear
from bayescrowd.text import counted, listed, quoted

_WRAPPERS = (
    "choices", "choice", "rating", "number", "answer", "label", "labels", "value", "selected"
)  # fmt: skip
_PLACES = frozenset(["x", "start", "startOffset"])
_OUTLINES = frozenset(["points", "vertices", "rle", "ranges", "sequence"])  # if they hold lists


def unwrapped(answers: Answers, is_gold: bool = True) -> Answers:
    """The answers with one plain label each. An answer with several is refused, never cut down."""
    label, chosen = choices_by_value(answers)
    if (several := label.where([len(found) > 1 for found in chosen])).any():
        row = several.argmax()
        remedy = "Workers may pick all that apply, or such answers can be left out."
        raise Unclear(
            f"Worker {quoted(answers.worker.at(row))} gave item {quoted(answers.item.at(row))} "
            f"several labels in one answer: {listed(chosen[label.codes[row]])} "
            f"({counted(int(several.sum()), 'such answer')} in all). "
            + ("Keep one class for each item." if is_gold else remedy),
            [] if is_gold else [{"several": "split"}, {"several": "skip"}],
        )
    single = text_array(found[0] if found else "" for found in chosen)
    return answers._replace(label=label.renamed(single))


def choices_by_value(answers: Answers) -> tuple[Column, list[list[str]]]:
    """The labels, and the classes that each of their distinct values holds."""
    label = answers.label.compact()
    texts: list[str] = label.values.to_pylist()
    pairs = [(parsed(text), text) for text in texts]
    # Among plain classes, a name such as [0, 5] is an interval and not a list of choices.
    all_wrapped = all(value is not text or not text for value, text in pairs)
    chosen = [choices(v) if all_wrapped or not _is_numbers(v) else [text] for v, text in pairs]
    if (unknown := label.where([found is None for found in chosen])).any():
        row = unknown.argmax()
        raise InputError(
            f"The answer on item {quoted(answers.item.at(row))} is not a choice of one class: "
            f"{quoted(label.at(row))}. Name a single-choice question with --label."
        )
    return label, [found or [] for found in chosen]


def has_several(answers: Answers, declared: Collection[str] = ()) -> Mask:
    """The answers that hold several classes, as a list or as text that clearly joins them."""
    label, chosen = choices_by_value(answers)
    texts = label.values.to_pylist()
    # A tool's list holds whole classes, whatever their punctuation.
    typed = {text for text, found in zip(texts, chosen, strict=True) if found == [text]}
    joined = typed.intersection(joined_texts({c for found in chosen for c in found}, declared))
    return label.where([len(c) > 1 or t in joined for t, c in zip(texts, chosen, strict=True)])


def choices(value: Any) -> list[str] | None:
    """The classes that a value holds, or None if it is another kind of answer."""
    if isinstance(value, list):
        found = [choices(entry) for entry in value]
        if any(entry is None for entry in found):
            return None
        return list(dict.fromkeys(text for entry in found for text in entry or []))
    if not isinstance(value, dict):
        text = str(value).lower() if isinstance(value, bool) else text_of(value)
        return [text] if text.strip() else []
    if all(isinstance(ticked, bool) for ticked in value.values()):
        return [text_of(name) for name, ticked in value.items() if ticked]
    if is_region(value):
        return None
    if isinstance(paths := value.get("taxonomy"), list):
        return _joined_paths(paths)
    if isinstance(paths := value.get("choices"), list) and any(type(p) is list for p in paths):
        found_paths = _joined_paths(paths)  # nested choices, where a child may tick its parent
        return [p for p in found_paths if not any(q.startswith(f"{p} > ") for q in found_paths)]
    return next((choices(value[name]) for name in _WRAPPERS if name in value), None)


def is_region(value: Any) -> bool:
    """Whether it is a mark on an image, or a span of text or time."""
    if not isinstance(value, dict):
        return False
    if _PLACES.isdisjoint(value) and _OUTLINES.isdisjoint(value):
        return False
    return any(k in _PLACES or (k in _OUTLINES and isinstance(v, list)) for k, v in value.items())


def comparable(label: Column) -> Column:
    """The labels, spelled alike wherever they hold the same classes."""

    def spelling(text: str) -> str:
        found = choices(parsed(text))
        return text if found is None else json.dumps(sorted(found))

    return label.compact().map(spelling)


def _joined_paths(paths: list[Any]) -> list[str]:
    steps = (path if isinstance(path, list) else [path] for path in paths)
    return [" > ".join(name for step in path for name in choices(step) or []) for path in steps]


def _is_numbers(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(v) in (int, float) for v in value)


def ticked_classes(names: Iterable[str], ticks: Mask) -> Column:
    """From [class, row] to each row's classes as a list, which is how tools give several."""
    patterns, codes = np.unique(np.packbits(ticks, axis=0), axis=1, return_inverse=True)
    classes = np.array(list(names), object)
    rows = np.unpackbits(patterns, axis=0, count=len(classes)).T.astype(bool)
    return Column.of(json.dumps(list(classes[row])) for row in rows)[codes.ravel()]


def with_repeats_apart(answers: Answers, ledger: Ledger) -> Answers:
    """A row for each rating, if some list has a class twice, as a pick-all answer never does."""
    if not answers.label.matches(r"(?s)\[.*[,\s].*\]").any():
        return answers
    label = answers.label.compact()
    texts = label.values.to_pylist()
    ratings = list(map(_ratings, texts))
    rows = label.where([len(set(own)) < len(own) for own in ratings])
    if not rows.any():
        return answers
    asked = answers.question
    rows = np.ones(len(label), bool) if asked is None else np.isin(asked.codes, asked.codes[rows])
    # The other questions' answers stay whole.
    ratings += [[text] for text in texts]
    value = label.codes + np.where(rows, 0, len(texts))
    sizes = np.array(list(map(len, ratings)))
    row = np.repeat(np.arange(len(label)), sizes[value])
    within = np.arange(len(row)) - np.searchsorted(row, row)
    flat = Column.of(rating for own in ratings for rating in own)
    ledger.note("Some lists hold a class twice, so each list is read as repeat ratings.")
    return answers.rows(row)._replace(label=flat[(np.cumsum(sizes) - sizes)[value[row]] + within])


def _ratings(text: str) -> list[str]:
    """An empty list stays as one empty label, so that it is counted."""
    value = parsed(text)
    if not isinstance(value, list) or any(isinstance(entry, list | dict) for entry in value):
        return [text]
    return [text_of(entry) for entry in value] or [""]
