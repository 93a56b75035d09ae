"""The assignments TSV of Toloka."""

from dataclasses import replace

from bayescrowd.data.answers import Answers
from bayescrowd.data.layouts.exports import choose_question, item_ids, optional, preload, worker_ids
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table

_WORKER = ("ASSIGNMENT:worker_id", "ASSIGNMENT:user_id", "ASSIGNMENT:toloker_id")
_STATUS, _KEY = "ASSIGNMENT:status", "ASSIGNMENT:assignment_id"


def recognises(table: Table) -> bool:
    return bool(table.starting("INPUT:") and table.starting("OUTPUT:"))


def read(table: Table, options: Options) -> Answers:
    inputs = sorted(table.starting("INPUT:"), key=lambda position: table.names[position].lower())
    outputs = table.starting("OUTPUT:")
    preload(table, *_WORKER, _STATUS, _KEY, positions=inputs + outputs + table.starting("GOLDEN:"))
    questions = {table.names[p]: table[p] for p in outputs if not table[p].is_empty().all()}
    question = choose_question(questions, options.label, table.ledger)
    by_inputs = options.item is None and inputs
    answers = Answers(
        table.ids(inputs) if by_inputs else item_ids(table, options, "ASSIGNMENT:task_id"),
        worker_ids(table, options, *_WORKER),
        questions[question],
        key=optional(table, _KEY),
        gold=optional(table, "GOLDEN:" + question.partition(":")[2]),
    )
    answers = replace(answers, grouping=table.grouping(answers.item))
    status = optional(table, _STATUS)
    for word in ("rejected", "skipped", "expired"):
        rows = status.matches(word)
        answers, status = answers.without(rows, word, table.ledger), status[~rows]
    return answers
