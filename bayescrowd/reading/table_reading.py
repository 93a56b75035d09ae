"""From one table to the answers to the chosen questions, or to the options that would read it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading import rules
from bayescrowd.reading.answers import Answers, Found, Part, combined
from bayescrowd.reading.assembly import usable
from bayescrowd.reading.choices import with_repeats_apart
from bayescrowd.reading.columns import Column
from bayescrowd.reading.formats import DIALECTS, FORMATS
from bayescrowd.reading.names import ROLES, means
from bayescrowd.reading.options import EACH_FILE, Choice, Options, Unclear, as_list
from bayescrowd.reading.own_tables.detection import is_survey, own_format
from bayescrowd.reading.pairs import in_one_order, with_keys
from bayescrowd.reading.question_names import choose_questions
from bayescrowd.reading.table import Table
from bayescrowd.text import quoted

_MOST_CHOICES, _MOST_TRIALS, _MOST_STEPS = 6, 10, 3


def read_table(table: Table, options: Options) -> Part:
    if not table.names:
        raise InputError("There are no labels: the table has no columns.")
    for made_plain in DIALECTS:
        table = made_plain(table)
    if EACH_FILE in (options.worker, *as_list(options.item or "")) and not table.has(EACH_FILE):
        table = table.with_columns({EACH_FILE: Column.repeated(table.name, len(table[0]))})
    if options.item == "#" and not table.positions("#"):
        table = table.with_columns({"#": table.numbered(len(table[0]))})
    table.is_survey = table.is_survey or is_survey(table)
    try:
        return _read(table, options)
    except Unclear as doubt:
        tried = islice(_tried(table, options, {}, doubt.choices, _MOST_STEPS), _MOST_TRIALS)
        outcomes = {tuple(choice.items()): error for choice, error in tried}
        working = [dict(choice) for choice, error in outcomes.items() if not error]
        then = "" if working else next((f" {error}" for error in outcomes.values()), "")
        is_open = not options.named_columns and any("worker" in own for own in working)
        last = "Or name the columns with --item, --worker and --label." * is_open
        cause = doubt.cause + _hint(table, options) + then
        raise Unclear(cause, working[:_MOST_CHOICES], last) from None
    except InputError as error:
        raise InputError(f"{error}{_hint(table, options)}") from None


def _hint(table: Table, options: Options) -> str:
    name = options.group or ""
    has_role = table.has(name) and any(means(name, role) for role in ROLES)
    return f" With --groups, {quoted(name)} holds the groups." * has_role


def _tried(
    table: Table, options: Options, so_far: Choice, choices: list[Choice], steps: int
) -> Iterator[tuple[Choice, str]]:
    """Each choice, completed if it leaves another doubt, beside the error that it would end in."""

    def outcomes(choice: Choice) -> Iterator[tuple[Choice, str]]:
        told: dict[str, Any] = dict(choice)
        told |= {
            name: as_list(told[name]) for name in told.keys() & {"classes", "missing", "questions"}
        }
        told |= {"questions": ()} if told.get("questions") == ("all",) else {}
        try:
            part = _read(replace(table, ledger=Ledger()), own := replace(options, **told))
            if own.is_one_question and not table.among_others:
                usable(part.answers, own, Ledger())
        except Unclear as doubt:
            yield from _tried(table, options, choice, doubt.choices, steps - 1) if steps else ()
        except InputError as error:
            yield choice, str(error)
        else:
            yield choice, ""

    # In turn, so that the completions of one choice do not crowd out the others.
    for turn in zip_longest(*(outcomes({**so_far, **each}) for each in choices[:_MOST_CHOICES])):
        yield from filter(None, turn)


def _read(table: Table, options: Options) -> Part:
    _check_distinct(table, options)
    exports, key = (own for own in FORMATS.values() if own.recognises(table)), list[str]()
    kind = FORMATS[options.layout] if options.layout else next(exports, None)
    if (options.pairs or options.paired) and (kind is None or kind.is_own):
        table, options, key = with_keys(table, options)
    kind = kind or own_format(table, options)
    found = kind.read(table, options)
    table = found.table or table
    chosen = choose_questions(found, kind, options, table.ledger, table.among_others)
    parts = [
        _with_question(found.answers(own), name, table, options) for name, own in chosen.items()
    ]
    parts = [_with_systems(own, table, options) for own in parts]
    grouping = None
    if options.group is not None:
        grouping = parts[0].item, _beside(parts[0], table, "groups", options.group)
    others = _others(found, parts[0], table, options)
    if key and options.pairs:  # So far, each order of a pair has been an item of its own.
        ids = table.ids([table.require("item", name) for name in key])
        parts = [own._replace(item=ids if own.row is None else ids[own.row]) for own in parts]
    answers = combined([_used(own._replace(row=None), table.ledger) for own in parts])
    if kind.is_own and options.several != "split":
        answers = with_repeats_apart(answers, table.ledger)
    if options.pairs:
        answers = in_one_order(answers, options, found.items_are_numbered)
    return Part(
        kind,
        table.stem,
        answers,
        grouping,
        options.item or found.item_name,
        found.items_are_numbered,
        found.worker_is_file,
        others,
        found.facts,
    )


def _check_distinct(table: Table, options: Options) -> None:
    """The groups may be part of the item, but otherwise a column has one part."""
    for flag, name, roles in (
        ("groups", options.group, ROLES[1:]),
        ("paired", options.paired, ROLES[1:]),
        ("question-column", options.question_column, ROLES),
    ):
        for role in roles:
            if set(table.positions(name)) & set(table.positions(getattr(options, role))):
                raise InputError(
                    f"--{flag} and --{role} both name {quoted(name)}. Give each its own column."
                )


def _beside(answers: Answers, table: Table, flag: str, name: str) -> Column:
    if (column := table.field(name)) is None:
        what = "neither a file nor a column" if flag == "groups" else "no column"
        raise InputError(
            f"--{flag} names {quoted(name)}, which is {what}. The columns are {table.listing()}."
        )
    return column if answers.row is None else column[answers.row]


def _with_systems(answers: Answers, table: Table, options: Options) -> Answers:
    if options.pairs:
        first, second = (_beside(answers, table, "pairs", name) for name in options.pairs)
        answers = answers._replace(first=first, second=second)
    if options.paired is None:
        return answers
    return answers._replace(prompt=_beside(answers, table, "paired", options.paired))


def _with_question(answers: Answers, name: str, table: Table, options: Options) -> Answers:
    if options.question_column is not None:
        return answers._replace(
            question=_beside(answers, table, "question-column", options.question_column)
        )
    if answers.question is not None:
        return answers
    return answers._replace(question=Column.repeated(name, answers.size))


def _used(answers: Answers, ledger: Ledger) -> Answers:
    unused, answers = answers.unused, answers._replace(unused=None)
    if unused is None:
        return answers
    values = enumerate(unused.values.to_pylist())
    return answers.without({why: unused.codes == code for code, why in values if why}, ledger)


def _others(found: Found, answers: Answers, table: Table, options: Options) -> dict[str, Column]:
    """Rule 2 within this table, and what it needs to be tried across files."""
    if not (found.others and options.is_one_question) or rules.varies(answers.label, answers.item):
        return {}
    rows = np.arange(answers.size) if answers.row is None else answers.row
    others = {name: column[rows] for name, column in found.others().items()}
    name = answers.question.at(0) if answers.question is not None and answers.size else ""
    if not table.among_others:
        rules.refuse_constant(name, answers.label, answers.item, others, options)
    return {"": answers.item, name: answers.label} | others
