"""A cell that lists one worker's repeat ratings of one item."""

from dataclasses import replace

import numpy as np

from bayescrowd.data.answers import Answers
from bayescrowd.data.columns import Column, text_of
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.nested import parsed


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
    return replace(answers.rows(row), label=flat[(np.cumsum(sizes) - sizes)[value[row]] + within])


def _ratings(text: str) -> list[str]:
    """An empty list stays as one empty label, so that it is counted."""
    value = parsed(text)
    if not isinstance(value, list) or any(isinstance(entry, list | dict) for entry in value):
        return [text]
    return [text_of(entry) for entry in value] or [""]
