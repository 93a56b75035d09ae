"""Our own files: a failed write leaves what was there, and a failed read is explained."""

import os
import shutil
import uuid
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
def staged(folder: FilePath, scratch_name: str | None = None) -> Iterator[Path]:
    """Yield a scratch folder. If all goes well, its files then move into `folder` together.

    Other files in `folder` stay. A fixed `scratch_name` clears what a killed writer left behind.
    """
    scratch = check_writable(folder) / (scratch_name or f".bayescrowd-{uuid.uuid4().hex}")
    try:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        yield scratch
        for file in scratch.iterdir():
            if (target := Path(folder, file.name)).is_dir():
                raise InputError(f"Cannot write {target}: it is a folder. Move or rename it.")
        try:
            _move_all(scratch, Path(folder))
        except KeyboardInterrupt:  # Finish first, or old and new files would be mixed.
            _move_all(scratch, Path(folder))
            raise
    except OSError as error:
        raise InputError(
            f"Cannot write into {folder}: {error.strerror or error}. "
            "Free some space, or name another folder."
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def explaining_damage(file: Path, kind: str, remedy: str) -> Iterator[None]:
    """For reading one of our own files: damaged zip or HDF5 can raise almost anything."""
    try:
        yield
    except (InputError, MemoryError, Warning):
        raise
    except Exception as error:
        raise InputError(f"{file} is damaged, or is not a {kind} ({error}). {remedy}") from error


def _move_all(scratch: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in list(scratch.iterdir()):
        file.replace(folder / file.name)
