"""Our own files: a failed write leaves what was there, and a failed read is explained."""

import errno
import json
import os
import shutil
import stat
import sys
import zlib
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bayescrowd.errors import InputError
from bayescrowd.text import quoted

FilePath = str | os.PathLike[str]
Moves = list[tuple[Path, Path]]

# A scratch folder holds its writer's `lock`, the `new` files and, while they move, a `journal`.
_SCRATCH = ".bayescrowd-scratch-"


def as_path(value: object, what: str = "The path") -> Path:
    """Refuse what cannot be the name of a file on this system."""
    if not isinstance(value, str | os.PathLike) or not isinstance(os.fspath(value), str):
        got = "None" if value is None else f"a {type(value).__name__}"
        raise InputError(f"{what} must be text or a Path, but is {got}.")
    path = Path(value)
    nearest = _nearest(path)
    # The system stops at the first missing folder, so each name is also tried by itself.
    for probe in (path, *(nearest / part for part in path.absolute().relative_to(nearest).parts)):
        try:
            probe.lstat()
        except ValueError as error:
            raise InputError(f"{quoted(path)} cannot name a file ({error}). Change it.") from None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                raise InputError(f"The name {quoted(path)} is too long. Shorten it.") from None
    return path


def check_writable(folder: FilePath) -> Path:
    """Refuse a folder that cannot be written, and give its nearest existing ancestor."""
    nearest = _nearest(as_path(folder))
    if not nearest.is_dir():
        raise InputError(f"Cannot write into {folder}: {nearest} is a file. Name a folder instead.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write into {folder}: permission denied. Name another folder.")
    return nearest


def make_private(folder: Path) -> Path:
    """Make a folder for a cache. Raises `PermissionError` if others could change what it holds."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = folder.resolve()
    for place in (folder, *folder.parents) if sys.platform != "win32" else ():
        status, others = place.stat(), stat.S_IWGRP | stat.S_IWOTH
        if place != folder and status.st_mode & stat.S_ISVTX:
            others = 0  # As in /tmp, where nobody can rename what is ours.
        elif place != folder and status.st_gid == status.st_uid:
            others = stat.S_IWOTH  # The group is its owner alone.
        if status.st_mode & others or status.st_uid not in (0, os.geteuid()):
            raise PermissionError(f"other users can write in {place}")
    return folder


def checksum(file: Path, leaving_out: int = 0) -> str:
    """The CRC-32 of a file, less its last `leaving_out` bytes."""
    total, size = 0, file.stat().st_size - leaving_out
    with file.open("rb") as stream:
        for start in range(0, size, 2**20):
            total = zlib.crc32(stream.read(min(2**20, size - start)), total)
    return f"{total:08x}"


@contextmanager
def staged(folder: FilePath, removing: Collection[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder. Its files then move into `folder`, all of them or none.

    The files that `removing` names by the end of the block go in the same step. Others stay.
    """
    nearest, target = check_writable(folder), Path(folder)
    if target.parent.name.startswith(_SCRATCH):
        yield target  # It is staged already, and an error should name the real folder.
        return
    clear_abandoned(nearest)
    clear_abandoned(nearest.parent)  # A writer works there until its folder exists.
    try:
        with ExitStack() as stack:
            temporary = TemporaryDirectory(None, _SCRATCH, nearest, ignore_cleanup_errors=True)
            scratch = Path(stack.enter_context(temporary))
            with suppress(OSError, NotImplementedError):  # Some network file systems have no locks.
                stack.enter_context(_lock(scratch))
            (scratch / "new").mkdir()
            yield scratch / "new"
            _replace_all(scratch, target, removing)
    except OSError as error:
        raise InputError(
            f"Cannot write into {folder}: {error.strerror or error}. "
            "Free some space, or name another folder."
        ) from error


