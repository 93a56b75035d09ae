"""Records within records, opened as far as the item, the worker and the label lie.

An object's keys become columns under dotted names. A list gives a row for each entry, and so does
a map whose keys are workers or items. Lists or maps that run in parallel are opened together.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayescrowd.errors import InputError
from bayescrowd.reading.choices import choices
from bayescrowd.reading.columns import SPACES, Column
from bayescrowd.reading.limits import check_cells
from bayescrowd.reading.names import Rank, means, names_many, rank
from bayescrowd.reading.nested import first_value, parsed
from bayescrowd.reading.options import Options, Unclear, split_commas
from bayescrowd.reading.own_tables import roles
from bayescrowd.reading.table import Table, ending_in
from bayescrowd.text import counted, listed, quoted

_SEEN = 200  # cells or entries that show a column's shape
_MOST_KEYS = 200
Step = tuple[Table, Options]


def unnested(table: Table, options: Options) -> Step:
    if _is_flat(table, options):
        return table, options
    while step := _next(table, options):
        table, options = step
    return table, options


def lists_answers(table: Table, options: Options) -> bool:
    """Whether the records name workers somewhere inside them."""
    if len(table.names) > roles.MOST_COLUMNS:
        return False
    holders = _nested(table)
    if any(means(path, "worker") for p in holders for path in _paths(table, p)):
        return True
    return _listed_workers(table, options) is not None or bool(_maps_of_workers(table, options))


def _is_flat(table: Table, options: Options) -> bool:
    """Whether the names and a few cells show that there is nothing to open."""
    given = [options.item, options.worker, options.question_column, *options.asked]
    free = roles.free(table, options)
    workers = table.positions(options.worker) or roles.named(table, "worker", free)
    labels = table.positions(options.label) or roles.named(table, "label", free)
    if not workers or not labels or not all(table.positions(name) for name in given if name):
        return False
    items = table.positions(options.item) or roles.named(table, "item", free)
    table.load(*items, *workers, *labels)
    if not items or _listed_workers(table, options) is not None:
        return False
    is_plain = all(isinstance(first_value(table[p]), str) for p in (*items, *workers))
    return (
        is_plain
        and _is_choice(table, labels[0])
        and (len(table.names) < 4 or table[labels[0]].varies_within(table.ids(items)))
    )


def _is_choice(table: Table, position: int) -> bool:
    """Whether the cells are answers, perhaps in a tool's wrapping, and not records."""
    value = first_value(table[position])
    if isinstance(value, str):
        return True
    names = (path.rpartition(".")[2] for path in _paths(table, position)[1:])
    return choices(value) is not None and not any(means(name, "item") for name in names)


def _next(table: Table, options: Options) -> Step | None:
    """The table with one more level opened, or None if the roles have all been reached."""
    holders, free = _nested(table), roles.free(table, options)
    for role in ("worker", "item"):
        at = table.positions(getattr(options, role))
        if len(at) == 1 and at[0] in holders and _is_map(table, at[0], role):
            return _by_key(table, at[0], role, options)
    parts = split_commas(options.item or "") if not table.positions(options.item) else ()
    for name in filter(None, (options.worker, *parts, options.question_column, *options.asked)):
        if not table.positions(name) and (at := _holding(table, holders, name)):
            return _opened(table, at[0], options)
    worker = table.positions(options.worker) or roles.named(table, "worker", free)
    is_single = bool(worker) and worker[0] not in holders and not _pairs_up(table, worker[0])
    if not is_single and (step := _towards_workers(table, holders, options)):
        return step
    labels = roles.named(table, "label", [p for p in free if table.is_innermost(p)])
    items = table.positions(options.item) or roles.named(table, "item", free)
    lists = [p for p in holders if isinstance(first_value(table[p]), list)]
    for position in set(items[:1]).intersection(lists):  # A record for each worker.
        if not {*table.asked(options), *labels}.isdisjoint(_parallel(table, position)):
            return _opened(table, position, options)
    has_item = bool(options.item or items)
    others = [p for p in roles.spare(table, free) if p not in (*worker, *items)]
    for position in holders:
        value, is_free = first_value(table[position]), position in free
        if isinstance(value, dict):
            is_label = position in labels and _is_choice(table, position)
            if is_free and not is_label and len(_keys(table[position])) <= _MOST_KEYS:
                return _opened(table, position, options)
        elif isinstance(value[0], dict) and worker and is_free and table.is_innermost(position):
            paths = _paths(table, position)
            lacks_label = not options.asked and (not labels or position in labels)
            if lacks_label and (others == [position] or any(means(p, "label") for p in paths[1:])):
                return _opened(table, position, options)
            if not has_item and any(means(path, "item") for path in paths[1:]):
                return _opened(table, position, options)
    return None


