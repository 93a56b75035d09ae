"""Our own files: a failed write leaves what was there, and a failed read is explained."""

import errno
import os
import re
import shutil
import sys
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from bayescrowd.errors import InputError
from bayescrowd.text import quoted

FilePath = str | os.PathLike[str]

# A scratch folder holds its writer's lock, the new files, links to the files that they replace,
# and a mark once they have begun to move.
_SCRATCH = re.compile(r"\.bayescrowd-[0-9a-f]{32}")
_LOCK, _NEW, _OLD, _MOVING = "lock", "new", "old", "moving"
IDLE_SECONDS = 24 * 3600  # After this, a scratch folder that has no lock counts as abandoned.
_KEEP = "keep"  # marks a scratch folder that holds the only copy of an earlier file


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


@contextmanager
def staged(folder: FilePath, removing: Collection[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder. Its files then move into `folder`, all of them or none.

    The files that `removing` names by the end of the block go in the same step. Others stay.
    """
    nearest, target = check_writable(folder), Path(folder)
    if target.name == _NEW and _SCRATCH.fullmatch(target.parent.name):
        yield target  # It is staged already, and an error should name the real folder.
        return
    clear_abandoned(nearest)
    clear_abandoned(nearest.parent)  # A writer works there until its folder exists.
    try:
        with _scratch_in(nearest) as scratch:
            yield scratch / _NEW
            _replace_all(scratch, target, removing)
    except OSError as error:
        raise InputError(
            f"Cannot write into {folder}: {error.strerror or error}. "
            "Free some space, or name another folder."
        ) from error


def clear_abandoned(folder: Path) -> None:
    """Remove the scratch folders of writers that were killed."""
    with suppress(OSError):
        for scratch in list(folder.glob(".bayescrowd-*")):
            with suppress(OSError):  # The lock is held, or another process came first.
                if _SCRATCH.fullmatch(scratch.name) and _is_abandoned(scratch):
                    if (scratch / _MOVING).exists():  # Its files are whole, and some have moved.
                        for file in list((scratch / _NEW).iterdir()):
                            file.replace(folder / file.name)
                        for name in (scratch / _MOVING).read_text("utf-8").splitlines():
                            (folder / Path(name).name).unlink(missing_ok=True)
                    _discard(scratch)


def duplicate(file: Path, copy: Path) -> None:
    """A hard link where the file system has them, since that needs no space."""
    try:
        os.link(file, copy, follow_symlinks=False)
    except (OSError, NotImplementedError):
        shutil.copy2(file, copy, follow_symlinks=False)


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


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    scratch = folder / f".bayescrowd-{uuid.uuid4().hex}"
    with ExitStack() as stack:
        stack.callback(_discard, scratch)
        scratch.mkdir(mode=0o700)
        lock = stack.enter_context((scratch / _LOCK).open("wb", buffering=0))
        with suppress(OSError):  # Some network file systems have no locks.
            _take(lock)
            lock.write(b"held")
        for part in (_NEW, _OLD):
            (scratch / part).mkdir()
        yield scratch


def _discard(scratch: Path) -> None:
    if not (scratch / _KEEP).exists():
        shutil.rmtree(scratch, ignore_errors=True)


def _take(lock: IO[bytes]) -> None:
    """Fails if another writer holds it. The system lets it go however its holder ends."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _is_abandoned(scratch: Path) -> bool:
    if scratch.is_symlink() or (sys.platform != "win32" and scratch.stat().st_uid != os.geteuid()):
        return False
    if (lock := scratch / _LOCK).exists() and lock.stat().st_size:
        with lock.open("r+b") as stream:
            _take(stream)
        return True
    last_change = max(each.lstat().st_mtime for each in (scratch, *scratch.rglob("*")))
    return time.time() - last_change > IDLE_SECONDS


def _replace_all(scratch: Path, folder: Path, removing: Collection[str]) -> None:
    new, old = scratch / _NEW, scratch / _OLD
    written = sorted(file.name for file in new.iterdir())
    names = [*written, *sorted(set(removing) - set(written))]
    for name in names:
        if (folder / name).is_dir():
            raise InputError(f"Cannot write {folder / name}: it is a folder. Move or rename it.")
    for name in names[:-1]:  # Nothing can fail after the last, so it is never put back.
        if os.path.lexists(folder / name):
            with _naming(folder / name):
                duplicate(folder / name, old / name)
    if folder.absolute() == scratch.parent:
        (scratch / _MOVING).write_text("\n".join(names[len(written) :]), "utf-8")
    folder.mkdir(parents=True, exist_ok=True)
    done: list[str] = []

    def move_the_rest() -> None:
        for name in names[len(done) :]:
            with _naming(folder / name):
                if name not in written:
                    (folder / name).unlink(missing_ok=True)
                elif (new / name).exists():
                    (new / name).replace(folder / name)
            done.append(name)

    try:
        try:
            move_the_rest()
        except KeyboardInterrupt:  # Finish first, or old and new files would be mixed.
            move_the_rest()
            raise
    except InputError:
        _put_back(scratch, folder, done)
        raise


def _put_back(scratch: Path, folder: Path, names: list[str]) -> None:
    (scratch / _MOVING).unlink(missing_ok=True)
    stuck = []
    for name in reversed(names):
        try:
            if os.path.lexists(scratch / _OLD / name):
                (scratch / _OLD / name).replace(folder / name)
            elif (folder / name).exists():
                (folder / name).replace(scratch / _NEW / name)
        except OSError:
            stuck.append(name)
    if stuck:
        kept = scratch / _OLD
        with suppress(OSError):
            kept = kept.rename(folder / f"earlier-files-{scratch.name[-8:]}")
        if kept.parent == scratch:
            (scratch / _KEEP).touch()
        raise InputError(
            f"Writing into {folder} failed, and {', '.join(stuck)} could not be put back. The "
            f"earlier files are in {kept}. Close any program that uses the folder, and try again."
        )


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space" if is_full else "Close any program that has it open"
        raise InputError(
            f"Cannot replace {file}: {error.strerror or error}. Nothing was changed. "
            f"{remedy}, or name another folder."
        ) from error
