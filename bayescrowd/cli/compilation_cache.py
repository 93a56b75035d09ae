"""Keeping compiled code between runs. The setting is global, so only the command line makes it."""

import contextlib
import re
import shutil
from collections.abc import MutableMapping
from pathlib import Path

from platformdirs import user_cache_path

MOST_BYTES = 256 * 2**20
# JAX's warning about an entry, which names the compiled function.
FAULT = re.compile(r"Error (?:reading|writing) persistent compilation cache entry for '([^']+)'")


def use_compilation_cache(environment: MutableMapping[str, str]) -> Path | None:
    """Point JAX, which is not yet imported, at a private and bounded cache, and give its folder.

    BAYESCROWD_CACHE names the folder, or is `off`. A cache that the user gave JAX is left alone.
    """
    choice = environment.get("BAYESCROWD_CACHE")
    if choice == "off" or "JAX_COMPILATION_CACHE_DIR" in environment:
        return None
    folder = Path(choice or user_cache_path("bayescrowd")) / "compiled"
    with contextlib.suppress(OSError):  # Without a cache a run is only slower.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.touch()
        _trim(folder)
        environment["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        environment.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        return folder
    return None


def repair(folder: Path, warning: str) -> bool:
    """If `warning` is about a damaged entry, delete it, since JAX never replaces one.

    JAX warns before it compiles, so the same run then stores a sound entry.
    """
    if not (fault := FAULT.match(warning)):
        return False
    with contextlib.suppress(OSError):
        for entry in list(folder.iterdir()):
            if entry.name.startswith(f"{fault[1]}-"):
                _delete(entry)
    return True


def _trim(folder: Path) -> None:
    """Delete the entries used longest ago, until the rest fit."""
    entries = [(file.lstat(), file) for file in folder.iterdir()]
    entries.sort(key=lambda entry: -entry[0].st_atime)
    total = 0
    for status, file in entries:
        total += status.st_size
        if total > MOST_BYTES:
            _delete(file)


def _delete(entry: Path) -> None:
    shutil.rmtree(entry, ignore_errors=True)  # It does nothing to a file.
    entry.unlink(missing_ok=True)
