"""Columns that have values in common with the workers' columns, and yet may not be workers."""

from collections import Counter
from statistics import median

from bayescrowd.data.classes import folded
from bayescrowd.data.layouts.wide_columns import has_numbered_workers
from bayescrowd.data.layouts.wide_values import (
    Tally,
    agreements,
    are_numbers,
    linked,
    name_form,
    share_among,
    tally,
)
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError

_ENOUGH_CELLS = 6
_SMALL_PANEL = 20  # In a larger crowd, some workers are sure to guess.
_LONGEST_SCALE = 21
_BAD_LUCK = 0.01


def with_one_set(table: Table, kept: list[int], role: str, options: Options) -> list[int]:
    """The columns, less any that share other values among themselves, such as languages."""
    tallies = {position: tally(table[position]) for position in kept}
    least = max(_ENOUGH_CELLS, len(table[kept[0]]) // 2)
    groups = [g for g in linked(tallies) if sum(tallies[p].total() > 2 for p in g) > 1]
    is_shown = any(sum(tallies[p].total() >= least for p in group) > 1 for group in groups)
    if len(groups) < 2 or not is_shown or _are_declared(tallies, options):
        return kept
    chosen = [g for g in groups if has_numbered_workers([table.names[p] for p in g])]
    if len(groups[0]) > (_SMALL_PANEL if role == "worker" else 2 * len(groups[1])):
        chosen = groups[:1]
    if len(chosen) != 1:
        raise InputError(
            f"The columns {table.listing(groups[0])} have no value in common with "
            f"{table.listing(groups[1])}, so they do not answer one question. List the {role}s' "
            f"columns as --{role} a,b,c."
        )
    dropped = {position for group in groups if group is not chosen[0] for position in group}
    return [position for position in kept if position not in dropped]


def check_workers(table: Table, kept: list[int], options: Options) -> None:
    """Refuse a column that does not agree with the others, and differs in its values or its name.

    One that only fails to agree may be a worker who guesses, and is read with a warning.
    """
    series = _longest_series(table, kept)
    if len(kept) in (1, len(series)) or options.several == "split":
        return
    tallies = {position: tally(table[position]) for position in kept}
    if _are_declared(tallies, options):
        return
    agreement = dict(zip(kept, agreements([table[p] for p in kept]), strict=True))
    agreeing = [position for position in kept if agreement[position].is_clear]
    if len(agreeing) > 1 and set(series).isdisjoint(agreeing):
        series = []  # such as feature1 and feature2
    trusted = agreeing if len(agreeing) > 1 else series or kept
    usual = median(agreement[position].kappa for position in trusted)
    pooled: Tally = Counter()
    for position in trusted:
        pooled.update(tallies[position])
    # Workers skip items, whereas a column about the items is mostly full.
    least = max(_ENOUGH_CELLS, 2 * len(table[kept[0]]) / 3)
    is_panel = len(kept) <= _SMALL_PANEL
    unlike, guessing = [], []
    for position in sorted(set(kept).difference(agreeing, series)):
        own = tallies[position]
        if own.total() < least:
            continue
        others = pooled - own if position in trusted else pooled
        is_chance = agreement[position].is_chance_beside(usual)
        is_narrow = is_panel and not options.ordered and _lacks_classes(own, others)
        is_odd_name = 2 * len(series) >= len(kept)
        if _has_own_values(own, others) or is_narrow or (is_chance and is_odd_name):
            unlike.append(position)
        elif is_chance and is_panel:
            guessing.append(position)
    if len(unlike) == len(kept):
        raise InputError(
            f"The columns {table.listing(kept)} neither resemble nor agree with each other, so "
            "they do not look like workers. Each label needs its worker's id: export the labels "
            "with it, and leave out --layout. If they are workers, list them as --worker a,b,c."
        )
    if unlike:
        raise InputError(
            f"It is not clear which of the columns {table.listing(kept)} are workers, since the "
            f"others neither resemble {table.listing(unlike)} nor agree with it. List the workers' "
            "columns as --worker a,b,c."
        )
    if guessing:
        table.ledger.warn(
            f"Read {table.listing(guessing)} as workers, though they agree with the others only "
            "by chance. If that is wrong, list the workers' columns as --worker a,b,c."
        )


def are_measurements(table: Table, kept: list[int], options: Options) -> bool:
    """Whether the columns hold too many numbers to be classes, and do not agree on them."""
    values = {value for position in kept for value in tally(table[position])}
    if len(values) <= _LONGEST_SCALE or not are_numbers(values) or options.ordered:
        return False
    return not options.classes and not any(a.is_clear for a in agreements([table[p] for p in kept]))


def _longest_series(table: Table, positions: list[int]) -> list[int]:
    """The most columns that are named alike, or none if no two are."""
    forms = {position: name_form(table.names[position]) for position in positions}
    usual, n_alike = Counter(forms.values()).most_common(1)[0]
    return [position for position in positions if forms[position] == usual and n_alike > 1]


def _lacks_classes(own: Tally, others: Tally) -> bool:
    """Whether the column never gives values that are too common for that to be chance."""
    covered = share_among(others, set(own))
    has_shown_all = own.total() >= 3 * len(own)  # its values recur
    return has_shown_all and covered < 0.8 and covered ** own.total() < _BAD_LUCK


def _has_own_values(own: Tally, others: Tally) -> bool:
    """Whether the column gives more unheard-of values than a rare class or a slip would explain."""
    unheard = 1 - share_among(own, set(others))
    rare = sum(count == 1 for count in others.values()) / max(others.total(), 1)
    return unheard > 0.1 + 3 * rare and unheard * own.total() > 2.5


def _are_declared(tallies: dict[int, Tally], options: Options) -> bool:
    declared = set(map(folded, options.classes or ()))
    return bool(declared) and all(declared.issuperset(own) for own in tallies.values())
