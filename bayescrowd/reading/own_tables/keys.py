"""The item's and the worker's columns in a long table. Names propose them, and rules decide."""

from itertools import product
from typing import NamedTuple

from bayescrowd.errors import InputError
from bayescrowd.reading import rules
from bayescrowd.reading.names import Rank, is_id, is_occasion, is_unnamed, means, rank, words
from bayescrowd.reading.nested import first_value
from bayescrowd.reading.options import EACH_FILE, Choice, Options, Unclear
from bayescrowd.reading.own_tables import roles
from bayescrowd.reading.table import Table

_FEWEST_ROWS = 6  # that can show a role without a name


class Keys(NamedTuple):
    item: list[int]
    worker: int | None  # None if the file is one worker's

    def as_choice(self, table: Table) -> Choice:
        worker = {} if self.worker is None else {"worker": roles.flag(table, [self.worker])}
        return {"item": roles.flag(table, self.item), **worker}


def find_keys(table: Table, options: Options) -> Keys:
    items, workers = _proposed(table, options)
    spare = _spare(table, options, [*workers, *(p for item in items for p in item)])
    n_unknown = (not items) + (not workers) + (not options.asked and not _labels(table, options))
    is_in_order = options.layout == "long" or not table.has_header or len(options.named_columns) > 1
    if is_in_order and not workers and len(spare) == n_unknown and len(items) < 2:
        return Keys(items[0] if items else spare[:1], spare[not items])
    proposed = [Keys(item, worker) for item, worker in product(items, workers)]
    if len(proposed) == 1 and not spare and rank(table.names[workers[0]], "worker") < Rank.VAGUE:
        return proposed[0]
    passing = [keys for keys in proposed if _recurs(table, keys)]
    unique = [keys for keys in passing if _is_unique(table, keys, options)]
    if passing := unique or passing:
        if options.item is None and all(roles.is_text(table, keys.item[0]) for keys in passing):
            ids = [[p] for p in spare if is_id(table.names[p])]
            passing += _passing(table, ids, workers, options)
        return _only(table, _best(table, passing))
    if rivals := passing_keys(table, options):
        return _displaced(table, _best(table, proposed), rivals)
    return _without_evidence(table, items, workers, options)


def has_named_keys(table: Table, options: Options) -> bool:
    """Whether a column that is named as the worker passes rule 1 beside some item."""
    items, workers = _proposed(table, options)
    if any(_recurs(table, Keys(*pair)) for pair in product(items, workers)):
        return True
    found = (keys for keys in passing_keys(table, options) if keys.worker in workers)
    return any(not items or _is_likely(table, keys, [keys]) for keys in found)


def passing_keys(table: Table, options: Options) -> list[Keys]:
    """The best named of all the pairs that pass rules 1 and 3."""
    items, workers = _proposed(table, options)
    free = roles.free(table, options)
    spare = _spare(table, options, ()) + [p for p in free if is_unnamed(table.names[p])]
    spare = roles.filled(table, spare[: roles.MOST_COLUMNS])
    spare = [p for p in spare if table[p].has_repeats() and not table[p].holds_times()]
    spare = [p for p in spare if isinstance(first_value(table[p]), str)]
    if not spare or len(table[spare[0]]) < _FEWEST_ROWS:
        return []
    is_sure = bool(items) and rank(table.names[items[0][0]], "item") < Rank.VAGUE
    if options.item is None and (workers or not is_sure):
        items = [[p] for p in spare if rank(table.names[p], "worker") >= Rank.VAGUE]
    if options.worker is None:
        workers = [p for p in spare if rank(table.names[p], "item") >= Rank.VAGUE]
        workers = [p for p in workers if not is_occasion(table.names[p])]
        workers = [p for p in workers if not roles.is_text(table, p)]
    found = _passing(table, items, workers, options)
    surest = min((_ranks(table, keys) for keys in found), default=None)
    return _best(table, [keys for keys in found if _ranks(table, keys) == surest])


def _proposed(table: Table, options: Options) -> tuple[list[list[int]], list[int]]:
    """By the flags or else the names. A worker is never in an outer record than their labels."""
    free = roles.free(table, options)
    workers = roles.named(table, "worker", free)
    if options.worker is not None:
        workers = [table.require("worker", options.worker)]
    if options.item is not None:
        return [table.require_all("item", options.item)], workers
    items = roles.named(table, "item", [p for p in free if p not in workers])
    labels = _labels(table, options) or table.positions(options.label)
    table.load(*items, *workers, *labels)  # at once, since each pass parses the whole file
    return [[p] for p in roles.filled(table, items) or items], roles.filled(
        table, workers
    ) or workers


def _labels(table: Table, options: Options) -> list[int]:
    return roles.named(table, "label", roles.free(table, options))[: not options.asked]


def _spare(table: Table, options: Options, taken: roles.Taken) -> list[int]:
    labels = _labels(table, options)
    return roles.spare(table, roles.free(table, options, [*taken, *labels]))


def _recurs(table: Table, keys: Keys) -> bool:
    return keys.worker is not None and rules.recurs(table.ids(keys.item), table[keys.worker])


def _is_unique(table: Table, keys: Keys, options: Options) -> bool:
    assert keys.worker is not None
    others = (table[keys.worker], table.field(options.question_column))
    known = (own for own in others if own is not None)
    return rules.share_repeated(table.ids(keys.item), *known) <= rules.RARE


