"""The column that --question-column names, which is set aside like that of the groups."""

from dataclasses import replace

from bayescrowd.data.layouts.grouping import named_positions
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import quoted


def with_question(table: Table, options: Options) -> Table:
    """The table with its `question`, and without that column."""
    name = options.question_column
    if name is None:
        return table
    position = table.require("question-column", name, f"Input.{name}", f"INPUT:{name}")
    for role in ("item", "worker", "label"):
        if position in named_positions(table, getattr(options, role)):
            raise InputError(
                f"--question-column and --{role} both name {quoted(name)}. "
                "Give each a column of its own."
            )
    if table.names[position].upper().startswith("INPUT:") and len(table.starting("INPUT:")) < 2:
        raise InputError(f"{quoted(name)} is Toloka's only input, so it is the item.")
    return replace(table.without(position), question=table[position])
