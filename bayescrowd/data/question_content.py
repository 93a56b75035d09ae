"""What the values of a column say: that it holds free text, or is no question at all."""

import re

import numpy as np

from bayescrowd.data.answers import Answers
from bayescrowd.data.classes import looks_missing
from bayescrowd.data.columns import Column
from bayescrowd.data.layouts.wide import counts_rows
from bayescrowd.data.limits import MAX_CLASSES
from bayescrowd.data.names import rank
from bayescrowd.data.scales import are_numbers, fit_a_scale

_FEW_CLASSES, _MANY_CLASSES = 4, 20
_SENTENCE = 4  # words
_ENOUGH_REPEATS = 30  # Fewer answers may well all agree.
_TIME = re.compile(r"\d{4}-\d\d-\d\d\b.*|\d\d?[./]\d\d?[./]\d{2,4}\b.*|\d\d?:\d\d:\d\d\b.*")


def is_free_text(label: Column) -> bool:
    """Whether the values hardly ever recur, and are not ratings."""
    filled = label[~label.is_empty()].compact()
    if len(filled.values) > MAX_CLASSES:
        return True
    counts = dict(zip(filled.values.to_pylist(), filled.counts().tolist(), strict=True))
    texts = [text for text in counts if not looks_missing(text)]
    if len(texts) <= _FEW_CLASSES or fit_a_scale(texts):
        return False
    if len(texts) > _MANY_CLASSES and 2 * len(texts) > sum(counts[text] for text in texts):
        return True
    # Remarks stay remarks, however many workers wrote "ok".
    once = [len(text.split()) for text in texts if counts[text] == 1]
    return 4 * len(once) > 3 * len(texts) and bool(np.mean(once) >= _SENTENCE)


def not_a_question(name: str, answers: Answers, own_table: bool) -> str | None:
    """What a column holds, if that is not answers. An export has already said what was asked."""
    label = answers.label.compact()
    filled = ~label.is_empty()
    if not filled.any():
        return "empty"
    texts = [text for text in label.values[: 2 * MAX_CLASSES].to_pylist() if text]
    if all(map(_TIME.fullmatch, texts)):
        return "times"
    if len(texts) > _MANY_CLASSES and are_numbers(texts) and not fit_a_scale(texts):
        return "measurements"
    if not own_table:
        return None
    if len(label) > 10 and counts_rows(label):
        return "row numbers"
    rows = ~(answers.item.is_empty() | answers.worker.is_empty())
    for role, ids in (("item", answers.item[rows]), ("worker", answers.worker[rows])):
        n_repeats = len(ids) - len(ids.compact().values)
        is_named_so = rank(name, role) is not None or max(map(len, texts)) > 100
        enough = n_repeats >= (1 if is_named_so else _ENOUGH_REPEATS)
        if enough and not label[rows].varies_within(ids):
            return f"the same in all rows of each {role}"
    return None
