"""Find the header among the first rows of a sheet or text file, below any title."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import SPACES, text_array
from bayescrowd.reading.limits import check_cells, check_width
from bayescrowd.reading.names import ROLES, means, plain, shape, with_role
from bayescrowd.reading.options import Options, Unclear
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, listed, quoted

Row = list[str]

SAMPLE_ROWS = 200
REPEATED_HEADER = "repeated header"
_MOST_TITLE_ROWS = 40
_UNDERLINE = re.compile(r"[-:=_–—]+|\([^\d]*\)|\[[^\d\"']+\]")


@dataclass(frozen=True)
class Header:
    names: Row
    row: int
    first_data_row: int
    present: bool


def find_header(sample: Sequence[Row], options: Options, ledger: Ledger) -> Header:
    rows = [trimmed(row) for row in sample]
    if not any(rows):
        raise InputError("There are no labels: it is empty. Export or save it again.")
    check_width(max(map(len, rows)))
    start = _header_row(rows, options)
    labels_start = _first_row_of_labels(rows, start)
    start = start if labels_start is None else labels_start
    if above := [row for row in rows[:start] if row]:
        first = next(cell for cell in above[0] if cell)
        ledger.note(f"Skipped {counted(len(above), 'line')} above the table, from {quoted(first)}.")
    names, body = rows[start], [row for row in rows[start + 1 :] if row]
    if len(set(names)) > 1:  # Rows like it are the header again, as where files were joined.
        body = [row for row in body if row != names]
    if labels_start is not None or (not known_names(names, options) and _is_data(names, body)):
        width = max(map(len, rows[start:]))
        if any("" in row for row in rows[start:]):  # the last workers may start further down
            width = max(map(len, sample[start:]))
        ledger.note("There is no header, so the columns are numbered from 1.")
        if (
            not options.named_columns
            and options.layout != "long"
            and _may_name_workers(names, body)
        ):
            raise Unclear(
                f"The first row, {listed(names)}, may name the columns. If so, give them names "
                "that are not labels. But it may hold labels.",
                [{"worker": ",".join(str(number + 1) for number in range(width))}],
            )
        return Header([str(number + 1) for number in range(width)], start, start, present=False)
    names = names + [""] * (len(sample[start]) - len(names))
    if _is_underline(rows[start + 1 :]):
        ledger.leave_out("line of dashes or units under the header")
        return Header(names, start, start + 2, present=True)
    return Header(names, start, start + 1, present=True)


def known_names(row: Row, options: Options) -> int:
    """How many of item, worker and label the row names."""
    names = row[:200]
    plain_names = set(map(plain, names))
    given = (options.item, options.worker, options.label)
    return sum(
        bool(with_role(names, role))
        or (name is not None and not name.isdigit() and plain(name) in plain_names)
        for role, name in zip(ROLES, given, strict=True)
    )


def trimmed(row: Row) -> Row:
    """The row without outer spaces in its cells, or empty cells at its end."""
    cells = [cell.strip(SPACES) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_header_again(row: Row, header: Header) -> bool:
    """Whether a row repeats the header, as it does where files were joined end to end."""
    return (
        header.present
        and row[0].strip(SPACES) == header.names[0]
        and trimmed(row) == trimmed(header.names)
        and not all(name.isdigit() for name in header.names if name)
    )


def table_from_rows(rows: list[Row], options: Options, ledger: Ledger) -> Table:
    header = find_header(rows[:SAMPLE_ROWS], options, ledger)
    filled = [row for row in rows[header.first_data_row :] if row]
    body = [row for row in filled if not is_header_again(row, header)]
    ledger.leave_out(REPEATED_HEADER, len(filled) - len(body))
    more = range(len(header.names), max(map(len, body), default=0))
    names = header.names + ["" if header.present else str(position + 1) for position in more]

    def batches(positions: list[int]) -> Iterator[list[pa.Array]]:
        check_cells(len(body) * len(positions))
        yield [text_array([row[p] if p < len(row) else "" for row in body]) for p in positions]

    return Table(names, batches, ledger, has_header=header.present)


def _header_row(rows: list[Row], options: Options) -> int:
    top = rows[:_MOST_TITLE_ROWS]
    filled = [sum(map(bool, row)) for row in top]
    scores = [known_names(row, options) for row in top]
    best = scores.index(max(scores))
    fullest_yet = filled[best] > max(filled[:best], default=1)
    if scores[best] == 3 or (scores[best] == 2 and fullest_yet):
        return best
    # With no names to go by, a title is a short row that leaves columns of the table unnamed.
    width = max(filled)
    for number, row in enumerate(top):
        if filled[number] < min(2, width) and not len(row) == width == 2:
            continue
        is_short = filled[number] <= max(2, width // 2) or row[0].startswith("#")
        if not is_short or not _leaves_unnamed(row, rows[number + 1 :]):
            below = rows[number + 1 :]
            follows_names = number > 0 and filled[number - 1] == len(row) - 1 > 1
            if follows_names and _is_data(row, below):
                return number - 1  # a header one cell short
            return number + 1 if _is_above_names(row, below) else number
    return next(number for number, row in enumerate(rows) if row)


def _first_row_of_labels(rows: list[Row], last: int) -> int | None:
    """Where a matrix with no header begins, if that is no later than the row `last`.

    Its rows have gaps, and so would pass for titles, or for a header with no name for the ids.
    """
    filled = [number for number, row in enumerate(rows) if row]
    for at, number in enumerate(filled[: filled.index(last) + 1]):
        if (below := [rows[n] for n in filled[at + 1 :]]) and _holds_labels(rows[number], below):
            return number
    return None


def _holds_labels(row: Row, below: list[Row]) -> bool:
    """Whether `row` is surely one of a matrix's rows. One that could name every column is not."""
    width = max(map(len, below))
    has_gaps = "" in row or len(row) < width
    others = below if has_gaps else [cells for cells in below if cells != row]  # a header again
    starts = [cells[0] for cells in others if cells[0]]
    labels = Counter(cell for cells in others for cell in cells[1:] if cell)
    own = [cell for cell in row[1:] if cell]
    could_name = len(set(own)) == len(own) == width - 1
    has_ids = len(set(starts)) == len(others) or 2 * sum(s in labels for s in starts) < len(starts)
    if has_ids and (could_name or len(starts) > 3):
        is_id = _has_digit(row[0]) and shape(row[0]) in map(shape, starts)
        return is_id and not could_name and _mostly_among(own, labels)
    labels.update(starts)
    if row[0] and (could_name or row[0] not in (*labels, *own)):
        return False
    if _mostly_among([cell for cell in row if cell], labels):
        return True
    # A class that no other row has is still no title, if labels follow it.
    recurring = {label for label, count in labels.items() if count > 1}
    following = [cell for cell in below[0] if cell]
    is_one_word = len(set(own).difference(labels)) == 1 and " " not in "".join(own)
    return has_gaps and is_one_word and not could_name and _mostly_among(following, recurring)


