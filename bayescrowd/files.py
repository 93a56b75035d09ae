"""Our own files: a failed write leaves what was there, and a failed read is explained."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayescrowd.errors import InputError

FilePath = str | os.PathLike[str]


def check_writable(folder: FilePath) -> Path:
    """Refuse a folder that cannot be written, and give its nearest existing ancestor."""
    path = Path(folder).absolute()
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise InputError(f"Cannot write into {folder}: {nearest} is a file. Name a folder instead.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write into {folder}: permission denied. Name another folder.")
    return nearest


@contextmanager
def staged(folder: FilePath) -> Iterator[Path]:
    """Yield a scratch folder. If all goes well, its files then move into `folder` together.

    Other files in `folder` stay.
    """
    scratch = None
    try:
        scratch = Path(tempfile.mkdtemp(prefix=".bayescrowd-", dir=check_writable(folder)))
        yield scratch
        moves = {file: Path(folder, file.name) for file in scratch.iterdir()}
        for target in moves.values():
            if target.is_dir():
                raise InputError(f"Cannot write {target}: it is a folder. Move or rename it.")
        with _uninterrupted():
            Path(folder).mkdir(parents=True, exist_ok=True)
            for file, target in moves.items():
                file.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write into {folder}: {error.strerror or error}. "
            "Free some space, or name another folder."
        ) from error
    finally:
        if scratch is not None:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def explaining_damage(file: Path, kind: str, remedy: str) -> Iterator[None]:
    """For reading one of our own files: damaged zip or HDF5 can raise almost anything."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{file} is damaged, or is not a {kind} ({error}). {remedy}") from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and a polite kill until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    before = {
        number: signal.signal(number, lambda number, frame: held.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
