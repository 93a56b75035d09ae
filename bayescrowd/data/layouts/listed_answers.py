"""A record for each item that holds all its answers: as parallel lists, a map, or objects."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from bayescrowd.data.choices import choices
from bayescrowd.data.columns import SPACES, Column, text_of
from bayescrowd.data.layouts.roles import candidates, undecided
from bayescrowd.data.names import names_many, plain, with_role
from bayescrowd.data.nested import first_value, lists, objects, parsed
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted

Entries = list[dict[str, Any]]

_MOST_FIELDS = 50
_ROWS_SEEN = 200
_SEPARATORS = ",;|"
_LIST = r"(?s).*[,;|\[{].*"


class Listed(NamedTuple):
    positions: list[int]  # the columns that hold the answers
    entries: Iterator[Entries]  # each row's answers, as records under the names of the roles


def find(table: Table, worker: int | None, options: Options) -> Listed | None:
    """How the rows list their answers, if they do. `worker` is the column named as the worker."""
    if worker is None and len(table.names) > _MOST_FIELDS:
        return None
    is_plural = worker is not None and names_many(table.names[worker], "worker")
    if worker is not None and not table[worker].matches(_LIST + "|.* .*" * is_plural).any():
        return None
    for position in range(len(table.everything())) if worker is None else [worker]:
        if _holds_objects(table[position]):
            return Listed([position], _objects(table[position], table.names[position]))
    workers = [p for p, name in enumerate(table.names) if names_many(name, "worker")]
    workers = workers if worker is None else [worker]
    named = options.questions if options.has_question_columns else [options.label]
    given = [p for name in named or () if name and (p := table.find(name)) is not None]
    labels = given or _label_columns(table, workers)
    for position in workers:
        if own := [p for p in labels if _are_parallel(table, position, p)]:
            own = _chosen(table, given or own, options)
            return Listed([position, *own], _parallel(table, position, own, options))
    own = [p for p in given or [*labels, *workers] if _maps_workers(table, p)]
    if own and worker in (None, *own):
        own = _chosen(table, own, options)
        return Listed(own, _mapped(table, own, options))
    if worker is not None:
        _refuse_unpaired(table, worker)
    return None


def has_parallel_lists(table: Table) -> bool:
    workers = [p for p, name in enumerate(table.names) if names_many(name, "worker")]
    labels = _label_columns(table, workers) if workers else []
    return any(_are_parallel(table, w, p) for w in workers for p in labels)


def _label_columns(table: Table, workers: list[int]) -> list[int]:
    """Those named as labels, in the plural if any are. Beside a list of workers, any column."""
    plural = [p for p, name in enumerate(table.names) if names_many(name, "label")]
    if len(plural) > 1:
        plural = [plural[n] for n in with_role([table.names[p] for p in plural], "label")]
    if plural or not workers:
        return plural or candidates(table, "label")
    table.everything()
    return [position for position in range(len(table.names)) if position not in workers]


def _chosen(table: Table, positions: list[int], options: Options) -> list[int]:
    if len(positions) == 1 or options.has_question_columns:
        return positions
    if len(named := set(candidates(table, "label")).intersection(positions)) == 1:
        return list(named)
    raise undecided(table, "label", positions)


def _holds_objects(column: Column) -> bool:
    """[{"worker": "a", "label": 1}, ...], or {"worker": ["a", ...], "label": [1, ...]}."""
    value = first_value(column)
    if isinstance(value, dict):
        value = [{key: inner for key, inner in value.items() if isinstance(inner, list)}]
    entry = value[0] if isinstance(value, list) and value else None
    return isinstance(entry, dict) and bool(with_role(list(map(str, entry)), "worker"))


def _objects(column: Column, name: str) -> Iterator[Entries]:
    if not isinstance(first_value(column), dict):
        yield from (objects(cell, name) for cell in lists(column, name))
        return
    for row, text in enumerate(column.tolist()):
        (value,) = objects([parsed(text) if text else {}], name)
        yield _zipped({key: own for key, own in value.items() if isinstance(own, list)}, row)


def _are_parallel(table: Table, worker: int, label: int) -> bool:
    """Whether most rows that list several workers have a label for each of them."""
    rows = zip(
        *(islice(_lists(table, p, worker), _ROWS_SEEN) for p in (worker, label)), strict=True
    )
    is_json = _is_json(table[worker])
    pairs = [(own, labels) for own, labels in rows if (is_json or len(own) > 1) and "" not in own]
    if isinstance(first_value(table[label]), dict):
        return 2 * sum(set(keys) <= set(map(text_of, own)) for own, keys in pairs) > len(pairs)
    fitting = [labels for own, labels in pairs if len(own) == len(labels)]
    is_plural = names_many(table.names[worker], "worker")
    if is_json or (is_plural and _separator(table, worker, worker) != " "):
        has_lists = _is_json(table[label]) or any(len(labels) > 1 for labels in fitting)
        return has_lists and 2 * len(fitting) > len(pairs)
    # `Lee, Ann` beside `Yes, often` is one answer. In a list, a label can stand anywhere.
    moves = not {own[0] for own in fitting}.isdisjoint(own[-1] for own in fitting)
    return len(fitting) == len(pairs) > 1 and moves and plain(table.names[worker]) != "worker"


def _refuse_unpaired(table: Table, worker: int) -> None:
    name, several = table.names[worker], table[worker].matches(_LIST)
    if names_many(name, "worker") and several.mean() > 0.5:
        raise InputError(
            f"{quoted(name)} lists several workers in a row, as in "
            f"{quoted(table[worker].at(several.argmax()))}, but no column was found with a label "
            "for each of them. Name it with --label, and check that the lists have one length."
        )


def _parallel(table: Table, worker: int, labels: list[int], options: Options) -> Iterator[Entries]:
    keys = ["worker", *_keys(table, labels, options)]
    if all(isinstance(first_value(table[position]), dict) for position in labels):
        yield from _mapped(table, labels, options)
        return
    columns = (_lists(table, position, worker) for position in (worker, *labels))
    for row, parts in enumerate(zip(*columns, strict=True)):
        yield _zipped(dict(zip(keys, parts, strict=True)), row)


def _maps_workers(table: Table, position: int) -> bool:
    """Whether the cells are {worker: label}, and not a tool's wrapping or counts of votes."""
    values = [parsed(text) for text in table[position][:_ROWS_SEEN].tolist() if text]
    maps = [value for value in values if isinstance(value, dict) and value]
    if not maps or any(isinstance(inner, dict) for own in maps for inner in own.values()):
        return False
    if table.among_others and all(choices(own) is not None for own in maps):
        return False
    if len({key for own in maps for key in own}) < 2:
        return False
    if all(type(inner) in (int, float) for own in maps for inner in own.values()):
        totals = np.array([sum(own.values()) for own in maps], float)
        spread = np.var([float(inner) for own in maps for inner in own.values()])
        return len(maps) < 4 or spread == 0 or totals.var() > spread / 2
    return True