def _towards_workers(table: Table, holders: list[int], options: Options) -> Step | None:
    asked = table.asked(options)
    ranks = {p: min(rank(path, "worker") for path in _paths(table, p)[1:] or [""]) for p in holders}
    at = [p for p in holders if ranks[p] == min(*ranks.values(), Rank.VAGUE)]
    at = [p for p in at if p in (*asked, *table.positions(options.worker))] or at
    if len(at := [p for p in at if any(_holding(table, [p], n) for n in options.asked)] or at) > 1:
        raise Unclear(
            f"Each of {table.listing(at)} lists workers.", [{"label": table.names[p]} for p in at]
        )
    if at:  # A flag that names the whole list leaves the choice within it to the rules.
        told: dict[str, Any] = {"label": None} if at[0] in table.positions(options.label) else {}
        told |= {"worker": None} if at[0] in table.positions(options.worker) else {}
        return _opened(table, at[0], replace(options, **told))
    if maps := _maps_of_workers(table, options):
        return _by_key(table, maps[0], "worker", options)
    is_one_id = options.worker is not None and asked and set(asked).isdisjoint(holders)
    if (worker := _listed_workers(table, options)) is not None:
        if is_one_id and worker in holders:  # such as a judge's model and its prompt
            return None
        return _by_list_of_workers(table, worker, options)
    return None


def _nested(table: Table) -> list[int]:
    return [p for p, own in enumerate(table.everything()) if not isinstance(first_value(own), str)]


def _cells(column: Column, most: int | None = None) -> list[Any]:
    return [parsed(text) for text in column.values[:most].to_pylist()]


def _keys(column: Column, most: int | None = None) -> list[str]:
    cells = (cell for cell in _cells(column, most) if isinstance(cell, dict))
    return list(dict.fromkeys(key for cell in cells for key in cell))


def _paths(table: Table, position: int) -> list[str]:
    """The column's name, and then the dotted path of everything within it."""

    def walk(value: Any, path: str) -> Iterator[str]:
        yield path
        if isinstance(value, list):
            yield from (own for entry in value[:_SEEN] for own in walk(entry, path))
        elif isinstance(value, dict):
            yield from (own for key in value for own in walk(value[key], f"{path}.{key}"))

    return list(dict.fromkeys(walk(_cells(table[position], _SEEN), table.names[position])))


def _holding(table: Table, holders: list[int], name: str) -> list[int]:
    """The columns that have `name` inside them. It must be one path."""
    paths = {path: position for position in holders for path in _paths(table, position)[1:]}
    found = ending_in(paths, name)
    if len({paths[path] for path in found}) > 1:
        raise InputError(f"{quoted(name)} could be any of {listed(found)}. Give the whole path.")
    return [paths[path] for path in found[:1]]


def _is_map(table: Table, position: int, role: str) -> bool:
    """Whether the cells' keys are themselves ids, and not names such as `worker_id`."""
    inner = (f"{table.names[position]}.{key}" for key in _keys(table[position], _SEEN))
    is_record = any(means(path, role) for path in inner)
    return isinstance(first_value(table[position]), dict) and not is_record


