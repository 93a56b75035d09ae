"""Label Studio's CSV and JSON-MIN exports, with a row for each annotation."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Answers, Found
from bayescrowd.reading.choices import choices, is_region
from bayescrowd.reading.columns import Column, Mask
from bayescrowd.reading.formats import exports, label_studio_installs
from bayescrowd.reading.formats.exports import optional
from bayescrowd.reading.names import is_unnamed, means, plain
from bayescrowd.reading.nested import first_value, parsed
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table
from bayescrowd.text import quoted

SKIPPED = "skipped (was_cancelled)"
_OWN_COLUMNS = re.compile(
    "id|annotator|annotationid|createdat|updatedat|leadtime|wascancelled|lastaction"
)


def recognises(table: Table) -> bool:
    # doccano merges such an export into its rows as metadata, and ends them with these two.
    if table.names[-2:] == ["label", "Comments"] and table.among_others:
        return False
    return table.has("id", "annotator") and (
        table.has("lead_time") or table.has("annotation_id") or table.has("was_cancelled")
    )


def person(value: Any) -> Any:
    return value.get("email") or value.get("id") if isinstance(value, dict) else value


def read(table: Table, options: Options) -> Found:
    item, key = exports.ids(table, options, "item", "id"), optional(table, "annotation_id")
    worker = exports.ids(table, options, "worker", "annotator").map(lambda t: person(parsed(t)))
    given = [*table.positions(options.group), *table.positions(options.question_column)]
    fields = {
        name: column
        for position, (name, column) in enumerate(zip(table.names, table.everything(), strict=True))
        if not (_OWN_COLUMNS.fullmatch(plain(name)) or is_unnamed(name) or position in given)
    }
    data = {name: c for name, c in fields.items() if not _is_converters(name, c, fields)}
    unused = {
        SKIPPED: optional(table, "was_cancelled").matches(exports.TRUE),
        "rejected": optional(table, "last_action").matches("rejected"),
        "task with no annotation": key.is_empty() & worker.is_empty() & ~item.is_empty(),
    }
    questions = _likely_questions(data, item, ~np.any(list(unused.values()), axis=0), options)

    def answers(name: str) -> Answers:
        others = {other: column for other, column in fields.items() if other != name}
        label = _of_whole_tasks(name, fields[name], item, others, table.ledger)
        found = Answers(item, worker, label, key, row=np.arange(len(item))).marking(unused)
        return found.rows(_oldest_first(table)) if options.keeps_one else found

    stamps = [key, *(optional(table, name) for name in label_studio_installs.STAMPS[1:])]
    shown = {
        name: column for name, column in data.items() if name not in (*questions, *options.asked)
    }
    facts = label_studio_installs.facts(stamps, item, shown)
    return Found(questions, answers, fields, item_name="id", others=lambda: data, facts=facts)


def _is_converters(name: str, column: Column, fields: dict[str, Column]) -> bool:
    """Columns that the converter adds to some exports. A question may have such a name too."""
    if plain(name) == "agreement":
        return bool(column.matches(r"[\d.,]*").all())
    bare, names = name.lower(), {other.lower() for other in fields} - {name.lower()}
    is_copy = bare.removeprefix("_data_") in names or bare.removesuffix("_transcript") in names
    return is_copy or _is_history(name, column)


def _is_history(name: str, column: Column) -> bool:
    if plain(name) != "history":
        return False
    return any(choices(parsed(text)) is None for text in column.values[:20].to_pylist())


def _likely_questions(
    fields: dict[str, Column], item: Column, done: Mask, options: Options
) -> list[str]:
    """The task's own data is the same in all its rows, whereas answers differ between annotators.

    A column named ground_truth is such data: the converter never writes the annotations' own flag.
    """

    def varies(column: Column) -> bool:
        rows = done if options.several == "split" else done & ~column.is_empty()
        return column[rows].varies_within(item[rows])

    filled = [name for name in exports.answered(fields) if not means(name, "gold")]
    varying = [name for name in filled if varies(fields[name])]
    return varying or [name for name in filled if means(name, "label")] or filled


def _oldest_first(table: Table) -> NDArray[np.intp]:
    """The converter lists a task's newest annotation first."""
    times, numbers = (
        pd.Series(optional(table, name).tolist(), dtype=object)
        for name in ("created_at", "annotation_id")
    )
    when = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
    keys = pd.DataFrame({"when": when, "number": pd.to_numeric(numbers, errors="coerce")})
    if (when.isna() & (times != "")).any():  # as a spreadsheet rewrote them
        keys = keys[["number"]]
    return keys.sort_values(list(keys), kind="stable").index.to_numpy()


def _of_whole_tasks(
    name: str, label: Column, item: Column, others: dict[str, Column], ledger: Ledger
) -> Column:
    """The converter writes a nested choice as a bare list, and so too a choice for each region."""
    regions = {other: column for other, column in others.items() if _holds(column, is_region)}
    cells = {text: parsed(text) for text in label.distinct()}
    lists = {text: cell for text, cell in cells.items() if isinstance(cell, list)}
    longest = max(lists, key=lambda text: len(lists[text]), default=None)
    if longest is None or len(lists[longest]) < 2:
        _warn_of_lone_regions(name, label, regions, ledger)
        return label
    has_parts = bool(regions) or any(
        _holds(column, lambda entry: type(entry) is str) and not column.varies_within(item)
        for column in others.values()
    )
    entries = [entry for cell in lists.values() for entry in cell]
    paths = [*lists.values(), *([text] for text, cell in cells.items() if cell is text)]
    if not has_parts and all(type(entry) is str for entry in entries) and _is_tree(paths):
        ledger.note(f"Each list in {quoted(name)} is read as the path of one nested choice.")
        return label.map(lambda text: {"choices": [lists[text]]} if text in lists else text)
    has_repeats = any(len(set(map(str, cell))) < len(cell) for cell in lists.values())
    if has_parts or has_repeats or any(isinstance(entry, dict) for entry in entries):
        raise InputError(
            f"{quoted(name)} holds lists such as {quoted(longest)}, which may be a choice for each "
            "region or image of a task, and not a label of the task. Export the project as JSON, "
            "which says what each choice is about."
        )
    return label


def _holds(column: Column, test: Callable[[Any], bool]) -> bool:
    """Whether the column's cells are lists of entries that pass the test."""
    value = first_value(column)
    return isinstance(value, list) and bool(value) and test(value[0])


def _is_tree(paths: list[list[str]]) -> bool:
    """Whether no choice stands both at the top and under another."""
    is_top = defaultdict(set)
    for path in paths:
        for depth, name in enumerate(path):
            is_top[name].add(depth == 0)
    return all(len(found) == 1 for found in is_top.values())


def _warn_of_lone_regions(
    name: str, label: Column, regions: dict[str, Column], ledger: Ledger
) -> None:
    """A choice on a task's only region is written just like a choice on the task."""
    for other, column in regions.items():
        cells = column[~label.is_empty()].compact().values.to_pylist()
        if cells and all(isinstance(v := parsed(text), list) and len(v) == 1 for text in cells):
            ledger.warn(
                f"Each answer to {quoted(name)} stands beside one region in {quoted(other)}, so it "
                "may be a choice on that region and not on the task. The JSON export says which."
            )
