"""Layouts: each finds the items, workers and labels in one kind of table."""

from collections.abc import Callable
from typing import NamedTuple

from bayescrowd.data.answers import Answers, stacked
from bayescrowd.data.layouts import (
    argilla,
    doccano,
    label_studio,
    long,
    mturk,
    patterns,
    prodigy,
    surveys,
    toloka,
    whole_files,
    wide,
    zooniverse,
)
from bayescrowd.data.layouts.detection import generic_layout
from bayescrowd.data.layouts.grouping import with_group
from bayescrowd.data.layouts.listed_answers import has_parallel_lists
from bayescrowd.data.layouts.question_column import with_question
from bayescrowd.data.layouts.repeat_lists import with_repeats_apart
from bayescrowd.data.misplaced_probabilities import probability_hint, refuse_probability_table
from bayescrowd.data.names import ROLES, plain, rank
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import quoted


class Layout(NamedTuple):
    title: str
    read: Callable[[Table, Options], Answers]
    recognises: Callable[[Table], bool] | None = None  # exports only; see `generic_layout`


LAYOUTS = {
    "long": Layout("long", long.read),
    "wide": Layout("wide", wide.read),
    "wide-by-worker": Layout("wide-by-worker", wide.read_by_worker),
    "patterns": Layout("patterns", patterns.read),
    "mturk": Layout("MTurk", mturk.read, mturk.recognises),
    "label-studio": Layout("Label Studio", label_studio.read, label_studio.recognises),
    "toloka": Layout("Toloka", toloka.read, toloka.recognises),
    "prodigy": Layout("Prodigy", prodigy.read, prodigy.recognises),
    "argilla": Layout("Argilla", argilla.read, argilla.recognises),
    "zooniverse": Layout("Zooniverse", zooniverse.read, zooniverse.recognises),
    "doccano": Layout("doccano", doccano.read, doccano.recognises),
}


def layout_named(given: str) -> str:
    for name in LAYOUTS:
        if plain(name) == plain(str(given)):
            return name
    raise InputError(
        f"There is no layout {quoted(given)}. Give --layout one of {', '.join(LAYOUTS)}."
    )


def read_table(table: Table, options: Options) -> tuple[str, Answers]:
    """The layout's title, and the answers."""
    refuse_probability_table(table, options)
    try:
        return _read(with_question(with_group(table, options), options), options)
    except InputError as error:
        raise InputError(f"{error}{_hint(table, options)}") from None


def _hint(table: Table, options: Options) -> str:
    """What else may explain why the table could not be read."""
    name = options.group or ""
    if table.has(name) and any(rank(name, role) is not None for role in ROLES):
        return f" With --groups, {quoted(name)} holds the groups."
    return probability_hint(table)


def _read(table: Table, options: Options) -> tuple[str, Answers]:
    if not table.names:
        raise InputError("There are no labels: the table has no columns.")
    table = surveys.without_further_headers(table)
    layout = LAYOUTS[options.layout or _detected(table, options)]
    if options.has_question_columns and options.layout in ("wide", "wide-by-worker", "patterns"):
        raise InputError(
            f"--questions does not apply to the {layout.title} layout, whose columns are not "
            "questions. Leave out --layout, or name each row's question with --question-column."
        )
    answers = long.read(table, Options()) if table.made_long else layout.read(table, options)
    if layout.recognises is None:
        if options.several != "split":
            answers = with_repeats_apart(answers, table.ledger)
        answers = whole_files.checked(table, layout.title, answers, options)
    if table.question is not None and answers.question is None:
        raise InputError(
            f"--question-column does not apply to this {layout.title} layout. Choose among an "
            "export's own questions with --questions, or give one row for each answer."
        )
    return layout.title, stacked({"label": answers}, options)


def _detected(table: Table, options: Options) -> str:
    if has_parallel_lists(table):  # its list of labels would pass for doccano's
        return "long"
    for name, layout in LAYOUTS.items():
        if layout.recognises is not None and layout.recognises(table):
            return name
    return generic_layout(table, options)
