"""The assignments TSV of Toloka."""

import re

from bayescrowd.reading.answers import Answers, Format, Found
from bayescrowd.reading.formats.exports import answered, ids, optional
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table

_WORKER = ("ASSIGNMENT:worker_id", "ASSIGNMENT:user_id", "ASSIGNMENT:toloker_id")
_STATUS, _KEY = "ASSIGNMENT:status", "ASSIGNMENT:assignment_id"


def recognises(table: Table) -> bool:
    return bool(table.starting("INPUT:") and table.starting("OUTPUT:"))


def read(table: Table, options: Options) -> Found:
    asking, outputs = table.positions(options.question_column), table.starting("OUTPUT:")
    inputs = [position for position in table.starting("INPUT:") if position not in asking]
    inputs.sort(key=lambda position: table.names[position].lower())
    own = map(table.find, (*_WORKER, _STATUS, _KEY))
    table.load(*own, *inputs, *outputs, *table.starting("GOLDEN:"))
    questions = {table.names[position]: table[position] for position in outputs}
    by_inputs = options.item is None and inputs
    item = table.ids(inputs) if by_inputs else ids(table, options, "item", "ASSIGNMENT:task_id")
    worker, status = ids(table, options, "worker", *_WORKER), optional(table, _STATUS)
    unused = {word: status.matches(word) for word in ("rejected", "skipped", "expired")}

    def answers(name: str) -> Answers:
        gold = optional(table, "GOLDEN:" + name.partition(":")[2])
        return Answers(item, worker, questions[name], optional(table, _KEY), gold).marking(unused)

    return Found(answered(questions), answers, questions)


FORMAT = Format("Toloka", read, recognises, short=lambda name: re.sub("(?i)^output:", "", name))
