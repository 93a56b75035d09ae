"""Go through the files, frames and sheets that the user gave, and read each one."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

from bayescrowd.data.containers.files import Part, errors_naming, is_file, open_parts
from bayescrowd.data.containers.frames import is_frame
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.options import Options
from bayescrowd.data.table import Table
from bayescrowd.errors import InputError
from bayescrowd.text import listed, quoted

Found = TypeVar("Found")


def read_each(
    source: Any,
    read: Callable[[Table], Found],
    options: Options,
    ledger: Ledger,
    has_idle_members: Callable[[Found], bool] = lambda _: False,
) -> list[Found]:
    """What `read` makes of each table in `source`.

    A blank file is an error, unless another is from a tool that writes one for each idle member.
    """
    sources = each_source(source, ledger)
    found: list[Found] = []
    blank: list[tuple[str, InputError]] = []
    for one in sources:
        with ExitStack() as cleanup:
            parts = open_parts(one, options, ledger, cleanup)
            for part in parts:
                among_others = len(sources) > 1 or part.in_archive
                try:
                    with errors_naming(part.name):
                        found += _read_part(part, read, among_others, options, ledger)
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
    sources = _distinct(source, ledger) if _is_several(source) else [source]
    return [_records_of(one) for one in sources]


def _records_of(source: Any) -> Any:
    """The folder that Argilla's to_disk writes stands for its records."""
    if not isinstance(source, str | os.PathLike):
        return source
    folder = Path(os.path.expanduser(os.fsdecode(source)))  # noqa: PTH111 (it never raises)
    is_argillas = os.path.isdir(folder / ".argilla")  # noqa: PTH112 (nor does this)
    return folder / "records.json" if is_argillas else source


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
    part: Part, read: Callable[[Table], Found], among_others: bool, options: Options, ledger: Ledger
) -> list[Found]:
    def attempt(sheet: str) -> tuple[Found, Ledger]:
        table = part.tables[sheet]()
        by_sheet = len(options.sheets) > 1 and len(part.tables) > 1
        table.stem = sheet if by_sheet else part.stem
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
