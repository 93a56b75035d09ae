"""Tell long, wide and patterns apart. Where two readings are possible, the user decides.

Flags count first, then the columns' names. A table that they leave open is wide only if its columns
share one small set of values, and nothing suggests that its rows are the workers.
"""

from bayescrowd.data.columns import joined
from bayescrowd.data.layouts import listed_answers, long, patterns, strays, surveys, wide_checks
from bayescrowd.data.layouts.class_columns import is_potato
from bayescrowd.data.layouts.headings import under_one_heading
from bayescrowd.data.layouts.roles import candidates, spare_columns
from bayescrowd.data.layouts.row_keys import keys_hint, row_keys
from bayescrowd.data.layouts.unused_columns import one_row_each
from bayescrowd.data.layouts.wide_columns import (
    are_siblings,
    describes,
    has_numbered_workers,
    id_columns,
    label_columns,
)
from bayescrowd.data.layouts.wide_values import counts_rows, vocabulary
from bayescrowd.data.names import is_unnamed, names_one, plain, rank, shape, with_role
from bayescrowd.data.options import Options, split_commas
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import counted

_MANY_COLUMNS = 8  # Fewer are a usual panel of workers, however few the rows.
_IDS_SEEN = 20
_EITHER_WAY = (
    "Use --layout wide-by-worker if each row is a worker and each column an item, or --layout "
    "wide if each column is a worker."
)


def generic_layout(table: Table, options: Options) -> str:
    if options.has_question_columns or options.label is not None or is_potato(table):
        return "long"
    if _is_survey(table, options):
        return "wide-by-worker"
    if options.worker is not None:
        is_wide = _lists_columns(table, options.worker) or under_one_heading(table, options.worker)
        return "wide" if is_wide else "long"
    workers = candidates(table, "worker")
    if workers and candidates(table, "label") and table.names.count(table.names[workers[0]]) == 1:
        return "long"
    if long.numbered_pairs(table) or listed_answers.find(table, None, options) is not None:
        return "long"
    if not workers and under_one_heading(table):
        return "wide"
    if _names_the_label(table):
        return "long"
    if len(table.everything()[0]) == 0:
        raise InputError("There are no labels: the table has no rows. Export or save it again.")
    if workers:
        return _with_worker_column(table, workers, options)
    if not table.has_header and len(table.names) == 3:
        return _three_unnamed_columns(table)
    if counts := with_role(table.names, "count"):
        return _with_count_column(table, counts[-1], options)
    return _wide_or_refuse(table, options)


def _lists_columns(table: Table, given: str) -> bool:
    return given not in table.names and len(split_commas(given)) > 1


def _is_survey(table: Table, options: Options) -> bool:
    """A form that is sent once for each item has a column for it, and is long."""
    if options.item is not None and not _lists_columns(table, options.item):
        return False
    if options.worker is not None and _lists_columns(table, options.worker):
        return False
    if any(rank(name, "label") in (0, 1) for name in table.names) or len(table.names) < 3:
        return False
    items = [p for p in candidates(table, "item") if plain(table.names[p]) != "id"]
    return not items and surveys.is_survey(table)


def _names_the_label(table: Table) -> bool:
    """Whether one column holds all the labels, to go by the names."""
    labels = [p for p in candidates(table, "label") if not describes(table.names[p])]
    if not labels or has_numbered_workers(table.names):
        return False
    if len(labels) > 1 and not with_role(table.names, "label"):
        return False  # such as ann_label and bob_label
    shapes = [shape(name) for name in table.names if name]
    has_series = len(table.names) > 3 and len(set(shapes)) < len(shapes)
    # Beside numbered columns, "category" may describe the item.
    return not has_series or any(rank(table.names[p], "label") != 2 for p in labels)


