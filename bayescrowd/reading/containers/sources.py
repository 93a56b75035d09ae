"""Go through the files, frames and sheets that the user gave, and read each one."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.containers.files import Part, errors_naming, is_file, open_parts
from bayescrowd.reading.containers.frames import is_frame
from bayescrowd.reading.containers.packing import Unpacker
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table
from bayescrowd.text import counted, listed, quoted

Found = TypeVar("Found")


def read_each(
    source: Any,
    read: Callable[[Table], Found],
    options: Options,
    ledger: Ledger,
    has_idle_members: Callable[[Found], bool] = lambda _: False,
    members: str = "",
) -> list[Found]:
    """What `read` makes of each table in `source`.

    A blank file is an error, unless another is from a tool that writes one for each idle member.
    If the paths of some files in a folder or archive match `members`, only those are read.
    """
    sources = [f for one in each_source(source, ledger) for f in _files_in(one, members, ledger)]
    found: list[Found] = []
    blank: list[tuple[str, InputError]] = []
    for number, one in enumerate(sources, 1):
        with ExitStack() as cleanup:
            parts = open_parts(one, options, ledger, cleanup)
            for part in [p for p in parts if members and re.search(members, p.path)] or parts:
                among_others = len(sources) > 1 or part.in_archive
                try:
                    with errors_naming(part.name):
                        found += _read_part(part, number, read, among_others, options, ledger)
                except InputError as error:
                    if not part.is_blank:
                        raise
                    blank.append((part.stem, error))
    if blank:
        if not any(map(has_idle_members, found)):
            raise blank[0][1]
        ledger.note(f"Members whose files are empty: {listed(stem for stem, _ in blank)}.")
    return found


def each_source(source: Any, ledger: Ledger) -> list[Any]:
    return _distinct(source, ledger) if _is_several(source) else [source]


def _files_in(source: Any, members: str, ledger: Ledger) -> list[Any]:
    """A folder is read as an archive of it would be."""
    is_path = isinstance(source, str | os.PathLike)
    if not is_path or not os.path.isdir(folder := os.path.expanduser(source)):  # noqa: PTH111, PTH112 (These never raise.)
        return [source]
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    files = [path for path in files if members and re.search(members, path.as_posix())] or files
    unpacker = Unpacker(0, ExitStack())
    files = [
        f for f in files if unpacker.is_data(f.relative_to(folder).as_posix(), f.stat().st_size)
    ]
    if not files:
        raise InputError(f"There are no labels: the folder {quoted(source)} holds no data files.")
    names = listed(path.relative_to(folder).as_posix() for path in files)
    ledger.note(f"Read {counted(len(files), 'file')} in {quoted(source)}: {names}.")
    return files


def _is_several(source: Any) -> bool:
    if not isinstance(source, list | tuple):
        return False
    return bool(source) and all(is_file(one) or is_frame(one) for one in source)


def _distinct(sources: list[Any], ledger: Ledger) -> list[Any]:
    kept: dict[object, Any] = {}
    for position, source in enumerate(sources):
        is_path = isinstance(source, str | os.PathLike) and "\0" not in str(source)
        key = os.path.realpath(source) if is_path else position
        if key in kept:
            ledger.warn(f"{quoted(source)} was given twice and is read once.")
        kept.setdefault(key, source)
    return list(kept.values())


def _read_part(
    part: Part,
    number: int,
    read: Callable[[Table], Found],
    among_others: bool,
    options: Options,
    ledger: Ledger,
) -> list[Found]:
    def attempt(sheet: str) -> tuple[Found, Ledger]:
        table = part.tables[sheet]()
        by_sheet = len(options.sheets) > 1 and len(part.tables) > 1
        table.stem = sheet if by_sheet else part.stem
        table.path, table.name = part.path, table.stem or str(number)
        table.among_others = among_others or by_sheet
        return read(table), table.ledger

    if len(part.tables) == 1 or options.sheets:
        results = [attempt(sheet) for sheet in part.tables]
    else:
        results = [_only_readable_sheet(list(part.tables), attempt, ledger)]
    for _, own in results:
        ledger.absorb(own)
    return [found for found, _ in results]


def _only_readable_sheet(
    sheets: list[str], attempt: Callable[[str], tuple[Found, Ledger]], ledger: Ledger
) -> tuple[Found, Ledger]:
    readable = {}
    errors: dict[str, str] = {}  # Sheets of one shape fail alike, and once is enough.
    for sheet in sheets:
        try:
            readable[sheet] = attempt(sheet)
        except InputError as error:
            errors.setdefault(str(error), f"Sheet {quoted(sheet)}: {error}")
    if len(readable) > 1:
        raise InputError(
            f"The sheets {listed(readable, 20)} could each be read. Choose with --sheet NAME; "
            "repeat it to read several together."
        )
    if not readable:
        raise InputError(
            f"None of the sheets {listed(sheets, 20)} could be read. If each sheet is one "
            "worker's, name them all with --sheet NAME --sheet NAME. "
            + " ".join(list(errors.values())[:3])
        )
    ((sheet, result),) = readable.items()
    others = listed(other for other in sheets if other != sheet)
    ledger.note(f"Read the sheet {quoted(sheet)} and not {others}. Choose others with --sheet.")
    return result
