"""Signs that the columns of a wide table are not simply one worker each."""

import re
from collections import Counter

import numpy as np

from bayescrowd.data.names import plain, shape, words
from bayescrowd.data.table import Table
from bayescrowd.text import listed

_ABOUT_THE_ROW = re.compile(
    r"(dis)?agree[sd]?|match(es)?|diff(erence)?|sex|gender|age|site|visit"
    r"|(resolved|adjudicated|adjudication|consensus|final)(label|answer|rating|class)?"
)
_ABOUT_A_LABEL = re.compile(r"conf(idence)?|comments?|notes?|reason|time(stamp)?|date|duration")
_QUESTION = re.compile(r".*\?( \[.*\])?|Q\d+(_\d+)?", re.DOTALL)
_FEWEST_EQUAL_TOTALS, _FEWEST_SIMILAR_TOTALS = 6, 15


def describes(name: str) -> bool:
    """Whether a column tells of the row (`sex`, `agree`) or of another column (`Ann_notes`)."""
    parts = words(name)
    is_aside = len(parts) > 1 and _ABOUT_A_LABEL.fullmatch(parts[-1])
    return bool(is_aside or _ABOUT_THE_ROW.fullmatch(plain(name)))


def are_questions(table: Table, positions: list[int]) -> bool:
    """Whether the columns are a survey's, whose rows are the people."""
    return 2 * sum(bool(_QUESTION.fullmatch(table.names[p])) for p in positions) > len(positions)


def hold_vote_counts(table: Table, positions: list[int]) -> bool:
    """Workers' labels rise and fall together. Counts of votes have a nearly fixed sum."""
    total, separate_variance, largest = np.zeros(len(table[positions[0]]), np.int64), 0.0, 0
    if len(total) < _FEWEST_EQUAL_TOTALS:
        return False
    for position in positions:
        texts = table[position].values.to_pylist()
        if not all(text.isascii() and text.isdigit() and len(text) < 9 for text in texts):
            return False
        counts = np.array(texts, np.int64)[table[position].codes]
        total += counts
        separate_variance += counts.var()
        largest = max(largest, counts.max())
    is_similar = (
        len(total) >= _FEWEST_SIMILAR_TOTALS and largest > 1 and total.var() < separate_variance / 2
    )
    return bool(separate_variance > 0 and (is_similar or total.var() == 0))


def warn_of_odd_workers(table: Table, positions: list[int]) -> None:
    """Names that suggest several questions, or other columns among numbered workers."""
    names = [table.names[position] for position in positions]
    remedy = "If that is wrong, list the workers' columns as --worker a,b,c."
    if parts := _crossed(names):
        table.ledger.warn(
            f"The columns combine {listed(parts[0], 3)} with {listed(parts[1], 3)}, as if they "
            f"held several questions, but each is read as a worker on one question. {remedy}"
        )
        return
    shapes = Counter(map(shape, names))
    odd = [name for name in names if shapes[shape(name)] == 1]
    if odd and len(names) - len(odd) >= len(odd) and max(shapes.values()) > 1:
        table.ledger.warn(f"Read {listed(odd, 5)} as workers beside the numbered ones. {remedy}")


def warn_of_minus_one(table: Table, values: list[str]) -> None:
    """In a bare array, -1 beside 0 is how several libraries mark a gap."""
    if not table.has_header and {"-1", "0"} <= set(values):
        table.ledger.warn(
            "Kept -1 as a class. If it means no answer, use --missing=-1; if not, --classes "
            "silences this."
        )


def _crossed(names: list[str]) -> tuple[list[str], list[str]] | None:
    """The two halves of names such as Ann_spam, if every combination of them occurs."""
    matches = [re.fullmatch(r"(.+)[_ .:-](\D+)", name) for name in names]
    pairs = {(match[1], match[2]) for match in matches if match}
    first, second = (sorted({pair[half] for pair in pairs}) for half in (0, 1))
    is_grid = min(len(first), len(second)) > 1 and len(first) * len(second) == len(pairs)
    return (first, second) if is_grid and len(pairs) == len(names) else None
