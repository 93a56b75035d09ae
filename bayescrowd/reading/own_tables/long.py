"""One row for each item and worker, with a column for each question."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading import rules
from bayescrowd.reading.answers import Answers, Format, Found, Part, combined
from bayescrowd.reading.columns import Column, Mask, concatenated, joined
from bayescrowd.reading.names import ROLES, Rank, is_id, means, plain, rank, words
from bayescrowd.reading.options import EACH_FILE, Options, Unclear
from bayescrowd.reading.own_tables import roles
from bayescrowd.reading.own_tables.class_columns import with_class_columns
from bayescrowd.reading.own_tables.keys import Keys, find_keys
from bayescrowd.reading.own_tables.unnesting import unnested
from bayescrowd.reading.question_content import holds_classes
from bayescrowd.reading.table import Table
from bayescrowd.text import listed, quoted

_UNFINISHED = "rejected|discarded|draft|cancell?ed|skipped|expired|preview|spam"


def read(table: Table, options: Options) -> Found:
    table, options = unnested(*_without_pairs(table, options))
    keys = find_keys(table, options)
    if keys.worker in keys.item or {keys.worker, *keys.item} & set(table.asked(options)):
        raise InputError("--item, --worker and --label or --questions must name different columns.")
    table = with_class_columns(table, keys, options)
    item, free = table.ids(keys.item), roles.free(table, options, [*keys.item, keys.worker])
    worker = Column.repeated(table.stem, len(item)) if keys.worker is None else table[keys.worker]
    if keys.worker is None and rules.share_repeated(_asking(table, item, options)) > rules.RARE:
        raise roles.no_workers("There is no worker column, and some items have several rows.")
    unfinished = _unfinished(table, item, free)

    def answers(name: str) -> Answers:
        found = Answers(item, worker, table[table.require("label", name)])
        return found.marking(unfinished) if unfinished else found

    if options.has_question_columns:
        likely = [p for p in roles.spare(table, free) if _may_be_question(table.names[p])]
        others = [table.names[p] for p in (*free, *table.asked(options)) if p not in likely]
        found = Found([table.names[p] for p in likely], answers, list(filter(None, others)))
        if options.several == "split":  # A question may have a row for each tick.
            free = [p for p in free if p not in likely or plain(table.names[p]) == "question"]
    else:
        label = _label(table, keys, free, options)
        free = [position for position in free if position != label]
        rivals = roles.spare(table, free)[: roles.MOST_COLUMNS]
        found = Found.only(
            table.names[label],
            answers(table.names[label]),
            others=lambda: {table.names[p]: table[p] for p in roles.filled(table, rivals)},
        )
    roles.refuse_false_repeats(table, keys.item, worker, free, options)
    _note_roles(table, keys, found, free, options)
    return replace(
        found,
        table=table,
        item_name=roles.flag(table, keys.item),
        items_are_numbered=table.names[keys.item[0]] == "#",
        worker_is_file=keys.worker is None,
        facts={} if keys.worker is None else {table.names[keys.worker]: worker},
    )


def _asking(table: Table, item: Column, options: Options) -> Column:
    question = table.field(options.question_column)
    return item if question is None else joined([item, question])


def _may_be_question(name: str) -> bool:
    """By its name alone. The values are looked at once all the files are read."""
    parts = words(name)
    return not is_id(name) and parts[-1:] not in (["url"], ["email"], ["ip"])


def _label(table: Table, keys: Keys, free: list[int], options: Options) -> int:
    if options.label is not None:
        return table.require("label", options.label)
    spare = [p for p in roles.spare(table, free) if table.is_innermost(p)]
    top = roles.named(table, "label", spare)
    spare = top + [p for p in spare if p not in top and not means(table.names[p], "item")]
    if not spare:
        raise InputError(
            f"None of the columns {table.listing()} holds the label. Each row needs an item, a "
            "worker and a label: add the column, or name it with --label."
        )
    if len(spare) == 1:
        return spare[0]
    item, surety = (
        _asking(table, table.ids(keys.item), options),
        rank(table.names[spare[0]], "label"),
    )

    def passes(position: int) -> bool:
        is_sure = rank(table.names[position], "label") is Rank.EXACT or options.several == "split"
        label = table[position]
        if not is_sure and (not holds_classes(label) or rules.is_own_to_items(label, item)):
            return False
        of_worker = keys.worker is not None and rules.varies(label, table[keys.worker]) is False
        return rules.varies(label, item) is not False and (position in top or not of_worker)

    def without_noise(positions: list[int]) -> list[int]:
        found = {position: rules.agreement(table[position], item) for position in positions}
        if not any(own.is_clear for own in found.values()):
            return positions
        return [p for p, own in found.items() if own.is_clear or own.kappa + 2 * own.error > 0.25]

    found = list(filter(passes, roles.filled(table, top)))
    found = without_noise(found) if surety is Rank.VAGUE else found
    if len(found) == 1 and surety < Rank.VAGUE:
        return found[0]
    rest = [p for p in roles.filled(table, spare[: roles.MOST_COLUMNS]) if p not in top]
    rivals = without_noise(list(filter(passes, rest)))
    agreeing = [p for p in rivals if rules.agreement(table[p], item).is_clear]
    if found:
        found += agreeing if surety is Rank.VAGUE else []
    elif len(top) == 1 and rules.varies(table[top[0]], item) is False:
        # An answer key gives way to the one column that follows it. Otherwise it is refused later.
        found = [p for p in rivals if rules.follows(table[p], table[top[0]])]
        found = found if len(found) == 1 else top
    else:
        # Beside one that could be unanimous labels, a column has to show that it is no noise.
        few = [
            p for p in rest if holds_classes(table[p]) and len(table[p].values) < len(item.values)
        ]
        found = rivals + top + ([] if top or agreeing else [p for p in few if p not in rivals])
        found = found or rest or spare
    if len(found) == 1:
        return found[0]
    choices = [{"label": table.names[position]} for position in found]
    raise Unclear(
        f"The label could be in any of the columns {table.listing(found)}, or each could be a "
        "question.",
        [*choices[:6], *[{"questions": roles.flag(table, found)}] * (not options.question_column)],
    )


def _unfinished(table: Table, item: Column, free: list[int]) -> dict[str, Mask]:
    """Work that its status sets aside. A status that never varies within an item is the item's."""
    for position in (p for p in free if words(table.names[p])[-1:] == ["status"]):
        status, name = table[position], table.names[position]
        if marks := sorted(set(map(str.lower, status[status.matches(_UNFINISHED)].distinct()))):
            if status.varies_within(item):
                return {mark: status.matches(mark) for mark in marks}
            table.ledger.warn(
                f"{quoted(name)} is {listed(marks)} for some whole items, so it is taken to "
                "describe them, and their rows are used. Remove any work that should not count."
            )
    return {}


