"""Read several questions at once, and pick-all answers as a question for each tag."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from bayescrowd.data.columns import text_of
from bayescrowd.data.form import Form
from bayescrowd.data.form_assembly import FormAssembly, Ordered
from bayescrowd.data.gathering import gathered
from bayescrowd.data.labels import Labels
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.options import Options, as_list
from bayescrowd.data.question_classes import ClassLists
from bayescrowd.data.question_rows import answers_by_question
from bayescrowd.data.question_sides import (
    whole,
    with_form_gold,
    with_partitions,
    with_probabilities,
    with_random_gold,
)
from bayescrowd.data.reading import checked_options
from bayescrowd.data.side_tables import Pairs, refuse_column_of
from bayescrowd.errors import InputError
from bayescrowd.text import listed

__all__ = ["Form", "read_questions"]


def read_questions(
    source: Any,
    *,
    questions: str | Iterable[Any] | None = None,
    question_column: str | int | None = None,
    several: str = "refuse",
    classes: Any = None,
    ordered: Ordered = False,
    known_tags: Mapping[str, Collection[str]] | None = None,
    item: str | int | None = None,
    worker: str | int | None = None,
    label: str | int | None = None,
    missing: Any = None,
    layout: str | None = None,
    gold: Any = None,
    random_gold: bool = False,
    groups: Any = None,
    worker_kinds: Any = None,
    probabilities: Any = None,
    repeats: str = "all",
    exact_labels: bool = False,
    sheet: str | Iterable[str] | None = None,
    encoding: str | None = None,
) -> Form:
    """Read the labels of several questions. The keywords not listed are those of `read_labels`.

    A question whose own answers cannot be used goes to the result's `failed`, with a warning.

    Args:
        questions: Columns, or questions of an export, as a list or as "a,b,c"; or "all".
        question_column: The column that names each row's question. `questions` may pick some.
        several: An answer with several classes fails its question under "refuse", and is left out
            under "skip". Under "split", each tag becomes a question with classes 0 and 1.
        classes: A mapping by question; or a list, or several, for the questions whose labels they
            cover. The classes of a pick-all question are its tags.
        ordered: Which questions are scales: True for all that can be, their names, or a function
            from a name to True, False, or None for "if it can be".
        known_tags: Questions that are pick-all, each with tags that count even if nobody ticked
            them.
        gold: A table of item, question and truth; or of item and a column for each question; or a
            mapping by question. A pick-all question's truth lists its tags.
        probabilities: A mapping by question.
    """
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
    if isinstance(probabilities, list | tuple | Mapping) and not probabilities:
        probabilities = None
    if isinstance(source, Form):
        more = (classes, gold, groups, worker_kinds, probabilities, random_gold or None)
        if replace(options, several="refuse") != Options() or any(x is not None for x in more):
            raise InputError("These questions are already read. Give the options with the file.")
        return source
    options = _asking(source, options, questions, question_column)
    lists, ledger = ClassLists.of(classes), Ledger()
    # The layouts need to know that an empty answer may count, and which text is surely a class.
    told = replace(options, classes=lists.every_class() or None, ordered=ordered is True)
    if known_tags:
        told = replace(told, several="split", pick_all=tuple(known_tags))
    title, files, answers = gathered(source, told, ledger)
    every_row = answers if title == "long" and question_column is not None else None
    reader = FormAssembly(source, title, files, options, lists, ledger, every_row)
    form = reader.read(answers_by_question(answers, options, ledger), ordered, known_tags or {})
    for name, table in (("gold", gold), ("groups", groups), ("worker_kinds", worker_kinds)):
        if isinstance(table, pd.Series):
            refuse_column_of(source, whole(form), table, name)
    # Probabilities come first, since they can add items that gold and groups then name.
    if probabilities is not None:
        form = with_probabilities(form, probabilities, reader.readings)
    if gold is not None:
        form = with_form_gold(form, gold, options, ledger, reader.readings)
    if random_gold:
        form = with_random_gold(form, ledger)
    groups = groups if answers.grouping is None else Pairs(*answers.grouping)
    return reader.accounted(with_partitions(form, groups, worker_kinds, options, ledger))


def _asking(source: Any, options: Options, questions: Any, column: str | int | None) -> Options:
    if isinstance(source, Labels):
        raise InputError("These labels are already read as one question. Give the file or frame.")
    names = None if questions is None else as_list(questions)
    if names is not None and (not names or "" in names or len(set(names)) < len(names)):
        raise InputError(
            f"--questions takes all, or each question once, but has {listed(names) or 'none'}."
        )
    if isinstance(questions, str) and questions.strip().lower() == "all":
        names = ()
    named_column = None if column is None else text_of(column)
    options = replace(options, by_question=True, questions=names, question_column=named_column)
    if options.has_question_columns and options.label is not None:
        raise InputError(
            "--label reads one question and --questions several. Leave out --label, or name the "
            "column that holds each row's question with --question-column."
        )
    return options
