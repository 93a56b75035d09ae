"""The column that --groups names, which is set aside before a layout looks for its own."""

from dataclasses import replace
from typing import Any

from bayescrowd.data.columns import Column
from bayescrowd.data.names import plain
from bayescrowd.data.nested import parsed
from bayescrowd.data.options import Options, split_commas
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import quoted

# Where exports keep an item's own fields: under a prefix, or in a column of objects.
_PREFIXES = ("", "Input.", "metadata.", "fields.", "data.", "meta.")
_HOLDERS = ("data", "meta", "metadata", "fields", "subject_data")


def with_group(table: Table, options: Options) -> Table:
    """The table with its `group`, and without that column unless it is part of the item."""
    name = options.group
    if name is None:
        return table
    position = table.find(*(prefix + name for prefix in _PREFIXES))
    if position is None:
        return replace(table, group=_nested(table, name))
    table.require("groups", table.names[position])
    for role, given in (("worker", options.worker), ("label", options.label)):
        if position in named_positions(table, given):
            raise InputError(
                f"--groups and --{role} both name {quoted(name)}. The groups sort items: give "
                "them a column of their own."
            )
    # Toloka's item is all of its inputs.
    is_item = table.names[position].upper().startswith("INPUT:")
    if is_item or position in named_positions(table, options.item):
        return replace(table, group=table[position])
    return replace(table.without(position), group=table[position])


def named_positions(table: Table, given: str | None) -> list[int | None]:
    if given is None:
        return []
    return [table.find(name) for name in ([given] if given in table.names else split_commas(given))]


def _nested(table: Table, name: str) -> Column:
    holder, _, field = name.partition(".")
    key = plain(field if holder in _HOLDERS else name)
    for position in map(table.find, _HOLDERS):
        if position is not None:
            column = table[position].map(lambda text: _field(parsed(text), key))
            if not column.is_empty().all():
                return column
    raise InputError(
        f"--groups names {quoted(name)}, which is neither a file nor a column. The columns are "
        f"{table.listing()}. Name one of them, or a file of item,group."
    )


def _field(value: Any, key: str) -> Any:
    if not isinstance(value, dict):
        return None
    found = [inner for name, inner in value.items() if plain(str(name)) == key]
    if not found and len(value) == 1:  # Zooniverse keeps the fields under the subject's id.
        return _field(next(iter(value.values())), key)
    return found[0] if found else None
