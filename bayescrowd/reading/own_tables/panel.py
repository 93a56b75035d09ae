"""Which columns of a wide table hold labels, and which names its rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median

from bayescrowd.data.classes import Key, folded
from bayescrowd.errors import InputError
from bayescrowd.reading.names import Rank, is_id, is_unnamed, names_one, plain, rank, shape, words
from bayescrowd.reading.options import Choice, Options, Unclear, split_commas, with_commas
from bayescrowd.reading.own_tables import roles, vocabulary
from bayescrowd.reading.own_tables.vocabulary import Tally, tally
from bayescrowd.reading.rules import RARE
from bayescrowd.reading.table import Table
from bayescrowd.text import listed, quoted

Panel = dict[int, str]  # the columns of labels, each with its worker's or item's id
_FEW_CELLS = 4  # Fewer say little about their column.
_CROWD = 20  # Among more workers, some are sure to guess, and none is looked at alone.
_NOT_LABELS = re.compile(
    r"(dis)?agree[sd]?|match(es)?|diff(erence)?|sex|gender|age|site|visit|text|totalscore"
    r"|label|answer|key|target|actual|correct"
    r"|(resolved|reconciled|adjudicated|adjudication|consensus|final)\D*"
)
_CODE = re.compile(r"(?=.*\d.*\d)[A-Za-z\d]{10,}")  # such as a platform's id for a worker


def row_ids(table: Table, role: str, options: Options) -> list[int]:
    """The columns that name the rows, or none if the rows are only numbered."""
    if (given := getattr(options, role)) is not None:
        return table.require_all(role, given)
    free = roles.filled(table, roles.free(table, options))
    named = roles.named(table, role, free)
    if named and rank(table.names[named[0]], role) is Rank.EXACT:
        return named[:1]
    unique = [p for p in free if not table[p].has_repeats() and not table[p].holds_times()]
    others = [p for p in unique if p not in named and _holds_ids(table, p, free)]
    ids = [p for p in others if not table[p].counts_rows()]
    if sure := [p for p in named if p in unique]:

        def worth(position: int) -> tuple[int, ...]:
            """An id beats a text, and a column that only counts the rows unless it is called id."""
            name, is_counter = table.names[position], table[position].counts_rows()
            is_weak = roles.is_text(table, position) or (is_counter and not is_id(name))
            is_plain = position in sure and not is_counter
            return (
                is_weak,
                not (is_id(name) or (is_plain and not sure[1:])),
                is_counter,
                position not in sure,
            )

        return [min(sure + ids, key=worth)]
    if named and role == "item" and options.question_column is None:
        finer = [p for p in ids if is_id(table.names[p]) or rank(table.names[p], role) < Rank.NONE]
        if len(finer) == 1 and roles.is_text(table, named[0]):
            return finer
        if finer or (ids and 2 * len(table[named[0]].values) <= len(table[named[0]])):
            raise Unclear(
                f"Several rows share their {table.listing(named[:1])}, which "
                f"{table.listing(finer or ids)} tells apart. Either could be the item.",
                [{"item": roles.flag(table, [p])} for p in (*(finer or ids), named[0])],
            )
    return named[:1] or roles.best_ids(table, role, ids or others)[:1]


def _holds_ids(table: Table, position: int, free: list[int]) -> bool:
    """Under any name, ids fill their column, and are mostly not among the labels."""
    name, column = table.names[position], table[position]
    if is_unnamed(name) and position == free[0]:
        return True
    if column.is_empty().mean() > 2 * RARE or not roles.spare(table, [position]):
        return False
    if is_id(name) or rank(name, "item") < Rank.NONE or len(column.values) > 1000:
        return not names_one(name, "item")
    rest = [p for p in free if p != position][: roles.MOST_COLUMNS]
    is_alike = table.has_header and any(_form(table.names[p]) == _form(name) for p in rest)
    if is_alike or (position not in (*free[:2], free[-1]) and len(column) < 2 * _FEW_CELLS):
        return False
    own = set(tally(column))
    unshared = own.difference(*(tally(table[p]) for p in rest))
    stands_out = position == free[0] and len(rest) > 1 and len(_series(table, rest)) == len(rest)
    is_measure = any("." in str(value) for value in own) and vocabulary.are_numbers(own)
    is_apart = 2 * len(unshared) >= len(own) > 2 or (unshared == own and len(rest) > 1)
    return not is_measure and (is_apart or (stands_out and table.has_header))


def groups_of(table: Table, taken: roles.Taken, options: Options) -> list[list[int]]:
    """The columns that could hold labels, in groups that each share a vocabulary."""
    return _groups(table, _tallies(table, taken, options), options)


def _tallies(table: Table, taken: roles.Taken, options: Options) -> dict[int, Tally]:
    free = roles.spare(table, roles.filled(table, roles.free(table, options, taken)))
    counts = Counter(table.names[p] for p in free)
    likely = [p for p in free if counts[table.names[p]] > 1 or not _describes(table, p, counts)]
    no_ids = [p for p in likely if rank(table.names[p], "item") is Rank.NONE]
    likely = no_ids if len(no_ids) > 1 else likely or free
    return {p: tally(own) for p, own in vocabulary.coarse({p: table[p] for p in likely}).items()}


def _describes(table: Table, position: int, names: Counter[str]) -> bool:
    """Whether a column tells of the row, as `sex` does, or of another column, as `Q1 [Score]`."""
    name = table.names[position]
    is_score = name.lower().endswith(" [score]") and name[: -len(" [score]")] in names
    return is_score or bool(_NOT_LABELS.fullmatch(plain(name)))


def _groups(table: Table, tallies: dict[int, Tally], options: Options) -> list[list[int]]:
    heard, declared = vocabulary.heard(tallies), set(map(folded, options.classes or ()))
    values: dict[int, set[Key]] = {}
    for position, own in tallies.items():
        if heard[position] >= 0.5 or (heard[position] and own.total() < _FEW_CELLS):
            values[position] = set(own)
    for position in (p for p, own in tallies.items() if declared and declared.issuperset(own)):
        values[position] = declared
    groups = [group for group in vocabulary.linked(values) if len(group) > 1]
    # One of a series, such as rater3, may have classes of its own. But Q3 may ask anything.
    forms = {position: _form(table.names[position]) for position in tallies}
    homes = {forms[position]: group for group in groups[::-1] for position in group}
    is_first = not groups
    for position in sorted(set(tallies).difference(*groups)):
        is_text = tallies[position].total() == len(tallies[position]) > _FEW_CELLS
        is_text = is_text and roles.is_text(table, position)
        if not is_text and forms[position] != "q0" and (is_first or forms[position] in homes):
            homes.setdefault(forms[position], []).append(position)
    found = groups or [group for group in homes.values() if len(group) > 1]
    return sorted(map(sorted, found), key=len, reverse=True)


def _form(name: str) -> str:
    """What the names in one series have in common. Questions share their first words."""
    if _CODE.fullmatch(name):
        return "code"
    stem = name.partition("[")[0] if name.endswith("]") else name
    return " ".join(shape(stem).casefold().split()[:3])


def _series(table: Table, positions: list[int]) -> list[int]:
    """The most columns that are named alike, or none if no two are."""
    by_form = defaultdict(list)
    for position in positions:
        name = table.names[position]
        by_form["worker" if names_one(name, "worker") else _form(name)].append(position)
    return max((own for own in by_form.values() if len(own) > 1), key=len, default=[])


def has_numbered_workers(table: Table, positions: list[int]) -> bool:
    return sum(names_one(table.names[position], "worker") for position in positions) > 1


def find_panel(table: Table, taken: list[int], role: str, options: Options) -> Panel:
    """`role` is what each column is. A column that may or may not belong is a refusal."""
    if (given := getattr(options, role)) is not None:
        return _listed(table, role, given)
    tallies = _tallies(table, taken, options)
    groups = _groups(table, tallies, options) or [list(tallies)] * bool(tallies)
    if not groups:
        raise InputError(
            f"There are no labels in the columns {table.listing()}. In a wide table each {role} "
            f"has a column: list them as --{role} a,b,c, or name another --layout."
        )
    if role == "item" and not table.is_survey:  # Items may well differ in their classes.
        groups = [sorted({p for group in groups for p in group})]
    kept = _likeliest(table, groups, role, tallies)
    sparse = [p for p, own in tallies.items() if p not in kept and 0 < own.total() < _FEW_CELLS]
    sparse = [p for p in sparse if tallies[p].total() < len(table[p]) or len(table[p]) < 3]
    if role == "item" and table.is_survey:  # such as a box for comments
        sparse = []
    if len(kept) > _CROWD or len(table[kept[0]]) < 2 * _FEW_CELLS:
        kept, sparse = sorted(kept + sparse), []
    ids = _ids(table, kept)
    doubts = [(sparse, "has only a few cells, with values that no other has")]
    if not _are_declared(tallies, kept, options):
        doubts += _doubts(table, kept, role, tallies, options)
    if causes := {p: cause for odd, cause in doubts[::-1] for p in odd}:
        sure, every = _ids(table, [p for p in kept if p not in causes]), _ids(table, kept + sparse)
        by_cause = {
            cause: [p for p in sorted(causes) if causes[p] == cause] for cause in causes.values()
        }
        reasons = "; ".join(f"{table.listing(odd)} {cause}" for cause, odd in by_cause.items())
        # Among other files, each may be one worker's, with a column for each question.
        asked = [{"label": ids[kept[0]]}, {"questions": with_commas(ids.values())}]
        raise Unclear(
            f"It is not clear which columns are {role}s: {reasons}.",
            [
                *[_choice(role, sure)] * (len(sure) > 1),
                _choice(role, every),
                *asked * table.among_others,
            ],
        )
    names = Counter(table.names[position] for position in kept)
    if len(names) not in (1, len(kept)):
        raise Unclear(
            f"Several columns have the heading {listed(n for n in names if names[n] > 1)}. "
            f"They may be repeat ratings, or different {role}s.",
            [{role: with_commas(names)}, _choice(role, ids)],
        )
    return ids


def _likeliest(
    table: Table, groups: list[list[int]], role: str, tallies: dict[int, Tally]
) -> list[int]:
    def has_own_headings(group: list[int]) -> bool:
        return len({table.names[position] for position in group}) == len(group)

    if len(groups) == 1 or len(groups[0]) > _CROWD:
        return groups[0]
    if all(tallies[p].total() < _FEW_CELLS for group in groups[1:] for p in group):
        return sorted(position for group in groups for position in group)
    likely = [group for group in groups if has_numbered_workers(table, group)]
    if role == "item":
        likely = list(filter(has_own_headings, groups))
    if len(likely) == 1:
        return likely[0]
    raise Unclear(
        f"The columns {table.listing(groups[0])} have no value in common with "
        f"{table.listing(groups[1])}, so they do not answer one question.",
        [_choice(role, _ids(table, group)) for group in groups[:4]],
    )


def _doubts(
    table: Table, kept: list[int], role: str, tallies: dict[int, Tally], options: Options
) -> Iterator[tuple[list[int], str]]:
    series, names = _series(table, kept), [table.names[position] for position in kept]
    odd = [position for position in kept if position not in series]
    is_plain = len(series) > 2 or has_numbered_workers(table, series)
    if is_plain and len(odd) <= min(len(series), 3):
        yield odd, "is not named like the others"
    if role == "item":
        constant = [p for p in kept[:1] if len(tallies[p]) == 1 and tallies[p].total() >= _CROWD]
        yield [p for p in constant if p in odd], "has one answer, as a question of consent does"
        return
    of_labels = [position for position in kept if rank(table.names[position], "label") < Rank.NONE]
    if 2 * len(of_labels) < len(kept):
        yield of_labels, "is named like a label, and not like a worker"
    halves = [re.fullmatch(r"(.+)[_ .:-](\D+)", name) for name in names]
    if all(halves):  # such as Ann_spam, Ann_toxic, Bob_spam and Bob_toxic
        first, second = ({match[n] for match in halves if match} for n in (1, 2))
        if 1 < len(first) == len(kept) / len(second) < len(kept):
            others = [
                p
                for p, match in zip(kept, halves, strict=True)
                if match and match[2] != min(second)
            ]
            yield others, "may answer other questions than the rest"
    if not 1 < len(kept) <= _CROWD or options.several == "split":
        return
    if vocabulary.gap_code(sum(map(tallies.__getitem__, kept), Tally()), len(kept), False):
        return  # That is asked about next.
    gaps = set(map(folded, options.missing))
    given = {p: table[p].map(lambda text: "" if folded(text) in gaps else text) for p in kept}
    label = vocabulary.coded(list(vocabulary.coarse(given).values()))
    found = dict(zip(kept, vocabulary.agreements(label), strict=True))
    agreeing = [position for position in kept if found[position].is_clear]
    if len(agreeing) > 1 and set(series).isdisjoint(agreeing):
        odd = kept  # The series is such as feature1 and feature2.
    elif not is_plain and not agreeing:
        odd = kept if len(series) < len(kept) else []
    usual = max(0.4, median([found[position].kappa for position in agreeing] or [0]))
    heard = vocabulary.heard({position: tallies[position] for position in kept})

    unsure = [position for position in odd if not found[position].is_clear]
    has_classes = len(max(tallies.values(), key=len)) > 1

    def has_other_values(position: int) -> bool:
        own = tallies[position]
        is_constant = len(own) == 1 and has_classes and own.total() > 2 * _FEW_CELLS
        return is_constant or (1 - heard[position] - RARE) * own.total() > 2

    yield list(filter(has_other_values, unsure)), "gives other values than the rest"
    unsure = [p for p in unsure if usual - found[p].kappa > max(usual / 2, 2 * found[p].error)]
    yield unsure, "does not agree with the rest beyond chance"
    exact = vocabulary.coded(list(given.values()))
    summaries = [p for n, p in enumerate(kept) if vocabulary.sums_up_the_others(exact, n)]
    yield summaries[-1:], "always equals the vote or the median of the others"


def _are_declared(tallies: dict[int, Tally], kept: list[int], options: Options) -> bool:
    """Whether listed classes are what makes some of these columns belong."""
    declared, heard = set(map(folded, options.classes or ())), vocabulary.heard(tallies)
    return any(heard[p] < 0.5 and declared and declared.issuperset(tallies[p]) for p in kept)


def _ids(table: Table, positions: list[int]) -> Panel:
    """Columns under one heading are numbered from 1."""
    same = defaultdict(list)
    for position in roles.filled(table, list(range(len(table.names)))):
        same[table.names[position]].append(position)
    ids = {p: f"{name} {n}" for name, own in same.items() if own[1:] for n, p in enumerate(own, 1)}
    return {position: ids.get(position, table.names[position]) for position in sorted(positions)}


def _choice(role: str, panel: Panel) -> Choice:
    return {role: with_commas(panel.values())}


def _listed(table: Table, role: str, given: str) -> Panel:
    """A heading that several columns share stands for them all: alone as many, in a list as one."""
    filled = roles.filled(table, list(range(len(table.names))))
    ids, names = _ids(table, filled), [given] if given in table.names else split_commas(given)
    numbered, headed = {own: p for p, own in ids.items()}, defaultdict(list)
    for position in filled:
        headed[table.names[position]].append(position)
    panel: Panel = {}
    for name in names:
        if name in numbered:
            panel[numbered[name]] = name
            continue
        heading = table.names[at] if (at := table.find(name)) is not None else ""
        if not heading:
            raise InputError(
                f"There is no column {quoted(name)} for the {role}. The columns are "
                f"{table.listing()}. Name the right one with --{role}."
            )
        panel |= {p: ids[p] if len(names) == 1 else heading for p in headed[heading]}
    if not panel:
        raise InputError(f"There are no labels under {listed(names)}. Name others with --{role}.")
    return panel


def is_question(name: str) -> bool:
    is_asked = re.fullmatch(
        r".*([?？؟。]|\[.+\]$).*|Q\d+([_.]\d+)*|.*[぀-鿿]{6}.*", name, re.I | re.S
    )
    return bool(is_asked) or len(words(name)) > 4
