"""Exports in which each file is one person's, whatever its rows call them."""

from collections.abc import Sequence

from bayescrowd.data.answers import Answers
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.text import listed


def named_after_files(parts: Sequence[Answers], cause: str, ledger: Ledger) -> list[Answers]:
    """The answers with each file as a worker. `cause` is empty if the user asked for that."""
    stems = [part.export.stem for part in parts]
    if not all(stems) or len(set(stems)) < len(stems):
        raise InputError(
            f"{cause} Each file is one worker, but their names do not tell workers apart: "
            f"{listed(stems)}. Give one file for each worker, named after them.".lstrip()
        )
    if cause:
        ledger.warn(
            f"{cause} So each file is read as one worker: {listed(stems)}. If one person has "
            "several files, give only the newest, or join them."
        )
    return [part.by_worker(stem) for part, stem in zip(parts, stems, strict=True)]