def _maps_of_workers(table: Table, options: Options) -> list[int]:
    """Cells such as {worker: label}, but not a tool's wrapping, nor counts of votes."""
    asked = table.asked(options)
    found = []
    for position in (p for p in _nested(table) if _is_map(table, p, "worker")):
        name, column = table.names[position], table[position]
        if not (position in asked or names_many(name, "worker") or means(name, "label")):
            continue
        maps = [c for c in map(parsed, column[:_SEEN].tolist()) if isinstance(c, dict) and c]
        is_wrapped = all(choices(own) is not None for own in maps)
        has_roles = any(means(key, "label") for key in _keys(column, _SEEN))
        if len(_keys(column, _SEEN)) < 2 or has_roles or (is_wrapped and table.among_others):
            continue
        values = [value for own in maps for value in own.values()]
        if len(maps) > 3 and all(type(value) in (int, float) for value in values):
            totals = [float(sum(own.values())) for own in maps]
            if np.var(totals) < np.var(list(map(float, values))) / 2:
                continue  # Counts and shares have a nearly fixed sum.
        found.append(position)
    return sorted(found, key=lambda p: (p not in asked, rank(table.names[p], "label")))


def _listed_workers(table: Table, options: Options) -> int | None:
    """The column whose cells each list several workers, in JSON or as `ann,bob`."""
    free = roles.free(table, options)
    plural = [p for p in free if names_many(table.names[p], "worker")]
    for position in table.positions(options.worker) or plural or roles.named(table, "worker", free):
        if isinstance(first_value(table[position]), list) or _pairs_up(table, position):
            return position
    return None


def _pairs_up(table: Table, worker: int) -> str:
    """The mark between the workers in a text, if it lists them. `Lee, Ann` is one person."""
    texts = table[worker].values[:_SEEN].to_pylist()
    mark = max(",;|", key="".join(texts).count)
    is_plural = names_many(table.names[worker], "worker")
    mark = " " if is_plural and mark not in "".join(texts) else mark
    parts = [[part.strip() for part in text.split(mark)] for text in texts if mark in text]
    moves = not {own[0] for own in parts}.isdisjoint(part for own in parts for part in own[1:])
    is_list = is_plural or (moves and rank(table.names[worker], "worker") > Rank.EXACT)
    return mark if 2 * len(parts) > len(texts) and is_list else ""


def _by_list_of_workers(table: Table, worker: int, options: Options) -> Step:
    name = table.names[worker]
    if mark := isinstance(first_value(table[worker]), str) and _pairs_up(table, worker):
        table = table.with_columns({name: table[worker].map(lambda text: _split(text, mark))})
        for position in set(range(len(table.names))).difference(_nested(table)):
            split = table[position].map(lambda text: _split(text, mark if mark in text else ",;|"))
            if (
                (_lengths(split) == _lengths(table[worker])).mean()
                > 0.5
                < _lengths(split).mean() - 1
            ):
                table = table.with_columns({table.names[position]: split})
    lists = [own for own in _cells(table[worker], _SEEN) if isinstance(own, list)]
    has_twice = 4 * sum(len(set(map(str, own))) < len(own) for own in lists) > len(lists)
    if has_twice or len(_parallel(table, worker)) < 2:
        raise InputError(
            f"{quoted(name)} holds lists such as {quoted(table[worker].at(0))}, which "
            + ("repeat an entry, so they are votes" if has_twice else "no list of labels matches")
            + ". Lists of votes that name no workers cannot be used, since worker ids are needed. "
            "Give each record a list of workers and a list of labels, of one length."
        )
    return _opened(table, worker, replace(options, worker=name))


def _split(text: str, marks: str) -> list[str]:
    return [part.strip(SPACES) for part in text.split(max(marks, key=text.count))] if text else []


def _lengths(column: Column) -> np.ndarray:
    return np.array([len(c) if isinstance(c, list) else 0 for c in _cells(column)])[column.codes]


def _parallel(table: Table, position: int) -> list[int]:
    """This list, and those that are as long in most rows."""
    lengths = _lengths(table[position])
    lists = (p for p in _nested(table) if isinstance(first_value(table[p]), list))
    return [p for p in lists if (_lengths(table[p]) == lengths).mean() > 0.5]


