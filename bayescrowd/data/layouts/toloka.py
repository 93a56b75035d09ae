"""The assignments TSV of Toloka."""

from dataclasses import replace

from bayescrowd.data.answers import Answers, stacked
from bayescrowd.data.layouts.exports import chosen_columns, item_ids, optional, preload, worker_ids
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
    questions = {table.names[position]: table[position] for position in outputs}
    chosen = chosen_columns(questions, table, options)
    by_inputs = options.item is None and inputs
    item = table.ids(inputs) if by_inputs else item_ids(table, options, "ASSIGNMENT:task_id")
    worker, key = worker_ids(table, options, *_WORKER), optional(table, _KEY)

    def answers(question: str) -> Answers:
        gold = optional(table, "GOLDEN:" + question.partition(":")[2])
        found = Answers(item, worker, questions[question], key, gold, question=table.question)
        status = optional(table, _STATUS)
        reasons = {word: status.matches(word) for word in ("rejected", "skipped", "expired")}
        return found.without_each(reasons, table.ledger)

    found = stacked({name: answers(question) for name, question in chosen.items()}, options)
    return replace(found, grouping=table.grouping(item))
