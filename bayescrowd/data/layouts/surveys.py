"""What survey tools export: a row for each response, and a column for each question."""

import re
from dataclasses import replace

from bayescrowd.data.columns import TIME
from bayescrowd.data.containers.header import FURTHER_HEADER, import_ids
from bayescrowd.data.layouts.roles import candidates
from bayescrowd.data.layouts.wide_columns import id_columns
from bayescrowd.data.names import names_one, plain, words
from bayescrowd.data.table import Table
from bayescrowd.text import counted

# Qualtrics names these in English, whatever the survey's language.
_QUALTRICS_OWN = re.compile(
    r"(start|end|recorded)date|status|ipaddress|progress|durationinseconds|finished|responseid"
    r"|recipient(lastname|firstname|email)|external(data)?reference|location(lat|long)itude"
    r"|distributionchannel|userlanguage|qrecaptchascore"
)
_QUESTION_ID = re.compile(r"QID\d", re.IGNORECASE)
_ABOUT_A_QUESTION = re.compile(  # display order and timing
    r".*_(DO([_-].*)?|(first|last)[_ ]click|page[_ ]submit|click[_ ]count)", re.IGNORECASE
)
_QUESTION = re.compile(r".*([?？؟。]|\[.+\]$).*|Q\d+([_.]\d+)*|.*[぀-鿿]{6}.*", re.I | re.S)
_SENTENCE = 4  # words
_ADDRESS = r"([^@\s]+@[^@\s]+\.\w+)?"


def is_qualtrics(table: Table) -> bool:
    return bool(table.import_ids) or table.has("ResponseId", "StartDate", "EndDate")


def has_times(table: Table) -> bool:
    """Whether the rows begin with the time at which each was sent."""
    return is_qualtrics(table) or bool(_leading_times(table))


def is_survey(table: Table) -> bool:
    """Google Forms and its like begin each row with a time, under a heading in any language."""
    if is_qualtrics(table):
        return True
    if not (times := _leading_times(table)):
        return False
    asked = [name for name in table.names[times[-1] + 1 :] if name]
    n_questions = sum(is_question(name) or len(words(name)) >= _SENTENCE for name in asked)
    n_questions = max(n_questions, sum(names_one(name, "item") for name in asked))
    return n_questions > 1 and 2 * n_questions >= len(asked)


def is_question(name: str) -> bool:
    return bool(_QUESTION.fullmatch(name))


def without_further_headers(table: Table) -> Table:
    """A Qualtrics workbook has two header rows, and a frame keeps the second and third as data."""
    if table.import_ids or not is_qualtrics(table):
        return table
    columns = table.everything()
    start = columns[table.require("layout", "StartDate")]
    if len(start) < 2 or TIME.fullmatch(start.at(0)) or any(map(str.isdigit, start.at(0))):
        return table
    ids = import_ids(table.names, [column.at(1) for column in columns])
    table.ledger.leave_out(FURTHER_HEADER, n_rows := 2 if ids else 1)
    return replace(table.rows(slice(n_rows, None)), import_ids=ids)


def responses(table: Table, worker: str | None, items: str | None) -> tuple[Table, list[int]]:
    """The table without the tool's own columns, and the columns that name the workers."""
    _warn_of_previews(table)
    ids = table.require_all("worker", worker) if worker is not None else _respondent(table)
    wanted = ids if items is None else ids + table.require_all("item", items)
    own = [p for p in range(len(table.names)) if p not in wanted and _is_tools_own(table, p)]
    if filled := [position for position in own if not table[position].is_empty().all()]:
        table.ledger.note(f"Not used: the survey's own columns {table.listing(filled)}.")
    asked = replace(table.without(*own), is_survey=True)
    ids = [position - sum(other < position for other in own) for position in ids]
    return asked, ids or id_columns(asked, "worker", None)


def _leading_times(table: Table) -> list[int]:
    return [p for p, column in enumerate(table.everything()[:2]) if column.holds_times()]


def _respondent(table: Table) -> list[int]:
    """A column named as the worker, or else one of addresses, or else the response's id."""
    columns = table.everything()
    asked = [p for p in range(len(columns)) if not _QUALTRICS_OWN.fullmatch(plain(table.names[p]))]
    addresses = [p for p in asked if columns[p].matches(_ADDRESS).all()]
    answered = [p for p in asked if is_question(table.names[p])] or asked
    for position in [*candidates(table, "worker"), *addresses, table.find("ResponseId")]:
        if position is not None and _names_every_response(table, position, answered):
            return [position]
    return []


def _names_every_response(table: Table, position: int, asked: list[int]) -> bool:
    """People may leave their name out, and their answers still count."""
    unnamed = table[position].is_empty()
    return not any((unnamed & ~table[p].is_empty()).any() for p in asked) and not unnamed.all()


def _is_tools_own(table: Table, position: int) -> bool:
    name = table.names[position]
    if not is_qualtrics(table):
        return table[position].holds_times()
    own_id = table.import_ids.get(name, "")
    if _ABOUT_A_QUESTION.fullmatch(own_id) or _ABOUT_A_QUESTION.fullmatch(name):
        return True
    if any(map(_QUESTION_ID.search, table.import_ids.values())):
        return not _QUESTION_ID.search(own_id)
    return bool(_QUALTRICS_OWN.fullmatch(plain(name)))


def _warn_of_previews(table: Table) -> None:
    position = table.find("DistributionChannel")
    if position is not None and (n_rows := int(table[position].matches("preview|test").sum())):
        table.ledger.warn(
            f"Used {counted(n_rows, 'response')} from a preview or a test of the survey. Remove "
            "those rows if they should not count."
        )
