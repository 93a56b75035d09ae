"""SageMaker Ground Truth's worker responses: a file for each item, in a folder that names it."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Format, Found, Part
from bayescrowd.reading.columns import Column, joined
from bayescrowd.reading.formats import exports
from bayescrowd.reading.nested import parsed
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table

_RESPONSES, _FOLDER, _BUTTONS = "worker-response/", "folder", "answer"


def read(table: Table, options: Options) -> Found:
    job, found, rest = table.path.rpartition(_RESPONSES)
    if not (item := PurePosixPath(rest if found else table.path).parent.name):
        raise InputError(
            "Only its folder says which item these answers are about. Give the job's folder "
            "annotations/worker-response, or a zip of it."
        )
    workers = exports.ids(table, options, "worker", "workerId").tolist()
    contents = map(parsed, table[table.require("label", "answerContent")].tolist())
    times = exports.optional(table, "submissionTime").tolist()
    responses = [
        exports.Response(row, item, worker, _by_question(content), time)
        for row, (worker, content, time) in enumerate(zip(workers, contents, times, strict=True))
    ]
    read = exports.from_responses(responses, table, options, all_asked=True)
    return replace(read, facts={"job": Column.of([job.removesuffix("annotations/").strip("/")])})


def _by_question(content: Any) -> dict[str, Any]:
    """Buttons with a name each come as {"cat": {"on": true}}, and together are one question."""
    fields = content if isinstance(content, dict) else {}
    ticks = {
        n: own["on"] for n, own in fields.items() if isinstance(own, dict) and {*own} == {"on"}
    }
    rest = {name: own for name, own in fields.items() if name not in ticks}
    return rest | ({_BUTTONS: ticks} if len(ticks) > 1 else ticks)


def _by_job(parts: list[Part], options: Options, ledger: Ledger) -> list[Part]:
    """Each job numbers its items from 0."""
    if options.item == _FOLDER or len({part.facts["job"].at(0) for part in parts}) == 1:
        return parts
    ledger.warn(
        "There are several jobs, so each item is named JOB | FOLDER. If the jobs had the same "
        f"input manifest, join their items with --item '{_FOLDER}'."
    )

    def in_job(part: Part) -> Part:
        job = part.facts["job"].at(0)
        return part.with_items(lambda item: joined([Column.repeated(job, len(item)), item]))

    return list(map(in_job, parts))


def recognises(table: Table) -> bool:
    return table.has("workerId", "answerContent")


FORMAT = Format("SageMaker", read, recognises, _by_job, nameless=_BUTTONS, members=_RESPONSES)