def _note_roles(table: Table, keys: Keys, found: Found, free: list[int], options: Options) -> None:
    worker = "the file's name" if keys.worker is None else table.listing([keys.worker])
    played = [table.listing(keys.item), worker, *map(quoted, found.questions)][
        : 2 + found.is_chosen
    ]
    if table.has_header and not all(map(str.__eq__, map(plain, played), ROLES)):
        parts = (f"the {role} is {name}" for role, name in zip(ROLES, played, strict=False))
        text = ", ".join(parts)
        table.ledger.note(f"T{text[1:]}. Use --item, --worker and --label to change that.")
    if options.questions != ():
        roles.note_unused(table, free, options)


def numbered_pairs(table: Table) -> list[tuple[int, int]]:
    """Columns such as worker_1, label_1, worker_2, label_2."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for position, name in enumerate(table.names):
        if match := re.fullmatch(r"(\D+)(\d+)(\D*)", plain(name)):
            for role in ("worker", "label"):
                if means(match[1] + match[3], role) or (role == "label" and means(match[3], role)):
                    found[match[2]][role] = position
    pairs = [(own["worker"], own["label"]) for own in found.values() if len(own) == 2]
    return pairs if len(pairs) == len(found) > 1 else []


def _without_pairs(table: Table, options: Options) -> tuple[Table, Options]:
    """The table with a row for each numbered pair that is filled in."""
    pairs = [] if options.worker or options.asked else numbered_pairs(table)
    if not pairs:
        return table, options
    table.ledger.note(f"Each row holds {len(pairs)} pairs of worker and label.")
    n_rows = len(table.everything()[0])
    worker, label = (concatenated([table[p] for p in side]) for side in zip(*pairs, strict=True))
    rows = np.flatnonzero(~(worker.is_empty() & label.is_empty()))
    rest = table.without(*(position for pair in pairs for position in pair)).rows(rows % n_rows)
    table = rest.with_columns({"worker": worker[rows], "label": label[rows]})
    return table, replace(options, worker="worker", label="label")


def _refuse_one_worker(parts: list[Part], options: Options, ledger: Ledger) -> list[Part]:
    """Rule 1 across files, as when each person's own install calls them admin."""
    named = [part for part in parts if part.facts and part.stem]
    if options.worker is None and len(named) > 1:
        every = combined([part.answers for part in named])
        if len(workers := every.worker.distinct()) == 1 and every.item.has_repeats():
            raise Unclear(
                f"The files share items, and all name the one worker {listed(workers)}. Each may "
                "be another person's.",
                [{"worker": EACH_FILE}, {"worker": next(iter(named[0].facts))}],
            )
    return parts


LONG = Format("long", read, reconcile=_refuse_one_worker, is_own=True)
