"""Keeping compiled code between runs. The setting is global, so only the command line makes it."""

import os
import re
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from bayescrowd.cli.printing import note
from bayescrowd.files import make_private

FAULT = "Error (reading|writing) persistent compilation cache entry"  # how JAX's warning begins


def use_compilation_cache() -> Path | None:
    """Point JAX, which is not yet imported, at a private and bounded cache, and give its folder.

    BAYESCROWD_CACHE names the folder, or is `off`. A cache that the user gave JAX is left alone.
    """
    choice = os.environ.get("BAYESCROWD_CACHE")
    if choice == "off" or "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return None
    try:  # JAX runs what it finds there.
        folder = make_private(Path(choice or user_cache_path("bayescrowd")) / "jax-compiled")
    except OSError as error:  # Without a cache a run is only slower.
        if error.errno is None:  # Our own refusal, which the user would not expect.
            note(f"Compiled code is not kept: {error}. Set BAYESCROWD_CACHE to another folder.")
        return None
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(256 * 2**20))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    return folder


def empty(folder: Path) -> None:
    """JAX never replaces a damaged entry, and in JAX 0.10 half an entry blocks all new ones."""
    with suppress(OSError):
        for file in list(folder.iterdir()):
            if re.fullmatch(r".+-[0-9a-f]{64}-(cache|atime)", file.name):
                file.unlink(missing_ok=True)
