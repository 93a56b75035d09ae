"""JSON and JSON Lines, in the shapes that exports and pandas write."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import Column, ColumnBuilder, text_array, text_of
from bayescrowd.reading.containers.header import table_from_rows
from bayescrowd.reading.limits import MAX_JSON_DEPTH, check_cells, check_width
from bayescrowd.reading.names import ROLES, names_many, with_role
from bayescrowd.reading.nested import check_depth, objects, too_deep
from bayescrowd.reading.options import Options, Unclear, split_commas
from bayescrowd.reading.table import Table
from bayescrowd.text import listed, quoted

_BATCH_RECORDS = 20_000
# Ends where the content begins, after any blank lines, code fences and comments.
_CONTENT = re.compile(r"(?:[\s\ufeff]*+(?:```|//).*+)*+[\s\ufeff]*+(?=.)")
_OPENS_TOO_DEEP = re.compile(rf'(?:\s*(?:\[|\{{\s*"[^"]*"\s*:)){{{MAX_JSON_DEPTH + 1}}}')
_START = re.compile(r"""\{\s*+(?:["'}]|$)|\[\s*+(?:[\[{\]"]|$)""")


def looks_like_json(head: str, name: str) -> bool:
    start = content.end() if (content := _CONTENT.match(head)) else 0
    named = bool(re.search(r"\.(nd)?jsonl?(\.\w+)?$", name.lower()))
    return bool(_START.match(head, start)) or (named and head.startswith(("{", "["), start))


def read_json(text: str, options: Options, ledger: Ledger) -> Table:
    if _OPENS_TOO_DEEP.match(text):
        raise too_deep()
    try:
        documents = _documents(text, ledger)
        first = list(islice(documents, 2))
        if len(first) == 1 and isinstance(first[0], dict):
            return table_from_object(first[0], options, ledger)
        values = chain.from_iterable(map(_records_in, chain(first, documents)))
        return _table_from_values(values, options, ledger)
    except RecursionError:
        raise too_deep() from None
    except json.JSONDecodeError as error:
        ends = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        remedy = "It seems cut short: download or export it again." if ends else "Correct it there."
        raise InputError(
            f"It is not valid JSON at line {error.lineno:,}, column {error.colno:,} "
            f"({error.msg.removesuffix(' starting at')}). {remedy}"
        ) from None
    except InputError:
        raise
    except ValueError:  # Python refuses to convert a number of thousands of digits
        raise InputError("It holds a number too long to be an id. Put it in quotes.") from None


def table_from_records(records: Iterable[Mapping[str, Any]], ledger: Ledger) -> Table:
    """A column for each key that any record has."""
    builders: dict[str, ColumnBuilder] = {}
    n_rows = 0
    records = iter(records)
    while batch := list(islice(records, _BATCH_RECORDS)):
        for record in batch:
            if not isinstance(record, dict | Mapping):
                raise InputError(f"A record should be a JSON object but is {quoted(record)}.")
        for key in dict.fromkeys(chain.from_iterable(batch)):
            if key not in builders:
                check_width(len(builders) + 1)
                check_cells(n_rows * len(builders))
                builders[key] = ColumnBuilder()
                builders[key].add_coded(np.zeros(n_rows, np.int8), text_array([""]))
        n_rows += len(batch)
        check_cells(n_rows * len(builders))
        _add_records(batch, builders)
    names = text_array(builders).to_pylist()
    return Table.of(names, [builder.finish() for builder in builders.values()], ledger)


def _add_records(batch: list[Mapping[str, Any]], builders: dict[str, ColumnBuilder]) -> None:
    if sum(map(len, batch)) * 4 > len(batch) * len(builders):
        for key, builder in builders.items():
            builder.add(text_array([_cell(record.get(key)) for record in batch]))
        return
    # Mostly gaps, as when each worker is a key: touch only the cells that are there.
    filled: dict[str, dict[int, str]] = {key: {} for key in builders}
    for row, record in enumerate(batch):
        for key, value in record.items():
            filled[key][row] = _cell(value)
    for key, cells in filled.items():
        column = Column.of(["", *cells.values()])
        codes = np.full(len(batch), column.codes[0])
        codes[list(cells)] = column.codes[1:]
        builders[key].add_coded(codes, column.values)


def table_from_object(value: Any, options: Options, ledger: Ledger) -> Table:
    """One JSON object: a wrapper round the records, a table by columns, or a single record."""
    if not isinstance(value, Mapping) or not value:
        raise InputError("There are no labels: the JSON holds no records. Export it again.")
    members = list(value.values())
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return _from_split(value, options, ledger)
    if all(isinstance(member, Mapping) for member in members):
        return _from_mappings(value, options, ledger)
    if not any(isinstance(m, list | Mapping) for m in members) and not _names_a_role(list(value)):
        return table_from_records(({"item": key, "label": value[key]} for key in value), ledger)
    holders = [key for key in value if isinstance(value[key], list) and _has_records(value[key])]
    is_by_column = not holders or ("id" in value and "id" not in holders)
    if is_by_column and all(isinstance(member, list) for member in members):
        if len(set(map(len, members))) > 1:
            raise InputError(f"The lists under {listed(value)} differ in length. Make them equal.")
        rows = zip(*members, strict=True)
        return table_from_records((dict(zip(value, row, strict=True)) for row in rows), ledger)
    if not holders or ("id" in value and len(value) > 1):
        return table_from_records([value], ledger)
    others = [str(key) for key in value if key not in holders]
    is_wrapper = _given(options).isdisjoint(others) and not any(
        with_role(others, role) for role in ROLES
    )
    if len(holders) == 1 and (len(value) == 1 or is_wrapper):
        return table_from_records(value[holders[0]], ledger)
    if len(holders) == len(members) and len({frozenset(own[0]) for own in members}) == 1:
        return _from_lists_of_records(value, ledger)
    return table_from_records([value], ledger)


def _documents(text: str, ledger: Ledger) -> Iterator[Any]:
    """The one document of a JSON file, or each of those that JSON Lines or `jq` puts in a row."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=partial(_as_dict, ledger))
    position = 0
    while start := _CONTENT.match(text, position):
        document, position = decoder.raw_decode(text, start.end())
        yield document


def _as_dict(ledger: Ledger, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ledger.warn("A JSON object has a key twice, and only its last value is read. Check it.")
    return members


def _records_in(document: Any) -> list[Any]:
    """A document is a list of records or rows, or else is one itself."""
    is_list = isinstance(document, list) and all(isinstance(v, dict | list) for v in document[:1])
    return document if is_list else [document]


def _cell(value: Any) -> str:
    if type(value) is str:
        return value
    if type(value) is int:
        return str(value)
    if type(value) is bool:
        return "true" if value else "false"
    text = text_of(value)
    check_depth(value, text)
    return text


def _has_records(values: list[Any]) -> bool:
    return bool(values) and isinstance(values[0], Mapping)


def _table_from_values(values: Iterator[Any], options: Options, ledger: Ledger) -> Table:
    first = next(values, None)
    if first is None:
        raise InputError("There are no labels: the JSON is empty. Export it again.")
    if not isinstance(first, list):
        return table_from_records(chain([first], values), ledger)
    rows = [row if isinstance(row, list) else [row] for row in chain([first], values)]
    return table_from_rows([[_cell(cell) for cell in row] for row in rows], options, ledger)


def _from_split(value: Mapping[str, Any], options: Options, ledger: Ledger) -> Table:
    """pandas' orient="split"."""
    rows = [value["columns"], *value["data"]]
    index = value.get("index")
    if isinstance(index, list) and len(index) + 1 == len(rows):
        named = zip(["", *index], rows, strict=True)
        rows = [[name, *row] if isinstance(row, list) else row for name, row in named]
    return _table_from_values(iter(rows), options, ledger)


def _from_mappings(
    value: Mapping[str, Mapping[str, Any]], options: Options, ledger: Ledger
) -> Table:
    """pandas' orient="columns" and "index", or {item: {worker: label}}."""
    outer = list(value)
    inner = list(dict.fromkeys(chain.from_iterable(value.values())))
    given = _given(options)
    is_flat = not any(isinstance(v, list | Mapping) for row in value.values() for v in row.values())
    if given.intersection(outer) and not is_flat:
        return table_from_records([value], ledger)
    if _names_a_role(outer) or given.intersection(outer):
        rows = ({"": row} | {key: value[key].get(row) for key in value} for row in inner)
        return table_from_records(rows, ledger)
    if _names_a_role(inner) or given or any(names_many(str(key), "worker") for key in inner):
        name = "" if "id" in inner else "id"
        return table_from_records(({name: key, **row} for key, row in value.items()), ledger)
    if options.layout not in ("wide", "wide-by-worker"):
        check_depth(value)
        raise Unclear(
            f"It maps {listed(outer, 3)} to {listed(inner, 3)}. The outer keys may be the items, "
            "or the workers.",
            [{"layout": "wide"}, {"layout": "wide-by-worker"}],
        )
    first, second = ("item", "worker") if options.layout == "wide" else ("worker", "item")
    triples = (
        {first: key, second: other, "label": label}
        for key, row in value.items()
        for other, label in row.items()
        if label is not None
    )
    table = table_from_records(triples, ledger)
    table.made_long = True
    return table


def _from_lists_of_records(value: Mapping[str, list[Any]], ledger: Ledger) -> Table:
    """{item: [{"worker": ..., "label": ...}, ...]}."""
    records = ({"key": key, **row} for key, rows in value.items() for row in objects(rows, key))
    return table_from_records(records, ledger)


def _names_a_role(keys: list[Any]) -> bool:
    names = [str(key) for key in keys]
    return any(with_role(names, role) for role in ("label", "gold")) or bool(
        {"item", "task", "worker", "id"} & set(names)
    )


def _given(options: Options) -> set[str]:
    """The outermost keys that the user named."""
    names = (*options.named_columns, *options.asked)
    return {own.partition(".")[0] for name in names for own in split_commas(name)}
