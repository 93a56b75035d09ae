"""Keeping compiled code between runs. The setting is global, so only the command line makes it."""

import contextlib
from collections.abc import MutableMapping
from pathlib import Path

from platformdirs import user_cache_path

MOST_BYTES = 256 * 2**20


def use_compilation_cache(environment: MutableMapping[str, str]) -> None:
    """Point JAX, which is not yet imported, at a private and bounded cache.

    BAYESCROWD_CACHE names the folder, or is `off`. A cache that the user gave JAX is left alone.
    """
    choice = environment.get("BAYESCROWD_CACHE")
    if choice == "off" or "JAX_COMPILATION_CACHE_DIR" in environment:
        return
    folder = Path(choice or user_cache_path("bayescrowd")) / "compiled"
    with contextlib.suppress(OSError):  # Without a cache a run is only slower.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.touch()
        _trim(folder)
        environment["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        environment.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def _trim(folder: Path) -> None:
    """Delete the entries used longest ago, until the rest fit."""
    entries = [(file.stat(), file) for file in folder.iterdir()]
    entries.sort(key=lambda entry: -entry[0].st_atime)
    total = 0
    for status, file in entries:
        total += status.st_size
        if total > MOST_BYTES:
            file.unlink(missing_ok=True)
