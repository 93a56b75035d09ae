"""The sample files in ../shared/inputs, each with its right result."""

import csv
import io
import json

import pytest

from bayescrowd.errors import InputError
from bayescrowd.reading.api import read_labels
from tests.conftest import SHARED
from tests.reading.helpers import read, read_form, rows_of, stream

FOLDERS = [SHARED / "inputs", SHARED / "inputs/real_layouts", SHARED / "inputs/wrong_columns"]
CASES = [
    case | {"path": folder / case["file"]}
    for folder in FOLDERS
    if folder.is_dir()
    for case in json.loads((folder / "cases.json").read_text())
]
TABLES = [case for case in CASES if case["file"].endswith(("csv", "tsv")) and "error" not in case]


def name_of(case):
    return " ".join([case["file"], *case["args"]])


def outcome(source, case):
    """The rows, or None after a refusal, and the text of the refusal or the warnings."""
    flags, values = case["args"][::2], case["args"][1::2]
    options = {flag.removeprefix("--"): value for flag, value in zip(flags, values, strict=True)}
    try:
        labels = (read_form if "questions" in options else read)(source, **options)
    except InputError as error:
        return None, str(error).rpartition(case["file"])[2].lower()
    return [] if "questions" in options else rows_of(labels), " ".join(
        labels.account.doubts
    ).lower()


def is_right(rows, case):
    if rows is not None and "same_as" in case:
        return rows == rows_of(read_labels(case["path"].with_name(case["same_as"])))
    counts = rows and [len(rows), *(len(set(column)) for column in zip(*rows, strict=True))]
    return "counts" in case and counts == case["counts"]


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_each_file_is_read_right_or_says_why_not(case):
    rows, said = outcome(case["path"], case)
    if "error" in case:
        assert rows is None and case["error"].lower() in said
    else:
        allowed = case.get("or_says") or (rows is None and case.get("or_refuses")) or "\0"
        assert is_right(rows, case) or allowed.lower() in said, said


@pytest.mark.parametrize("case", TABLES, ids=name_of)
def test_other_separators_line_ends_letter_case_and_a_title_change_nothing(case):
    text = case["path"].read_text(encoding="utf-8-sig")
    separator = max(",;\t", key=text.split("\n")[0].count)
    table = list(csv.reader(io.StringIO(text), delimiter=separator))
    expected, _ = outcome(case["path"], case)

    def folded(rows):
        return rows and sorted(tuple(cell.lower() for cell in row) for row in rows)

    for rows, delimiter, end in [
        (table, ";", "\r\n"),
        (table, "\t", "\r"),
        (table, "|", "\n"),
        ([[name.upper() for name in table[0]], *table[1:]], ",", "\n"),
        ([[name.lower() for name in table[0]], *table[1:]], ",", "\n"),
        ([["Labels of the spring study"], [], *table], ",", "\n"),
    ]:
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter, lineterminator=end).writerows(rows)
        found, said = outcome(stream(out.getvalue()), case)
        assert folded(found) == folded(expected), (rows[0], delimiter, said)