def _mapped(table: Table, positions: list[int], options: Options) -> Iterator[Entries]:
    keys, name = _keys(table, positions, options), table.names[positions[0]]
    table.ledger.note(
        f"The keys in {quoted(name)}, such as {listed(first_value(table[positions[0]]), 3)}, are "
        "read as workers."
    )
    for texts in _rows(table, positions):
        maps = objects([parsed(text) if text else {} for text in texts], name)
        yield _merged(dict(zip(keys, maps, strict=True)))


def _keys(table: Table, labels: list[int], options: Options) -> list[str]:
    return [table.names[p] for p in labels] if options.has_question_columns else ["label"]


def _rows(table: Table, positions: list[int]) -> Iterator[tuple[str, ...]]:
    return zip(*(table[position].tolist() for position in positions), strict=True)


def _merged(maps: dict[str, dict[str, Any]]) -> Entries:
    workers = dict.fromkeys(worker for own in maps.values() for worker in own)
    return [{"worker": w} | {key: own.get(w) for key, own in maps.items()} for w in workers]


def _zipped(parts: dict[str, list[Any]], row: int) -> Entries:
    if len(set(map(len, parts.values()))) > 1:
        sizes = " and ".join(counted(len(own), key) for key, own in list(parts.items())[:5])
        raise InputError(
            f"Record {row + 1:,} lists {sizes}, so they cannot be paired. Give each worker one "
            "entry in each list."
        )
    return [dict(zip(parts, entry, strict=True)) for entry in zip(*parts.values(), strict=True)]


def _is_json(column: Column) -> bool:
    return isinstance(first_value(column), list)


def _separator(table: Table, position: int, worker: int) -> str:
    """A space separates only where the workers have nothing else between them."""
    text = "".join(table[position][:_ROWS_SEEN].tolist())
    mark = max(_SEPARATORS, key=text.count)
    may_be_space = position == worker or _separator(table, worker, worker) == " "
    return " " if mark not in text and may_be_space and not _is_json(table[worker]) else mark


def _lists(table: Table, position: int, worker: int) -> Iterator[list[Any]]:
    """Each cell's JSON list or keys, or its text such as `a,b,c`. An empty part keeps its place."""
    separator, column = _separator(table, position, worker), table[position]
    for row in range(len(column)):
        value = parsed(text := column.at(row))
        if isinstance(value, list | dict):
            yield list(value)
        else:
            yield [part.strip(SPACES) for part in text.split(separator)] if text else []
