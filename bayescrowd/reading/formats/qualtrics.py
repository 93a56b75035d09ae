"""Qualtrics, which has three header rows and many columns of its own around the questions."""

import re
from dataclasses import replace

from bayescrowd.reading.formats.exports import optional
from bayescrowd.reading.names import Rank, plain, rank
from bayescrowd.reading.table import Table

# These are in English, whatever the survey's language.
_OWN = re.compile(
    r"(start|end|recorded)date|status|ipaddress|progress|durationinseconds|finished|responseid"
    r"|recipient(lastname|firstname|email)|external(data)?reference|location(lat|long)itude"
    r"|distributionchannel|userlanguage|qrecaptchascore"
)
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:\s*["']([^"']*)""", re.IGNORECASE)
_ABOUT_A_QUESTION = re.compile(  # display order, timing, and the text of an "Other" choice
    r".*_(DO([_-].*)?|(first|last)[_ ]click|page[_ ]submit|click[_ ]count|\d+_TEXT)", re.IGNORECASE
)
_UNUSED = {"spam": ".*spam.*|8|9|12", "preview or test": ".*(preview|test).*|1|2|17"}  # by Status


def made_plain(table: Table) -> Table:
    if not table.has("ResponseId"):
        return table
    columns = table.everything()
    found = [_IMPORT_ID.match(column.at(1)) if len(column) > 1 else None for column in columns]
    ids = {name: match[1] for name, match in zip(table.names, found, strict=True) if match}
    if not ids and not table.has("StartDate", "EndDate"):
        return table
    start = optional(table, "StartDate")
    # A workbook has the wording of the questions, but not the row of ids.
    n_headers = 2 if ids else int(len(start) > 1 and not any(map(str.isdigit, start.at(0))))
    table.ledger.leave_out("further header row of a survey", n_headers)
    table = table.rows(slice(n_headers, None))
    for reason, pattern in _UNUSED.items():
        rows = optional(table, "Status").matches(pattern)
        rows |= optional(table, "DistributionChannel").matches(pattern.partition("|1|")[0]) * (
            reason != "spam"
        )
        table.ledger.leave_out(f"response marked as {reason}", int(rows.sum()))
        table = table.rows(~rows)
    has_question_ids = any("QID" in own.upper() for own in ids.values())

    def is_own(name: str) -> bool:
        own = ids.get(name, "")
        if _ABOUT_A_QUESTION.fullmatch(own) or _ABOUT_A_QUESTION.fullmatch(name):
            return True
        is_embedded = has_question_ids and "QID" not in own.upper()
        has_role = min(rank(name, "worker"), rank(name, "item")) < Rank.NONE
        return bool(_OWN.fullmatch(plain(name))) or (is_embedded and not has_role)

    return replace(table, aside=table.aside | set(filter(is_own, table.names)), is_survey=True)
