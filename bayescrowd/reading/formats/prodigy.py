"""Prodigy's db-out JSONL, from choice tasks and from binary ones."""

import json
from dataclasses import replace

import numpy as np

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Answers, Format, Found, Part
from bayescrowd.reading.columns import Column, concatenated, joined
from bayescrowd.reading.formats.exports import ids, optional
from bayescrowd.reading.formats.prodigy_sessions import SESSION_NAME, UNNAMED, with_people
from bayescrowd.reading.nested import at_path, parsed
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table
from bayescrowd.text import listed

_WORKER = ("_session_id", "_annotator_id")


def recognises(table: Table) -> bool:
    return "_task_hash" in table.names and table.has("answer")


def read(table: Table, options: Options) -> Found:
    verdict = table[table.require("label", "answer")]
    if optional(table, "_view_id").matches("review").any():
        table.ledger.warn(
            "Each review task is read as its reviewer's label. For the labels that were reviewed, "
            "give the annotators' own datasets."
        )
    item, worker = ids(table, options, "item", "_task_hash"), _workers(table, options)
    key = optional(table, "_timestamp").map(lambda time: time or "no time")
    # A binary task asks whether its own label applies.
    asked = optional(table, "label")
    is_by_label = (
        options.questions == () and not options.question_column and not asked.is_empty().any()
    )

    def answers(name: str) -> Answers:
        label, unused = (
            table[table.require("label", name)],
            {"skipped (ignore)": verdict.matches("ignore")},
        )
        if name == "accept":
            # In a binary task reject is the negative class. Here it withdraws the choice.
            unused["rejected"] = verdict.matches("reject")
            if options.several == "split":
                is_binary = optional(table, "_view_id").matches("classification")
                unused["question not asked"] = is_binary & label.is_empty()
        question = asked if is_by_label and name == "answer" else None
        return Answers(item, worker, label, key, question=question).marking(unused)

    facts = {"task": item, "shown": _shown(table)} if options.item is None else {}
    questions = [] if options.asked else [_question(table)]
    return Found(questions, answers, table.names, item_name="_task_hash", facts=facts)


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
        return ids(table, options, "worker")
    session, annotator = (optional(table, name) for name in _WORKER)
    is_better = session.is_empty() | (session.matches(UNNAMED) & ~annotator.matches(UNNAMED))
    return concatenated([session, annotator])[np.arange(len(session)) + len(session) * is_better]


def _shown(table: Table) -> Column:
    """All that a choice task shows, whatever the order of its options. It is empty for others."""

    def in_order(text: str) -> str:
        own = parsed(text)
        return (
            json.dumps(sorted(str(at_path(o, "id")) for o in own)) if isinstance(own, list) else ""
        )

    source, offered = optional(table, "_input_hash"), optional(table, "options").map(in_order)
    shown = joined([source, offered, *(optional(table, name) for name in ("label", "spans"))])
    is_known = ~source.is_empty() & ~offered.is_empty()
    return concatenated([shown, Column.of([""])])[np.where(is_known, np.arange(len(shown)), -1)]


def _reconciled(parts: list[Part], options: Options, ledger: Ledger) -> list[Part]:
    """Shuffled options change a task's hash. The item is named by the least of its hashes."""
    known = (
        zip(p.facts["task"].tolist(), p.facts["shown"].tolist(), strict=True)
        for p in parts
        if p.facts
    )
    pairs = sorted({pair for own in known for pair in own if pair[1]}, key=lambda p: (len(p[0]), p))
    first: dict[str, str] = {}
    same = {task: first.setdefault(shown, task) for task, shown in pairs}
    if len(first) < len(same):
        ledger.note("Tasks that differ only in the order of their options are one item.")
        parts = [p.with_items(lambda item: item.map(lambda t: same.get(t, t))) for p in parts]
    return with_people([replace(part, facts={}) for part in parts], options, ledger)


FORMAT = Format("Prodigy", read, recognises, _reconciled)
