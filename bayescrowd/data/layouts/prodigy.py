"""Prodigy's db-out JSONL, from choice tasks and from binary ones."""

from dataclasses import replace

import numpy as np

from bayescrowd.data.answers import Answers, Export, stacked
from bayescrowd.data.columns import Column, concatenated
from bayescrowd.data.layouts.exports import item_ids, optional, worker_ids
from bayescrowd.data.layouts.prodigy_sessions import SESSION_NAME, UNNAMED, reconciled
from bayescrowd.data.options import Options
from bayescrowd.data.question_names import by_name
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed

_WORKER = ("_session_id", "_annotator_id")


def recognises(table: Table) -> bool:
    return "_task_hash" in table.names and table.has("answer")


def read(table: Table, options: Options) -> Answers:
    verdict = table[table.require("label", "answer")]
    item, worker = item_ids(table, options, "_task_hash"), _workers(table, options)
    if options.has_question_columns and options.questions:
        chosen = by_name(table.names, options.questions, table.ledger, table.among_others)
    else:
        chosen = {name: name for name in [options.label or _question(table)]}
    question = table.question
    if options.has_question_columns and chosen == {"answer": "answer"} and not options.questions:
        # A binary task asks whether its own label applies.
        asked = optional(table, "label")
        question = None if asked.is_empty().any() else asked

    def answers(name: str) -> Answers:
        label = table[table.require("label", name)]
        reasons = {"skipped (ignore)": verdict.matches("ignore")}
        if label is optional(table, "accept"):
            # In a binary task reject is the negative class. Here it withdraws the choice.
            reasons["rejected"] = verdict.matches("reject")
            if options.several == "split":
                is_binary = optional(table, "_view_id").matches("classification")
                reasons["question not asked"] = is_binary & label.is_empty()
        return Answers(item, worker, label, question=question).without_each(reasons, table.ledger)

    found = stacked({name: answers(own) for name, own in chosen.items()}, options)
    return replace(found, grouping=table.grouping(item), export=Export(reconciled))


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
    if options.worker not in (None, SESSION_NAME):
        return worker_ids(table, options)
    session, annotator = (optional(table, name) for name in _WORKER)
    is_better = session.is_empty() | (session.matches(UNNAMED) & ~annotator.matches(UNNAMED))
    return concatenated([session, annotator])[np.arange(len(session)) + len(session) * is_better]
