"""Sort the rows that were read by their question."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from bayescrowd.data.classes import Key
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Answers
from bayescrowd.reading.assembly import no_labels
from bayescrowd.reading.limits import MAX_QUESTIONS
from bayescrowd.reading.options import Options
from bayescrowd.reading.question_names import by_name, no_question
from bayescrowd.reading.spellings import key_function
from bayescrowd.text import quoted

Rows = dict[str, NDArray[np.intp]]


def answers_by_question(answers: Answers, options: Options, ledger: Ledger) -> dict[str, Answers]:
    """Each question's answers, in the order in which the questions were named or found."""
    question, answers = answers.question, answers._replace(question=None)
    if question is None or answers.size == 0:
        raise no_labels(ledger)
    if options.is_one_question:
        return {question.at(0): answers}  # whatever each file calls its one label
    if (n_found := len(question.compact().values)) > MAX_QUESTIONS:
        raise InputError(
            f"There are {n_found:,} questions, and the limit is {MAX_QUESTIONS:,}. If they are "
            "items, name their column with --item."
        )
    rows = question.rows_by_value()
    if (unnamed := rows.pop("", None)) is not None:
        rest = answers.rows(unnamed)
        blank = rest.item.is_empty() & rest.worker.is_empty() & rest.label.is_empty()
        ledger.leave_out("empty row", int(blank.sum()))
        ledger.leave_out("no question", int((~blank).sum()))
    if not rows:
        raise no_labels(ledger)
    if options.question_column is not None:
        rows = _picked(_spellings_merged(rows, options, ledger), options, ledger)
    elif options.questions:
        if absent := [name for name in options.questions if name not in rows]:
            raise no_question(absent[0], rows, "--questions all, or some of")
        rows = {name: rows[name] for name in options.questions}
    return {name: answers.rows(own) for name, own in rows.items()}


def _spellings_merged(rows: Rows, options: Options, ledger: Ledger) -> Rows:
    """Names fold as classes do, except that question 1.10 is not question 1.1."""

    def key(name: str) -> Key:
        return found if isinstance(found := key_function(options)(name), str) else name

    commonest = {key(name): name for name in sorted(rows, key=lambda n: (len(rows[n]), n))}
    merged = defaultdict(list)
    for name, own in rows.items():
        if (usual := commonest[key(name)]) != name:
            ledger.warn(f"Read the question {quoted(name)} as {quoted(usual)}.")
        merged[usual].append(own)
    return {name: np.sort(np.concatenate(parts)) for name, parts in merged.items()}


def _picked(rows: Rows, options: Options, ledger: Ledger) -> Rows:
    if not options.questions:
        return rows
    chosen = by_name(rows, options.questions, ledger)
    others = (len(own) for name, own in rows.items() if name not in chosen.values())
    ledger.leave_out("question not in --questions", sum(others))
    return {name: rows[own] for name, own in chosen.items()}