def _with_worker_column(table: Table, workers: list[int], options: Options) -> str:
    """No column is named as the label."""
    worker = workers[0]
    if worker in under_one_heading(table):
        return "wide"
    names_item = options.item is not None and not _lists_columns(table, options.item)
    if not names_item and not candidates(table, "item") and not table[worker].has_repeats():
        kept, _ = label_columns(table, [worker], options, sure=False)
        if len(kept) > 1:
            return "wide-by-worker"
    ids = id_columns(table, "item", options.item)
    if ids and ids != [worker] and not table.ids(ids).has_repeats():
        kept, _ = label_columns(table, ids, options, sure=False)
        if worker in kept and len(kept) > 1 and rank(table.names[worker], "worker") != 0:
            return "wide"  # a worker called "expert" or "reviewer"
        if has_numbered_workers([table.names[position] for position in kept]):
            return "wide"  # "user" wrote the item
        if len(kept) > 1 and rank(table.names[worker], "worker") == 2 and not table.among_others:
            raise one_row_each(table, kept)
    return "long"


def _three_unnamed_columns(table: Table) -> str:
    first, second, third = (vocabulary(column) for column in table.everything())
    n_rows = len(table[0])
    is_matrix = len(first | second | third) ** 2 * 2 < n_rows and first == second == third
    if len(first) <= 2 * len(third) and first & second & third:  # as few items as classes
        is_matrix |= len(table.ids([0, 1]).values) <= 0.9 * n_rows
    has_gaps = table[0].is_empty().any() and table[1].is_empty().any() and first & second & third
    if table.in_memory and not is_matrix and not has_gaps:
        return "long"
    raise InputError(
        "The table has three columns and no header, so it can be read two ways. Use --layout long "
        "if they are item, worker and label (for another order, number them: --item "
        f"{table.names[1]} --worker {table.names[0]} --label {table.names[2]}), or --layout wide "
        "if each column is a worker."
    )


def _with_count_column(table: Table, position: int, options: Options) -> str:
    kept, _ = label_columns(table, [position], options, sure=False)
    counts = table[position].distinct()
    if not all(map(patterns.is_count, counts)):
        return _wide_or_refuse(table, options)
    classes = set().union(*(vocabulary(table[p]) for p in kept))
    is_unlike_labels = bool(vocabulary(table[position]) - classes)
    if candidates(table, "item") and not is_unlike_labels:
        return _wide_or_refuse(table, options)  # a worker called N
    has_patterns = len(kept) > 1 and not _repeats_in_a_group(table, kept)
    is_named = plain(table.names[0]) not in ("", "pattern") and position != 0
    has_items = is_named and id_columns(table, "item", None) == [0]
    if has_patterns and is_unlike_labels and not (has_items or candidates(table, "item")):
        return "patterns"
    raise _counts_or_worker(table, position)


def _repeats_in_a_group(table: Table, positions: list[int]) -> bool:
    rows = table.ids(positions)
    return (rows if table.group is None else joined([rows, table.group])).has_repeats()


def _counts_or_worker(table: Table, position: int) -> InputError:
    return InputError(
        f"The column {table.listing([position])} can be read two ways. Use --layout patterns if it "
        "counts the items with each row's answers, or --layout wide if each row is one item (and "
        "--worker a,b,c to say which columns are workers)."
    )


def _may_end_in_counts(table: Table) -> bool:
    """Whether the rows are distinct patterns, followed by numbers that are not classes."""
    *answers, last = spare_columns(table, ()) or [0]
    if len(answers) < 2 or len(table[last]) < 3 or are_siblings(table, [answers[-1], last]):
        return False
    if not all(table[position].has_repeats() for position in answers):
        return False
    own = vocabulary(table[last]).difference(*(vocabulary(table[p]) for p in answers))
    is_numbers = len(own) > 1 and all(map(patterns.is_count, table[last].distinct()))
    return is_numbers and not _repeats_in_a_group(table, answers)