def _mostly_among(cells: Row, values: Collection[str]) -> bool:
    return 3 * sum(cell in values for cell in cells) >= 2 * len(cells) > 0


def _may_name_workers(row: Row, body: list[Row]) -> bool:
    """Whether a first row of labels, such as `1,2,3`, has a different one in every column."""
    labels = {cells[-1] for cells in body}
    return len(set(row) - {""}) == max(map(len, body)) > 2 and labels.issuperset(row)


def _counts_up(row: Row) -> bool:
    return any(row == [str(n + start) for n in range(len(row))] for start in (0, 1))


def _leaves_unnamed(row: Row, below: list[Row]) -> bool:
    used = sorted({position for cells in below for position, cell in enumerate(cells) if cell})
    unnamed = [position for position in used[1:] if position >= len(row) or not row[position]]
    if len(unnamed) == 1 and means(row[0], "item"):
        return False  # an id and an unnamed column of remarks, or R's header without its row names
    return bool(unnamed)


def _is_above_names(row: Row, below: list[Row]) -> bool:
    """Whether `row` names groups of columns, with the columns' own names in the next row."""
    if not below or not below[0] or means(row[0], "item"):
        return False
    under, rest = below[0], below[1:]
    unlike_data = not any(cell in cells for cells in rest[:20] for cell in under[:50] if cell)
    return (
        len(under) > 2 and all(under) and plain(under[0]) in ("item", "task", "id") and unlike_data
    )


def _is_underline(body: list[Row]) -> bool:
    cells = [(position, cell) for position, cell in enumerate(body[0] if body else []) if cell]
    if len(cells) < 2 or not all(_UNDERLINE.fullmatch(cell) for _, cell in cells):
        return False
    position = cells[0][0]
    below = [row[position] for row in body[1:] if len(row) > position]
    return bool(below) and not any(map(_UNDERLINE.fullmatch, below))


def _is_data(first: Row, body: list[Row]) -> bool:
    """Whether the first row looks like the rows below it, and so is not a header."""
    if not any(body) or not first[0]:
        return False
    if len(first) > 3 and _counts_up(first):
        return False
    cells = [cell for cell in first[:50] if cell]
    columns = [
        [row[position] for row in body if position < len(row) and row[position]]
        for position, cell in enumerate(first[:50])
        if cell
    ]
    recurs = [cell in below for cell, below in zip(cells, columns, strict=True)]
    all_repeat = all(len(set(below)) < len(below) for below in columns)
    is_rare = sum(recurs) * 2 < len(cells) if len(cells) > 3 else not any(recurs)
    if all_repeat and is_rare and len(set(cells)) == len(cells):
        return False  # workers with numbers for names, above their labels
    if _has_digit(cells[0]):
        if shape(cells[0]) in map(shape, columns[0]):
            return True
    elif not recurs[0] and columns[0] and all(map(_has_digit, columns[0])):
        return False
    # A second header row may repeat a few headings.
    again = sum(found and not _has_digit(cell) for cell, found in zip(cells, recurs, strict=True))
    return again > 0 and (len(cells) < 6 or 2 * sum(recurs) >= len(cells))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
