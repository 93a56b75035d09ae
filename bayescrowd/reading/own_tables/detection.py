"""Tell long, wide and patterns apart. Where two of them pass the rules, the user decides."""

from collections.abc import Iterable

from bayescrowd.errors import InputError
from bayescrowd.reading.answers import Format
from bayescrowd.reading.names import PROBABILITY_PREFIX, Rank, means, names_one, plain, rank
from bayescrowd.reading.nested import first_value
from bayescrowd.reading.options import Options, Unclear, split_commas
from bayescrowd.reading.own_tables import panel, roles, vocabulary
from bayescrowd.reading.own_tables.keys import has_named_keys, passing_keys
from bayescrowd.reading.own_tables.long import LONG, numbered_pairs
from bayescrowd.reading.own_tables.patterns import PATTERNS, is_count
from bayescrowd.reading.own_tables.unnesting import lists_answers, unnamed_votes
from bayescrowd.reading.own_tables.vocabulary import tally
from bayescrowd.reading.own_tables.wide import BY_WORKER, WIDE
from bayescrowd.reading.question_content import PROBABILITIES_REMEDY, are_probabilities
from bayescrowd.reading.rules import MANY, RARE, share_repeated
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, listed

_MANY_COLUMNS = 8  # Fewer are a usual panel of workers, however few the rows.
_WIDE, _LONG, _BY_WORKER = {"layout": "wide"}, {"layout": "long"}, {"layout": "wide-by-worker"}


def own_format(table: Table, options: Options) -> Format:
    if options.has_question_columns or options.label is not None:
        return LONG
    if options.worker is not None and _lists_columns(table, options.worker):
        return WIDE
    free = roles.free(table, options)
    workers, labels = (roles.named(table, role, free) for role in ("worker", "label"))
    names = [table.names[position] for position in (*workers, *labels)]
    is_named = bool(workers and labels) and len(set(names)) == len(names)
    if (
        is_named
        and max(map(min, ((rank(n, "worker"), rank(n, "label")) for n in names))) <= Rank.USUAL
    ):
        return LONG
    if table.is_survey and _has_items_in_columns(table, options):
        return BY_WORKER
    is_item_nested = options.item is not None and not table.positions(options.item)
    if options.worker is not None or is_item_nested or numbered_pairs(table):
        return LONG
    if workers and len(set(names)) == len(names) and has_named_keys(table, options):
        return LONG
    if len(table.everything()[0]) == 0:
        raise InputError("There are no labels: the table has no rows. Export or save it again.")
    if lists_answers(table, options):
        return LONG
    if not table.has_header and len(table.names) == 3:
        return _three_unnamed_columns(table)
    if not workers:
        _refuse_probabilities(table, options)
    _refuse_cross_table(table)
    if found := _with_counts(table, free, options):
        return found
    return _wide_or_long(table, workers, labels, options)


def is_survey(table: Table) -> bool:
    """Forms begin each row with a time, under a heading in any language, and then ask questions."""
    asked = [panel.is_question(name) or names_one(name, "item") for name in table.names[1:] if name]
    is_asking = sum(asked) > 1 and 3 * sum(asked) >= len(asked)
    return is_asking and any(table[position].holds_times() for position in (0, 1))


def _lists_columns(table: Table, given: str) -> bool:
    """Whether it names several columns, in a list or by a heading that they share."""
    is_list = given not in table.names and len(split_commas(given)) > 1
    return is_list or sum(plain(name) == plain(given) != "" for name in table.names) > 1


def _has_items_in_columns(table: Table, options: Options) -> bool:
    """A form that is sent once for each item has a column for it, and is long."""
    if options.item is not None:
        return _lists_columns(table, options.item)
    free = roles.free(table, options)
    items = roles.filled(table, roles.named(table, "item", free))
    has_label = any(rank(table.names[position], "label") <= Rank.USUAL for position in free)
    return not has_label and not any(table[position].has_repeats() for position in items)


def _three_unnamed_columns(table: Table) -> Format:
    first, second, third = (set(tally(column)) for column in table.everything())
    n_rows, shared = len(table[0]), first & second & third
    is_matrix = len(first | second | third) ** 2 * 2 < n_rows and first == second == third
    if len(first) <= 2 * len(third) and shared:  # as few items as classes
        is_matrix |= share_repeated(table[0], table[1]) >= RARE
    has_gaps = table[0].is_empty().any() and table[1].is_empty().any() and shared
    if table.in_memory and not is_matrix and not has_gaps:
        return LONG
    item, worker, label = table.names
    raise Unclear(
        "The table has three columns and no header. They may be item, worker and label, in that "
        "order or another, or each may be a worker.",
        [_LONG, {"item": worker, "worker": item, "label": label}, _WIDE],
    )


