"""Tell long, wide and patterns apart. Where two readings are possible, the user decides."""

from bayescrowd.data.columns import joined
from bayescrowd.data.layouts import long, patterns, wide, wide_checks
from bayescrowd.data.layouts.roles import candidates, spare_columns
from bayescrowd.data.names import is_unnamed, rank, shape, with_role, words
from bayescrowd.data.options import Options, split_commas
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError


def generic_layout(table: Table, options: Options) -> str:
    if options.has_question_columns:
        return "long"
    if options.worker is not None:
        is_list = options.worker not in table.names and len(split_commas(options.worker)) > 1
        return "wide" if is_list else "long"
    if options.label is not None:
        return "long"
    workers, labels = candidates(table, "worker"), candidates(table, "label")
    if len(labels) > 1 and not workers and _named_after_workers(table):
        labels = []  # such as ann_label and bob_label
    if workers and labels:
        return "long"
    if len(table.names) > 3 and all(rank(table.names[p], "label") == 2 for p in labels):
        labels = [] if _has_numbered_columns(table) else labels  # "category" may describe the item
    if long.numbered_pairs(table) or long.nested_answers(table) is not None:
        return "long"
    labels = [p for p in labels if not wide_checks.describes(table.names[p])]
    if labels and not _has_numbered_workers(table):
        return "long"
    if len(table.everything()[0]) == 0:
        raise InputError("There are no labels: the table has no rows. Export or save it again.")
    if workers:
        return _with_worker_column(table, workers[0], options)
    if not table.has_header and len(table.names) == 3:
        return _three_unnamed_columns(table)
    if counts := with_role(table.names, "count"):
        return _with_count_column(table, counts[-1], options)
    return _wide_or_refuse(table, options)


def _named_after_workers(table: Table) -> bool:
    return not with_role(table.names, "label")


def _has_numbered_columns(table: Table) -> bool:
    shapes = [shape(name) for name in table.names if name]
    return len(set(shapes)) < len(shapes)


def _has_numbered_workers(table: Table) -> bool:
    parts = [words(name) for name in table.names]
    return sum(len(p) == 2 and rank(p[0], "worker") is not None for p in parts) > 1


def _with_worker_column(table: Table, worker: int, options: Options) -> str:
    """No column is named as the label."""
    if options.item is None and not candidates(table, "item") and not table[worker].has_repeats():
        kept, _ = wide.label_columns(table, [worker], options, sure=False)
        if len(kept) > 1:
            return "wide-by-worker"
    ids = wide.id_columns(table, "item", options.item)
    if ids and ids != [worker] and not table.ids(ids).has_repeats():
        kept, _ = wide.label_columns(table, ids, options, sure=False)
        if worker in kept and len(kept) > 1 and rank(table.names[worker], "worker") != 0:
            return "wide"  # a worker called "expert" or "reviewer"
    return "long"


def _three_unnamed_columns(table: Table) -> str:
    first, second, third = (wide.vocabulary(column) for column in table.everything())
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
    kept, _ = wide.label_columns(table, [position], options, sure=False)
    counts = table[position].distinct()
    if not all(map(patterns.is_count, counts)):
        return _wide_or_refuse(table, options)
    classes = set().union(*(wide.vocabulary(table[p]) for p in kept))
    is_unlike_labels = bool(wide.vocabulary(table[position]) - classes)
    if candidates(table, "item") and not is_unlike_labels:
        return _wide_or_refuse(table, options)  # a worker called N
    has_patterns = len(kept) > 1 and not _repeats_in_a_group(table, kept)
    if has_patterns and is_unlike_labels and not candidates(table, "item"):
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
    if len(answers) < 2 or len(table[last]) < 3 or wide.are_siblings(table, [answers[-1], last]):
        return False
    if not all(table[position].has_repeats() for position in answers):
        return False
    own = wide.vocabulary(table[last]).difference(*(wide.vocabulary(table[p]) for p in answers))
    is_numbers = len(own) > 1 and all(map(patterns.is_count, table[last].distinct()))
    return is_numbers and not _repeats_in_a_group(table, answers)


def _wide_or_refuse(table: Table, options: Options) -> str:
    ids = wide.id_columns(table, "item", options.item)
    kept, others = wide.label_columns(table, ids, options, sure=False)
    if len(kept) < 2 and len(spare_columns(table, ())) < 3:
        if table.among_others:
            return "long"
        raise long.no_workers(f"None of the columns {table.listing()} names the worker.")
    if len(kept) < 2 or not _is_plainly_wide(table, ids, kept, others):
        raise InputError(
            f"It is not clear which of the columns {table.listing()} hold the item, the worker and "
            "the label. Name them with --item, --worker and --label (or --layout long, if they are "
            "just those three, in that order). If each column is a worker, use --layout wide; if "
            "each row is, --layout wide-by-worker."
        )
    if options.item is None and not candidates(table, "item") and _may_end_in_counts(table):
        raise _counts_or_worker(table, spare_columns(table, ())[-1])
    if wide_checks.are_questions(table, kept):
        raise InputError(
            "The columns look like a survey's questions. Use --layout wide-by-worker if each row "
            "is a worker and each column an item, or --layout wide if each column is a worker."
        )
    if not _has_numbered_workers(table) and wide_checks.hold_vote_counts(table, kept):
        raise InputError(
            f"The columns {table.listing(kept)} add up to about the same in every row, so they "
            "look like counts of votes for each class. Worker ids are needed: export one row for "
            "each item, worker and label. If each column is a worker, use --layout wide."
        )
    return "wide"


def _is_plainly_wide(table: Table, ids: list[int], kept: list[int], others: list[int]) -> bool:
    """A long table of numbers under unknown names must not pass for a wide one."""
    siblings = table.has_header and wide.are_siblings(table, kept)
    sizes = [len(wide.vocabulary(table[position])) for position in kept]
    if ids and not (is_unnamed(table.names[ids[0]]) and wide.counts_rows(table[ids[0]])):
        return siblings or not table.has_repeats(ids) or len(kept) > 3
    if _has_numbered_workers(table) or len(kept) > 4:
        return True
    if not siblings and set(others) & set(spare_columns(table, ())):
        return False
    return max(sizes) <= (2 * min(sizes) + 3 if siblings or ids else 1.5 * min(sizes) + 1)