def _wide_or_refuse(table: Table, options: Options) -> str:
    ids = id_columns(table, "item", options.item)
    kept, others = label_columns(table, ids, options, sure=False)
    if len(kept) < 2 and len(spare_columns(table, ())) < 3:
        if table.among_others:
            return "long"
        raise long.no_worker_column(table, options)
    are_workers = has_numbered_workers([table.names[position] for position in kept])
    if (
        len(kept) < 2
        or _may_be_long(table, ids, kept, others)
        or (not are_workers and strays.are_measurements(table, kept, options))
    ):
        raise _unclear_roles(table, len(kept))
    if options.item is None and not candidates(table, "item") and _may_end_in_counts(table):
        raise _counts_or_worker(table, spare_columns(table, ())[-1])
    if are_workers:
        return "wide"
    _refuse_workers_in_rows(table, ids, kept, options)
    if wide_checks.hold_vote_counts(table, kept):
        raise InputError(
            f"The columns {table.listing(kept)} add up to about the same in every row, so they "
            "look like counts of votes for each class. Worker ids are needed: export one row for "
            "each item, worker and label. If each column is a worker, use --layout wide."
        )
    return "wide"


def _unclear_roles(table: Table, n_alike: int) -> InputError:
    """Only the flags that could be right are offered."""
    text = (
        f"It is not clear which of the columns {table.listing()} hold the item, the worker and "
        "the label. Name them with --item, --worker and --label"
    )
    if len(spare_columns(table, ())) > 3:
        text += ", or with --questions a,b in place of --label if each row has several answers."
    else:
        text += " (or --layout long, if they are just those three, in that order)."
    if keys := row_keys(table):
        text += f" {keys_hint(table, keys)}"
    elif n_alike > 1:
        text += (
            " If each column is a worker, use --layout wide; if each row is, --layout "
            "wide-by-worker."
        )
    return InputError(text)


def _may_be_long(table: Table, ids: list[int], kept: list[int], others: list[int]) -> bool:
    """A long table of numbers under unknown names must not pass for a wide one."""
    siblings = table.has_header and are_siblings(table, kept)
    sizes = [len(vocabulary(table[position])) for position in kept]
    if ids and not (is_unnamed(table.names[ids[0]]) and counts_rows(table[ids[0]])):
        return not siblings and table.has_repeats(ids) and len(kept) <= 3
    if has_numbered_workers(table.names) or len(kept) > 4:
        return False
    if not siblings and set(others) & set(spare_columns(table, ())):
        return True
    return max(sizes) > (2 * min(sizes) + 3 if siblings or ids else 1.5 * min(sizes) + 1)


def _refuse_workers_in_rows(
    table: Table, ids: list[int], kept: list[int], options: Options
) -> None:
    """Names or a shape that suggest the transpose."""
    headings = [table.names[position] for position in kept]
    if _mostly([surveys.is_question(name) for name in headings]):
        raise InputError(f"The columns look like a survey's questions. {_EITHER_WAY}")
    id_name = plain(table.names[ids[0]]) if ids else ""
    if options.item is not None or (id_name != "id" and rank(id_name, "item") is not None):
        return
    rows = table[ids[0]][:_IDS_SEEN].tolist() if ids else []
    if _mostly([names_one(name, "item") for name in rows]):
        return
    if _mostly([names_one(name, "worker") for name in rows]):
        raise InputError(f"The rows are named like workers. {_EITHER_WAY}")
    if _mostly([names_one(name, "item") for name in headings]):
        raise InputError(f"The columns are named like items. {_EITHER_WAY}")
    if id_name != "id" and table[0].holds_times():
        raise InputError(f"Each row begins with a time, as a form's responses do. {_EITHER_WAY}")
    n_rows, n_cells = len(table[0]), sum(int((~table[p].is_empty()).sum()) for p in kept)
    # A crowd may well have more workers than items, but then each labels few of them.
    is_dense = 3 * n_cells > n_rows * len(kept)
    size = f"The table has {counted(n_rows, 'row')} and {len(kept):,} columns of labels"
    if len(kept) >= max(_MANY_COLUMNS, (2 if is_dense else 5) * n_rows):
        raise InputError(f"{size}, so it can be read two ways. {_EITHER_WAY}")
    if len(kept) > max(_MANY_COLUMNS, n_rows) and is_dense:
        table.ledger.warn(f"{size}, and each row is read as an item. {_EITHER_WAY}")


def _mostly(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)