def _refuse_probabilities(table: Table, options: Options) -> None:
    """They would be read as workers. But raters may be called p_1 and p_2."""
    prefixed = table.starting(PROBABILITY_PREFIX)
    found = [
        p for p in roles.spare(table, range(len(table.names))[:50]) if are_probabilities(table[p])
    ]
    if prefixed and all(table[p].matches(r"[01]?[.,]?\d*").all() for p in prefixed):
        rows = zip(*(table[p][:200].tolist() for p in prefixed), strict=True)
        shares = [[float("0" + text.replace(",", ".")) for text in row] for row in rows]
        if any(0 < share < 1 for row in shares for share in row):
            adds_up = len(prefixed) == 1 or all(abs(sum(row) - 1) < 0.05 for row in shares)
            found = prefixed if adds_up else found
    is_told = options.classes is not None or (options.ordered and not prefixed)
    if found and not is_told and not panel.groups_of(table, found, options):
        raise InputError(
            f"The columns {table.listing(found)} hold probabilities, not labels. "
            + PROBABILITIES_REMEDY
        )


def _refuse_cross_table(table: Table) -> None:
    down, across = (
        set(map(plain, own)) - {"total", ""} for own in (table[0][:50].tolist(), table.names[1:])
    )
    are_counts = len(table[0]) < 50 and all(
        own.matches(r"\d*").all() for own in table.everything()[1:]
    )
    if (
        are_counts
        and down == across
        and len(down) > 1
        and rank(table.names[0], "item") > Rank.USUAL
    ):
        raise InputError(
            f"The rows and the columns are both {listed(table.names[1:])}, so the cells count how "
            "often two workers gave each pair of classes. Give a row for each pair, as "
            "first,second,count, which is the patterns layout."
        )


def _with_counts(table: Table, free: list[int], options: Options) -> Format | None:
    """Patterns have no ids, differ in every row, and have counts that are no classes."""
    spare = roles.spare(table, free)
    named = roles.named(table, "count", spare)
    last = (named or spare or [0])[-1]
    answers = [p for p in spare if p != last and plain(table.names[p]) != "pattern"]
    if len(answers) < 2 or not all(map(is_count, table[last].distinct())):
        return None
    is_rating = not named and means(table.names[last], "label")
    if is_rating or options.item is not None or roles.named(table, "item", free):
        return None
    if table[last].counts_rows() and len(table[last]) > _MANY_COLUMNS:
        return None
    own = set(tally(table[last])).difference(*(tally(table[p]) for p in answers))
    group = table.field(options.group)
    is_distinct = not share_repeated(table.ids(answers), *([] if group is None else [group]))
    groups = panel.groups_of(table, [last], options)
    if named and own and is_distinct and groups[:1] == [answers]:
        return PATTERNS
    are_answers = all(table[p].has_repeats() for p in answers) and len(table[last]) > 2
    if named or (len(own) > 1 and is_distinct and are_answers):
        workers = roles.flag(table, groups[0] if groups else answers)
        raise Unclear(
            f"The column {table.listing([last])} may count the items that have each row's answers, "
            "or each row may be one item.",
            [{"layout": "patterns", "worker": workers}, _WIDE],
        )
    return None


