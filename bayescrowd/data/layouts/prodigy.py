"""Prodigy's db-out JSONL, from choice tasks and from binary ones."""

from bayescrowd.data.answers import Answers
from bayescrowd.data.columns import Column
from bayescrowd.data.layouts.exports import item_ids, optional
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed

_WORKER = ("_session_id", "_annotator_id")


def recognises(table: Table) -> bool:
    return "_task_hash" in table.names and table.has("answer")


def read(table: Table, options: Options) -> Answers:
    verdict = table[table.require("label", "answer")]
    chosen = optional(table, "accept")
    question = options.label or _question(table)
    label = table[table.require("label", question)]
    item = item_ids(table, options, "_task_hash")
    answers = Answers(item, _workers(table, options), label, grouping=table.grouping(item))
    ignored = verdict.matches("ignore")
    answers = answers.without(ignored, "skipped (ignore)", table.ledger)
    if label is chosen:
        # In a binary task reject is the negative class. Here it withdraws the choice.
        return answers.without(verdict[~ignored].matches("reject"), "rejected", table.ledger)
    return answers


def _question(table: Table) -> str:
    counted = ~optional(table, "answer").matches("ignore")
    views = optional(table, "_view_id")[counted]
    has_choices = ~optional(table, "accept")[counted].is_empty() | views.matches("choice")
    if has_choices.any() and (~has_choices & views.matches("classification")).any():
        raise InputError(
            "It mixes choice tasks with binary ones. Use --label accept for the choices, or "
            "export the binary tasks alone."
        )
    if not has_choices.any() and (manual := views.matches(".*manual|text_input")).any():
        raise InputError(
            f"Its tasks ({listed(views[manual].distinct())}) mark spans or take text, and are not "
            "a choice of class. Use --label answer to read accept and reject as the classes."
        )
    return "accept" if has_choices.any() else "answer"


def _workers(table: Table, options: Options) -> Column:
    if options.worker is not None:
        return table[table.require("worker", options.worker)]
    for name in _WORKER:
        if not (column := optional(table, name)).is_empty().all():
            return column
    raise InputError(
        "No task has a _session_id, and worker ids are needed. Have each annotator open Prodigy "
        "with ?session=NAME, or name the key that holds the worker with --worker."
    )
