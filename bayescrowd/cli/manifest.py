"""The list of what the commands wrote in a folder, which tells those files from the user's own."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from bayescrowd.cli import interrupts
from bayescrowd.cli.printing import note
from bayescrowd.files import checksum, staged

MANIFEST = ".bayescrowd-manifest.json"  # each file's name, with its checksum
# A simulated crowd is data, which no later fit outdates.
_CROWD = re.compile(r"(demo_)?(labels|truth)\.csv|true_workers\.csv|parameters\.json")
# What can lie beside a fit from before there were manifests. A new output needs no entry.
_UNLISTED = re.compile(
    r"(items(_calibrated)?|workers|confusion|classes|groups|(kind_)?contrasts|kinds|tags|models"
    r"|classifiers|calibration|check_(items|pairs|correlations|loo|patterns)|predictive_values"
    r"|differences|verdicts|answers|relabel|training|plan)\.(csv|parquet)"
    r"|(\d+_[A-Za-z0-9-]*_)?(workers|confusion|(em_)?trace|ranks|raters|groups|check|calibration)"
    r"\.png|(summary|check)\.json|report\.html|fit\.nc"
)


@contextmanager
def recorded(out: Path, *, new_fit: bool = False, spared: Collection[Path] = ()) -> Iterator[Path]:
    """`staged`, with the files entered in the manifest. It overwrites only what that vouches for.

    With `new_fit`, what came of an earlier fit moves aside, apart from the `spared` files.
    """
    stale: list[str] = []
    with staged(out, removing=stale) as folder:
        yield folder
        new, listed = {file.name: checksum(file) for file in folder.iterdir()}, _read(out)
        if new_fit:
            stale += [
                file.name for file in _stale(out, listed, new) if file.resolve() not in spared
            ]
        notes = [_back_up(out, name, folder) for name in _foreign(out, listed, new, stale)]
        if stale:
            aside = _unused(out, (f"earlier-fit-{number}" for number in count(1)))
            (folder / aside).mkdir()
            for name in stale:
                _duplicate(out / name, folder / aside / name)
            notes.append(
                f"{', '.join(stale)} came from an earlier fit, and moved to {out / aside}."
            )
        entries = {name: listed[name] for name in listed.keys() - stale} | new
        (folder / MANIFEST).write_text(json.dumps(entries, indent=2, sort_keys=True) + "\n")
        interrupts.stop_if_heard()
    for text in notes:
        note(text)


def _read(out: Path) -> dict[str, str]:
    try:
        return dict(json.loads((out / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):  # Then it vouches for nothing, which loses nothing.
        return {}


def _stale(out: Path, listed: dict[str, str], new: Collection[str]) -> Iterator[Path]:
    has_unlisted_fit = "fit.nc" not in listed and (out / "fit.nc").is_file()
    # An audit that is out with the expert is of no use without the fit that it was drawn from.
    kept = {"fit.nc"} if any(name.endswith("audit.csv") for name in listed) else set()
    for file in filter(Path.is_file, sorted(out.glob("*"))):
        if file.name in listed:
            if (file.name not in new or file.name in kept) and not _CROWD.fullmatch(file.name):
                yield file
        elif has_unlisted_fit and _UNLISTED.fullmatch(file.name):
            yield file


def _foreign(out: Path, listed: dict[str, str], new: dict[str, str], stale: list[str]) -> list[str]:
    """The files about to be replaced that the user made or has changed."""
    replaced = (name for name in sorted(new.keys() - stale) if (out / name).is_file())
    return [name for name in replaced if checksum(out / name) not in (listed.get(name), new[name])]


def _back_up(out: Path, name: str, folder: Path) -> str:
    copy = _unused(out, (f"{name}.bak{number or ''}" for number in count()))
    _duplicate(out / name, folder / copy)
    return f"{name} in {out} may hold your own work, so it is kept as {copy}."


def _unused(folder: Path, names: Iterable[str]) -> str:
    return next(name for name in names if not os.path.lexists(folder / name))


def _duplicate(file: Path, copy: Path) -> None:
    """A hard link where the file system has them, since that needs no space."""
    try:
        copy.hardlink_to(file.resolve())
    except (OSError, NotImplementedError):
        shutil.copy2(file, copy)
