"""Cut CSV text into blocks of whole rows, with every quote closed.

PyArrow would let an unclosed quote take in the rows after it, and does not see a quote that follows
a space.
"""

import re
from collections.abc import Iterator
from typing import IO

import pyarrow.compute as pc

from bayescrowd.errors import InputError
from bayescrowd.reading.limits import MAX_LINE_CHARACTERS
from bayescrowd.text import quoted

_QUOTED = r'"(?:[^"]++|"")*+"'
_QUOTED_ON_ONE_LINE = r'"(?:[^"\r\n]++|"")*+"'
_LINE_END = r"(?:\r\n?|\n)"


def blocks(text: IO[str], separator: str, size: int, skip: int = 0) -> Iterator[tuple[int, str]]:
    """The first line's number and the text of each block, after `skip` lines."""
    for _ in range(skip):
        text.readline()
    line, rest = skip + 1, ""
    while block := rest + (more := read_lines(text, max(size, len(rest)))):
        block, rest = _closed_rows(block, separator, line, may_continue=bool(more))
        if block:
            yield line, block
            line += count_lines(block)
        if len(rest) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"Line {line:,} opens a quote that is not closed within {MAX_LINE_CHARACTERS:,} "
                "characters, which is the limit. Close or remove the quote, or shorten that cell."
            )


def row_texts(block: str, separator: str) -> list[str]:
    """The text of each row or blank line."""
    return re.findall(_row_pattern(separator) + _LINE_END, block)


def read_lines(text: IO[str], size: int) -> str:
    """About `size` characters, with a line end after them."""
    start, end = text.read(size), text.readline(MAX_LINE_CHARACTERS + 2)
    begun = len(start) - max(start.rfind("\n"), start.rfind("\r")) - 1
    if begun + len(end.rstrip("\r\n")) > MAX_LINE_CHARACTERS:
        raise InputError(
            f"It has a line of more than {MAX_LINE_CHARACTERS:,} characters, which is the limit. "
            "Check that this is the right file."
        )
    lines = start + end
    return lines + "\n" if lines and lines[-1] not in "\r\n" else lines


def count_lines(block: str) -> int:
    lone_returns = block.count("\r") - block.count("\r\n") if "\r" in block else 0
    return block.count("\n") + lone_returns


def without_leading_spaces(block: str, separator: str) -> str:
    """The block without spaces at the start of its cells."""
    if separator != " " and ' "' not in block:
        return block
    return re.sub(rf"(?<![^{re.escape(separator)}\r\n])(?: *+({_QUOTED})| ++)", r"\1", block)


def _closed_rows(block: str, separator: str, line: int, may_continue: bool) -> tuple[str, str]:
    """The block's rows, and any last row whose quote may yet be closed in the next block."""
    if _is_standard(block, separator):
        return block, ""
    row = _row_pattern(separator)
    unfinished = re.compile(rf'(?:{row}{re.escape(separator)})? *"(?:[^"]++|"")*+\Z')
    pieces = []
    for found in re.finditer(rf"((?:{row}{_LINE_END})*+)([^\r\n]*)", block):
        closed, broken = found.groups()
        pieces.append(closed)
        if not broken or (may_continue and unfinished.match(block, found.start(2))):
            break
        if separator != "\t":
            raise InputError(
                f"Line {line + count_lines(closed):,} opens a quote that is never closed: "
                f"{quoted(broken.strip())}. Close or remove the quote. If the file was cut short, "
                "get it again."
            )
        # TSV is often written with no quoting at all, so this line's quotes are part of its text.
        pieces.append('"' + broken.replace('"', '""').replace("\t", '"\t"') + '"')
    return without_leading_spaces("".join(pieces), separator), block[found.start(2) :]


def _is_standard(block: str, separator: str) -> bool:
    """A quick test that quotes only enclose whole cells, and separating spaces come singly."""
    if separator == " " and pc.match_substring_regex(block, r"(^|\s) ").as_py():
        return False
    ends = rf"\x{ord(separator):02x}\r\n"
    standard = rf'^(?:(?:"(?:[^"]|"")*"|[^"{ends}]*)[{ends}])*$'
    return '"' not in block or pc.match_substring_regex(block, standard).as_py()


def _row_pattern(separator: str) -> str:
    """Cells whose quotes are closed. Text may follow a quoted part that keeps to one line."""
    mark = re.escape(separator)
    plain = rf'[^"{mark}\r\n]*+'
    in_quotes = rf'(?:{_QUOTED}|{_QUOTED_ON_ONE_LINE}{plain}(?:"{plain}"{plain})*+)'
    cell = rf' *+(?>(?:{in_quotes}|(?!")[^{mark}\r\n]*+)(?![^{mark}\r\n]))'
    return rf"{cell}(?:{mark}{cell})*+"