def _passing(
    table: Table, items: list[list[int]], workers: list[int], options: Options
) -> list[Keys]:
    pairs = (Keys(item, worker) for item, worker in product(items, workers) if worker not in item)
    return [keys for keys in pairs if _is_unique(table, keys, options) and _recurs(table, keys)]


def _ranks(table: Table, keys: Keys) -> tuple[int, int]:
    assert keys.worker is not None
    item, worker = table.names[keys.item[0]], table.names[keys.worker]
    return rank(worker, "worker"), min(rank(item, "item"), Rank.VAGUE if is_id(item) else Rank.NONE)


def _best(table: Table, found: list[Keys]) -> list[Keys]:
    items = roles.best_ids(table, "item", list(dict.fromkeys(keys.item[0] for keys in found)))
    every = dict.fromkeys(keys.worker for keys in found if keys.worker is not None)
    workers = [None, *roles.best_ids(table, "worker", list(every))]
    return [keys for keys in found if keys.item[0] in items and keys.worker in workers] or found


def _only(table: Table, found: list[Keys], cause: str = "") -> Keys:
    if len(found) == 1 and not cause:
        return found[0]
    cause = cause or f"More than one pair among {table.listing()} could be the item and the worker."
    raise Unclear(cause, [keys.as_choice(table) for keys in found])


def _displaced(table: Table, proposed: list[Keys], rivals: list[Keys]) -> Keys:
    """No named pair passes. One that does is used if its names agree, and no sure name objects."""
    likely = [keys for keys in rivals if _is_likely(table, keys, proposed)]
    if not proposed:
        return _unnamed(table, rivals, bool(likely))
    (worker, item), first = _ranks(table, proposed[0]), proposed[0]
    is_sure = any(
        (keys.item != first.item and item < Rank.VAGUE)
        or (keys.worker != first.worker and worker < Rank.VAGUE)
        for keys in rivals
    )
    if len(likely) == len(rivals) == 1 and not is_sure:
        return rivals[0]
    if is_sure and not likely and len(proposed) == 1:
        return first
    cause = (
        f"With {table.listing(first.item)} as the item and {table.listing([first.worker or 0])} as "
        "the worker, workers hardly share an item. With other columns they do."
    )
    return _only(table, [*rivals, *proposed], cause)


def _unnamed(table: Table, rivals: list[Keys], is_likely: bool) -> Keys:
    """The rules cannot tell an item from a worker, nor either from a column that passes by luck."""
    cause = f"No name among {table.listing()} says which is the item and which the worker."
    rivals = sorted(rivals, key=lambda keys: len(table[keys.worker or 0].values))
    (worker, item), first = _ranks(table, rivals[0]), rivals[0]
    if worker is Rank.NONE and table.among_others and table.stem:
        choices = [{"worker": EACH_FILE}, *(keys.as_choice(table) for keys in rivals)]
        raise Unclear(f"{cause} Each file may be one worker's.", choices)
    if not is_likely and worker is Rank.NONE and item >= Rank.VAGUE:
        rivals.insert(1, Keys([first.worker or 0], first.item[0]))
    return _only(table, rivals, "" if is_likely else cause)


def _is_likely(table: Table, keys: Keys, proposed: list[Keys]) -> bool:
    """Any two columns of numbers may pass by chance, so a name or a text must bear them out."""
    assert keys.worker is not None
    (worker, item), name = _ranks(table, keys), table.names[keys.worker]
    if proposed:
        return worker < Rank.NONE and (item < Rank.NONE or roles.is_text(table, keys.item[0]))
    has_names = not table[keys.worker].matches(r"[\d.,+-]*|true|false").all()
    is_person = is_id(name) or words(name)[-1:] in (["by"], ["name"]) or has_names
    return worker < Rank.NONE or (item < Rank.NONE and is_person)


def _without_evidence(
    table: Table, items: list[list[int]], workers: list[int], options: Options
) -> Keys:
    """Nothing passes, as where each item has one label, and so the names decide."""
    if not workers and not (table.among_others and table.stem):
        raise roles.no_workers(f"None of the columns {table.listing()} names the worker.")
    if not items:
        spare = roles.filled(table, _spare(table, options, workers))
        index = [p for p in roles.free(table, options) if is_unnamed(table.names[p])]
        items = [[p] for p in [p for p in spare if is_id(table.names[p])] or spare or index[:1]]
        has_rows = bool(workers) and not spare and bool(index) and not table.is_nested
        if not items or (has_rows and not table[index[0]].has_repeats()):
            raise InputError(
                f"None of the columns {table.listing()} holds the item. Each row needs an item, "
                "a worker and a label: add the column, or name it with --item."
            )
    found = [Keys(*pair) for pair in product(items, workers)]
    if not workers:  # A worker's file has each item once.
        once = [item for item in items if not roles.has_repeats(table, item, options)]
        found = [Keys(item, None) for item in once or items]
    keys = _only(table, _best(table, found))
    item = table.ids(keys.item)
    if options.item is None and not means(table.names[keys.item[0]], "item") and item.holds_times():
        return _only(table, [keys], f"Only the times in {table.listing(keys.item)} could be items.")
    if keys.worker is not None and options.worker is None:
        name, worker = table.names[keys.worker], table[keys.worker]
        describes = rules.varies(worker, item) is False and len(worker.values) > 1
        if describes and rank(name, "worker") is Rank.VAGUE:
            raise roles.no_workers(
                f"{table.listing([keys.worker])} is the same in all the rows of an item, so it "
                "describes the item and is not the worker."
            )
    return keys