def _opened(table: Table, position: int, options: Options) -> Step:
    name, column = table.names[position], table[position]
    if isinstance(first_value(column), dict):
        cells = [cell if isinstance(cell, dict) else {} for cell in _cells(column)]
        check_cells(len(column) * len(keys := _keys(column)))
        inner = {f"{name}.{k}": Column.of(c.get(k) for c in cells)[column.codes] for k in keys}
        depths = table.depths | dict.fromkeys(inner, table.depths.get(name, 0))
        return replace(table.without(position).with_columns(inner), depths=depths), options
    if not table.is_innermost(position):
        raise InputError(
            f"{quoted(name)} lies in another list than the rest of the answer, so their entries "
            "cannot be paired. Name keys that lie on one path."
        )
    entries = {}
    lengths = _lengths(column)
    for other in _parallel(table, position):
        if (differs := _lengths(table[other]) != lengths).any():
            named = other in table.asked(options)
            if named or means(table.names[other], "label") or names_many(name, "worker"):
                row = differs.argmax()
                raise InputError(
                    f"Record {row + 1:,} lists {lengths[row]} under {quoted(name)} and "
                    f"{_lengths(table[other])[row]} under {table.listing([other])}, so they cannot "
                    "be paired. Give each worker one entry in each list."
                )
        else:
            lists = [cell if isinstance(cell, list) else [] for cell in _cells(table[other])]
            entries[table.names[other]] = [lists[code] for code in table[other].codes.tolist()]
    return _spread(table, entries), options


def _by_key(table: Table, position: int, role: str, options: Options) -> Step:
    """A row for each key. Other maps with the same keys are looked up by it."""
    name, known = table.names[position], set(_keys(table[position]))

    def maps(own: int) -> list[dict[str, Any]]:
        cells = [cell if isinstance(cell, dict) else {} for cell in _cells(table[own])]
        return [cells[code] for code in table[own].codes.tolist()]

    alike = [p for p in _nested(table) if 2 * len(known.intersection(_keys(table[p]))) > len(known)]
    by_name = {table.names[p]: maps(p) for p in alike}
    keys = [
        list(dict.fromkeys(k for own in row for k in own))
        for row in zip(*by_name.values(), strict=True)
    ]
    cells = {
        own: [list(map(cell.get, row)) for cell, row in zip(by_name[own], keys, strict=True)]
        for own in by_name
    }
    table.ledger.note(f"The keys in {quoted(name)}, such as {listed(keys[0], 3)}, are the {role}s.")
    is_one_record = len(keys) == 1 and options.item is None
    table = _spread(table, cells | {f"{name}.{role}": keys})
    told: dict[str, Any] = {role: f"{name}.{role}"}
    value = first_value(table[position])
    if not isinstance(value, dict) and not options.asked and not options.has_question_columns:
        told["label"] = name
    if is_one_record and isinstance(value, list):  # Each worker has a list, in the items' order.
        lengths = _lengths(table[position])
        if len(set(lengths)) > 1:
            raise InputError(
                f"The lists under {quoted(name)} differ in length, so an entry's place cannot name "
                "its item. Write null where a worker gave no label."
            )
        table, _ = _opened(table, position, options)
        table = table.with_columns({"#": Column.of(n for size in lengths for n in range(size))})
        told["item"] = "#"
    return table, replace(options, **told)


def _spread(table: Table, cells: dict[str, list[list[Any]]]) -> Table:
    """A row for each entry of these lists, which have one length in each row."""
    lengths = np.array(list(map(len, next(iter(cells.values())))), int)
    check_cells(int(lengths.sum()) * len(table.names))
    table.ledger.leave_out("record with no labels", int((lengths == 0).sum()))
    if "#" not in table.names or table.is_nested:  # what names a record that has no id
        table = table.with_columns({"#": Column.of(range(1, len(lengths) + 1))})
    inner = {name: Column.of(entry for own in cells[name] for entry in own) for name in cells}
    depths = table.depths | dict.fromkeys(inner, max([0, *table.depths.values()]) + 1)
    spread = table.rows(np.repeat(np.arange(len(lengths)), lengths)).with_columns(inner)
    return replace(spread, depths=depths)


def unnamed_votes(table: Table) -> str:
    """A sentence for the error on a table that names no worker, if it has lists of votes."""
    lists = [p for p in _nested(table) if isinstance(first_value(table[p]), list)]
    if votes := [p for p in lists if means(table.names[p], "label")]:
        n_votes = counted(int(_lengths(table[votes[0]]).sum()), "vote")
        return f" {table.listing(votes[:1])} lists {n_votes}, but names no workers."
    return ""