def _wide_or_long(table: Table, workers: list[int], labels: list[int], options: Options) -> Format:
    is_by_worker = (
        workers and not _has_items(table, options) and not table[workers[0]].has_repeats()
    )
    ids = [] if is_by_worker else panel.row_ids(table, "item", options)
    sure = [position for position in workers if rank(table.names[position], "worker") is Rank.EXACT]
    kept = next(iter(panel.groups_of(table, ids + sure, options)), [])
    is_named = panel.has_numbered_workers(table, kept)
    if kept and not is_named and _never_differ(table, kept) and passing_keys(table, options):
        return LONG
    if not kept and is_by_worker and not labels:
        raise Unclear(
            "Each worker has one row, which may be on one item or all.", [_BY_WORKER, _LONG]
        )
    if not kept:
        return _long(table, workers, options)
    if workers and not is_named and workers[0] not in kept:
        if is_by_worker:
            return BY_WORKER
        if table.among_others or not ids or roles.has_repeats(table, ids, options):
            return LONG
        raise Unclear(
            f"Each item has one row. Its worker may be in {table.listing(workers)}, or each of "
            f"{table.listing(kept)} may be a worker, since they share their values.",
            [{"worker": roles.flag(table, kept)}, {"worker": table.names[workers[0]]}],
        )
    if is_named:
        return WIDE
    if (
        table.among_others
        and len(labels) == 1
        and rank(table.names[labels[0]], "label") < Rank.VAGUE
    ):
        return LONG
    keys = (
        []
        if ids and not roles.has_repeats(table, ids, options) and table.names[ids[0]]
        else passing_keys(table, options)
    )
    are_alike = (
        len({frozenset(tally(table[p])) for own in keys for p in (*own.item, own.worker or 0)}) == 1
    )
    if keys and table.has_header and len(kept) <= 4 and not (are_alike and len(table[0]) < 12):
        raise Unclear(
            f"Two of the columns {table.listing()} tell the rows apart, as an item and a worker "
            f"do. But {table.listing(kept)} share their values, as workers' columns do.",
            [*(own.as_choice(table) for own in keys[:4]), {"worker": roles.flag(table, kept)}],
        )
    if cause := _may_be_by_worker(table, ids, kept, options):
        raise Unclear(f"{cause}, so each row may be a worker, or an item.", [_BY_WORKER, _WIDE])
    if vocabulary.are_vote_counts([table[position] for position in kept]):
        raise Unclear(
            f"The columns {table.listing(kept)} add up to about the same in every row, so they "
            "look like counts of votes for each class. Worker ids are needed: export one row for "
            "each item, worker and label. But each column may be a worker.",
            [{"worker": roles.flag(table, kept)}],
        )
    return WIDE


def _never_differ(table: Table, positions: list[int]) -> bool:
    """Rule 2: copies of one column, such as a file's name and its address, are no workers."""
    first, *others = (table[position][:MANY].tolist() for position in positions[:3])
    return len(first) >= MANY and all(own == first for own in others)


def _has_items(table: Table, options: Options) -> bool:
    return bool(options.item or roles.named(table, "item", roles.free(table, options)))


def _long(table: Table, workers: list[int], options: Options) -> Format:
    """No columns share a vocabulary. In a few rows, those of a wide table need not."""
    if workers or table.among_others or passing_keys(table, options):
        return LONG
    error = roles.no_workers(
        f"None of the columns {table.listing()} names the worker.{unnamed_votes(table)}"
    )
    n_spare = len(roles.spare(table, roles.free(table, options))) + (options.item is not None)
    is_short = len(table[0]) < _MANY_COLUMNS and len(table.names) > 2
    is_plain = all(isinstance(first_value(own), str) for own in table.everything())
    raise Unclear(str(error), ([_WIDE] * is_short + [_LONG] * (n_spare == 3)) * is_plain)


def _may_be_by_worker(table: Table, ids: list[int], kept: list[int], options: Options) -> str:
    """Names or a shape that suggest the transpose."""
    headings = [table.names[position] for position in kept]
    if _mostly(map(panel.is_question, headings)):
        return "The columns look like a survey's questions"
    name = table.names[ids[0]] if ids else ""
    rows = table[ids[0]][:20].tolist() if ids else []
    is_item = plain(name) != "id" and rank(name, "item") < Rank.NONE
    if options.item is not None or is_item or _mostly(names_one(own, "item") for own in rows):
        return ""
    if _mostly(names_one(own, "worker") for own in rows):
        return "The rows are named like workers"
    if _mostly(names_one(own, "item") for own in headings):
        return "The columns are named like items"
    if plain(name) != "id" and table[0].holds_times():
        return "Each row begins with a time, as a form's responses do"
    n_rows, n_cells = len(table[0]), sum(int((~table[p].is_empty()).sum()) for p in kept)
    # A crowd may well have more workers than items, but then each labels few of them.
    is_dense = 3 * n_cells > n_rows * len(kept)
    if len(kept) >= max(_MANY_COLUMNS, (1 if is_dense else 5) * n_rows + 1):
        return f"The table has {counted(n_rows, 'row')} and {len(kept):,} columns of labels"
    return ""


def _mostly(flags: Iterable[bool]) -> bool:
    flags = list(flags)
    return 2 * sum(flags) > len(flags)
