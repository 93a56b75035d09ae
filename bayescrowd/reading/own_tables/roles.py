"""Which columns could play a role."""

from collections.abc import Collection

from bayescrowd.errors import InputError
from bayescrowd.reading import rules
from bayescrowd.reading.columns import Column
from bayescrowd.reading.names import (
    Rank,
    is_aside,
    is_id,
    is_occasion,
    is_unnamed,
    plain,
    rank,
    with_role,
    words,
)
from bayescrowd.reading.options import Choice, Options, Unclear, with_commas
from bayescrowd.reading.table import Table

Taken = Collection[int | None]
_OTHER_SIDE = {"a": "b", "1": "2", "first": "second", "left": "right"}
MOST_COLUMNS = 40  # that are tried for a role which no name settles


def free(table: Table, options: Options, taken: Taken = ()) -> list[int]:
    """The columns that no option names, and that the table's tool did not add."""
    given = (*options.named_columns, *options.asked, options.group, options.question_column)
    used = {*taken, *(p for name in given for p in table.positions(name))}
    return [p for p, name in enumerate(table.names) if p not in used and name not in table.aside]


def spare(table: Table, positions: Collection[int]) -> list[int]:
    return [p for p in positions if not is_unnamed(table.names[p]) and not is_aside(table.names[p])]


def named(table: Table, role: str, positions: list[int]) -> list[int]:
    """Those whose names mean `role` most surely."""
    return [positions[n] for n in with_role([table.names[p] for p in positions], role)]


def filled(table: Table, positions: list[int]) -> list[int]:
    table.load(*positions)
    return [p for p in positions if not table[p].is_empty().all()]


def is_text(table: Table, position: int) -> bool:
    texts = table[position].values[:20].to_pylist()
    is_long = sum(len(text.split()) for text in texts) >= 3 * len(texts)
    return is_long or plain(table.names[position]) in ("text", "sentence")


def best_ids(table: Table, role: str, positions: list[int]) -> list[int]:
    """An id beats a text, and of several names for the same things the surest is enough."""
    ids = [p for p in positions if not is_text(table, p)]
    if any(is_id(table.names[p]) or rank(table.names[p], role) < Rank.NONE for p in ids):
        most = max(len(table[p].values) for p in ids)
        positions = [p for p in positions if p in ids or len(table[p].values) > most]
    kept: list[int] = []
    for p in sorted(positions, key=lambda p: _doubt(table, role, p)):
        if not any(_are_one_to_one(table[p], table[other]) for other in kept):
            kept.append(p)
    return kept


def _doubt(table: Table, role: str, position: int) -> tuple[int, ...]:
    name = table.names[position]
    return is_text(table, position), rank(name, role), not is_id(name), is_unnamed(name)


def _are_one_to_one(first: Column, second: Column) -> bool:
    return not first.varies_within(second) and not second.varies_within(first)


def flag(table: Table, positions: Collection[int]) -> str:
    """The columns as an option names them."""
    names = [table.names[position] or "#" for position in positions]
    return names[0] if len(names) == 1 else with_commas(names)


def has_repeats(table: Table, ids: list[int], options: Options) -> bool:
    """Whether two rows on one question have the same id in these columns."""
    question = table.field(options.question_column)
    return rules.share_repeated(table.ids(ids), *([] if question is None else [question])) > 0


def refuse_false_repeats(
    table: Table, item: list[int], worker: Column | None, others: list[int], options: Options
) -> None:
    """Rule 3. In a wide table there is no `worker`, since each row has them all."""
    if options.repeats is not None or not (others or worker is None):
        return
    question = table.field(options.question_column)
    keys = [table.ids(item), *(own for own in (worker, question) if own is not None)]
    repeated, is_open = rules.share_repeated(*keys), options.item is None and worker is not None
    if not repeated and (not is_open or rank(table.names[item[0]], "item") is Rank.EXACT):
        return
    others = others[:MOST_COLUMNS] if repeated else spare(table, others[:MOST_COLUMNS])
    columns = {table.names[p]: p for p in filled(table, others) if not is_unnamed(table.names[p])}
    found = rules.telling_apart(keys, {name: table[p] for name, p in columns.items()})
    telling = [[columns[name] for name in own] for own in found]
    cause = "a worker has several rows for one item, and {} tells them apart"
    if not telling and worker is not None:  # Among many workers, few meet two parts of one item.
        parts = [p for p in spare(table, list(columns.values())) if _may_be_item(table, p)]
        telling = [[p] for p in parts if rules.divides(table[p], keys[0], worker)]
        cause = "the rows of one item differ in {}, and several workers had each version"
    if telling:
        choices: list[Choice] = []
        for own in telling[:3]:
            is_finer = not keys[0].varies_within(table.ids(own))
            choices.append({"item": flag(table, own if is_finer else sorted([*item, *own]))})
            if question is None and not (is_finer or own[1:] or options.pairs):
                choices.append({"question_column": table.names[own[0]]})
            if worker is not None and not worker.varies_within(keys[0]) and not own[1:]:
                choices.append({"worker": table.names[own[0]]})
        raise Unclear(
            f"With {table.listing(item)} as the item, "
            f"{cause.format(table.listing(p for own in telling for p in own))}. It may be part of "
            "the item, or name the question, or the rows may be about one item after all.",
            [*choices, {"repeats": "all"} if repeated else {"item": flag(table, item)}],
        )
    is_sure = options.item or rank(table.names[item[0]], "item") is Rank.EXACT
    if worker is None and repeated >= 0.5 and not is_sure:
        raise Unclear(
            f"Most rows share their {table.listing(item)} with another. Each row may be an item, "
            "or they may be repeat ratings.",
            [{"item": "#"}, {"repeats": "all"}],
        )


def _may_be_item(table: Table, position: int) -> bool:
    name = table.names[position]
    if is_occasion(name) or rank(name, "worker") < Rank.NONE:
        return False
    is_varied = is_text(table, position) and len(table[position].values) > rules.MANY
    return is_id(name) or rank(name, "item") < Rank.NONE or is_varied


def note_unused(table: Table, unused: list[int], options: Options) -> None:
    gold = [p for p in unused if rank(table.names[p], "gold") < Rank.NONE]
    if gold:  # It may be there to score the result, which using it would spoil.
        table.ledger.note(
            f"The column {table.listing(gold)} is not read as labels. It counts as known "
            "classes only if this table is also given as --gold."
        )
    if others := [p for p in unused if p not in gold and not is_unnamed(table.names[p])]:
        hint = " To compare groups of items, name their column with --groups."
        if options.pairs or options.group:
            hint = ""
        elif sides := _like_pairs(table, others):
            hint = f" If each row compares two systems, give --pairs {sides}."
        table.ledger.note(
            f"Not used: the {'column' if len(others) == 1 else 'columns'} "
            f"{table.listing(others)}.{hint}"
        )


def no_workers(cause: str) -> InputError:
    return InputError(
        f"{cause} Worker ids are needed, since the model learns how reliable each worker is. "
        "Name their column with --worker, export the labels again with the annotator's id, or "
        "give one file for each worker, with --worker each-file if there is only one."
    )


def _like_pairs(table: Table, positions: list[int]) -> str | None:
    """Two columns whose names differ only as those of a pair's sides do."""
    found = {tuple(words(table.names[position])): position for position in positions}
    for name, position in found.items():
        other = (*name[:-1], _OTHER_SIDE.get("".join(name[-1:]), "?"))
        if other in found and name[:-1] in ((), ("model",), ("system",)):
            return flag(table, [position, found[other]])
    return None