def clear_abandoned(folder: Path) -> None:
    """Remove the scratch folders of writers that were killed, and finish any move they began."""
    for new in list(folder.glob(f"{_SCRATCH}*/new")):  # A writer makes it once it has its lock.
        scratch, journal = new.parent, new.with_name("journal")
        with suppress(OSError, NotImplementedError):  # The lock is held, or cannot be had.
            if scratch.is_symlink() or (os.name == "posix" and new.stat().st_uid != os.geteuid()):
                continue
            with _lock(scratch), suppress(FileNotFoundError, ValueError):  # No move had begun.
                outgoing = [Path(name).name for name in json.loads(journal.read_bytes())]
                _move(_moves(scratch, folder, outgoing))
            shutil.rmtree(scratch)


@contextmanager
def explaining_damage(file: Path, kind: str, remedy: str) -> Iterator[None]:
    """For reading one of our own files: damaged zip or HDF5 can raise almost anything."""
    try:
        yield
    except (InputError, MemoryError, Warning):
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {file}: permission denied. Ask for access.") from error
    except Exception as error:
        raise InputError(f"{file} is damaged, or is not a {kind} ({error}). {remedy}") from error


def _nearest(path: Path) -> Path:
    path = path.absolute()
    return next((place for place in (path, *path.parents) if os.path.lexists(place)), path)


def _lock(scratch: Path) -> AbstractContextManager[object]:
    from filelock import FileLock  # Slow to import, and --help does not need it.

    return FileLock(scratch / "lock", timeout=0)


def _replace_all(scratch: Path, folder: Path, removing: Collection[str]) -> None:
    names = sorted({*(file.name for file in (scratch / "new").iterdir()), *removing})
    outgoing = [name for name in names if os.path.lexists(folder / name)]
    for name in outgoing:
        if (folder / name).is_dir():
            raise InputError(f"Cannot write {folder / name}: it is a folder. Move or rename it.")
    folder.mkdir(parents=True, exist_ok=True)
    is_one_step = len(names) == 1 and not removing  # So a checkpoint is never missing.
    moves = [] if is_one_step else _moves(scratch, folder, outgoing)
    earlier = _earlier(scratch, folder)
    try:
        if is_one_step:
            (scratch / "new" / names[0]).replace(folder / names[0])
            return
        earlier.mkdir()
        if folder.absolute() == scratch.parent:
            (scratch / "journal").write_text(json.dumps(outgoing))
        _move(moves)
    except BaseException as error:
        _undo(moves, earlier)
        if not isinstance(error, OSError) or not error.filename2:
            raise
        raise InputError(
            f"Cannot replace {folder / Path(error.filename2).name}: {error.strerror}. Nothing was "
            "changed. Close any program that has it open, free some space, or name another folder."
        ) from error
    finally:
        (scratch / "journal").unlink(missing_ok=True)
    shutil.rmtree(earlier, ignore_errors=True)


def _earlier(scratch: Path, folder: Path) -> Path:
    """Where the outgoing files wait. It is outside the scratch folder, so it outlasts a fault."""
    return folder / scratch.name.replace(_SCRATCH, "earlier-files-")


def _moves(scratch: Path, folder: Path, outgoing: list[str]) -> Moves:
    """All the old files leave before a new one comes, so that the two are never mixed."""
    leaving = [(folder / name, _earlier(scratch, folder) / name) for name in outgoing]
    return leaving + [(file, folder / file.name) for file in sorted((scratch / "new").iterdir())]


def _move(moves: Moves) -> None:
    """Skips the moves that are made already, and so overwrites nothing."""
    for source, target in moves:
        if os.path.lexists(source) and not os.path.lexists(target):
            source.replace(target)


def _undo(moves: Moves, earlier: Path) -> None:
    try:
        _move([(target, source) for source, target in reversed(moves)])
    except OSError as error:
        raise InputError(
            f"Writing into {earlier.parent} failed, and not every file could be put back. The "
            f"others are in {earlier}. Close any program that uses the folder, and try again."
        ) from error
    with suppress(OSError):
        earlier.rmdir()
