"""Doubts about who the workers are, which may take all the files to see."""

from dataclasses import replace
from itertools import pairwise

from bayescrowd.data.answers import Answers, Export
from bayescrowd.data.layouts.wide_columns import has_numbered_workers
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.names import names_one
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed, quoted

_QUESTIONS_OR_WORKERS = (
    "If each file is one worker's and each column a question, choose one with --label, or read "
    "several with --questions. If each column is a worker, use --layout wide."
)


def checked(table: Table, layout: str, answers: Answers, options: Options) -> Answers:
    """The answers, with the check that is due once the other files are read."""
    if options.worker is not None or (table.in_memory and layout == "long"):
        return answers
    if not table.among_others:
        _warn_of_one_worker([answers], table.ledger)
        return answers
    if layout != "wide" or options.layout or has_numbered_workers(table.names):
        return replace(answers, export=Export(_check_workers))
    if names_one(table.stem, "worker"):
        raise InputError(
            f"It is named after one worker, and has the columns {listed(_workers(answers))}. "
            + _QUESTIONS_OR_WORKERS
        )
    return answers if table.in_memory else replace(answers, export=Export(_check_columns))


def _check_workers(parts: list[Answers], options: Options, ledger: Ledger) -> list[Answers]:
    if len(parts) > 1:
        _warn_of_one_worker(parts, ledger)
    return parts


def _check_columns(parts: list[Answers], options: Options, ledger: Ledger) -> list[Answers]:
    """Batches differ in their items, and teams in their workers. Copies of one form do neither."""
    for first, second in pairwise(parts):
        items, others = (set(part.item.distinct()) for part in (first, second))
        columns = _workers(first)
        if 2 * len(set(columns).intersection(_workers(second))) <= len(columns):
            continue
        if first.items_are_numbered or second.items_are_numbered:
            if items == others:
                ledger.warn(
                    f"The files have as many rows and the same columns, {listed(columns)}, which "
                    "are read as workers. If each file is one worker's, add a column of item ids "
                    "and choose a question with --label; if not, --layout wide silences this."
                )
        elif 2 * len(items & others) > min(len(items), len(others)):
            raise InputError(
                f"The files have the same items and columns, {listed(columns)}. "
                + _QUESTIONS_OR_WORKERS
            )
    return parts


def _warn_of_one_worker(parts: list[Answers], ledger: Ledger) -> None:
    columns = [part.worker for part in parts if len(part)]
    if any(column.codes.min() < column.codes.max() for column in columns):
        return
    if len({column.at(0) for column in columns}) == 1 and sum(map(len, columns)) > 1:
        ledger.warn(
            f"All the labels are from one worker, {quoted(columns[0].at(0))}. If there are more, "
            "name their column with --worker, or give a file for each with --worker each-file."
        )


def _workers(answers: Answers) -> list[str]:
    return answers.worker.values.to_pylist()
