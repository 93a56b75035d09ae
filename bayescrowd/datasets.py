"""Public crowds with gold, which are downloaded once, checked by hash and cached."""

import hashlib
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import pandas as pd
import pooch
from requests import RequestException

from bayescrowd.data.labels import Labels
from bayescrowd.errors import BayescrowdError, InputError, warn
from bayescrowd.files import as_path, make_private
from bayescrowd.reading.api import read_labels
from bayescrowd.reading.sides.gold import read_gold
from bayescrowd.text import quoted

__all__ = ["Dataset", "load", "names"]

_REPOSITORY = "yuan-li/truth-inference-at-scale"
_REGISTRY = Path(__file__).with_suffix(".txt")
_TIMEOUT_SECONDS, _RETRIES = 30, 2


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A public crowd. Get one with `datasets.load`.

    Attributes:
        name: The name of the data set.
        labels: The workers' `Labels`. They hold no gold, so a fit does not see the truth.
        truth: The known classes, as a Series indexed by item.
        credit: Who labelled and gathered the data. Show it wherever you show results.
    """

    name: str
    labels: Labels
    truth: pd.Series
    credit: str

    def __repr__(self) -> str:
        return f"{self.name}: {self.labels}, gold for {len(self.truth):,} items\n{self.credit}"


def names() -> list[str]:
    """List the public crowds.

    Returns:
        The names that `datasets.load` takes.
    """
    return list(dict.fromkeys(file.partition("/")[0] for file in _store().registry))


def load(name: str, *, folder: str | os.PathLike[str] | None = None) -> Dataset:
    """Load one of the public crowds.

    Downloads are kept in your cache folder, or under `BAYESCROWD_DATA_CACHE` if that is set.

    Args:
        name: One of `datasets.names()`.
        folder: A folder to read from, so that nothing is downloaded. It holds `NAME/label.csv` and
            `NAME/truth.csv`, or is a clone of the repository that publishes them. The default is
            the environment variable `BAYESCROWD_DATA`.

    Returns:
        A `Dataset`, with the labels, the truth and the credit.
    """
    if name not in names():
        raise InputError(f"There is no data set {quoted(name)}. Choose from {', '.join(names())}.")
    commit, _, path = _store().get_url(f"{name}/label.csv").rpartition("/data/")
    path, folder = path.removesuffix("/label.csv"), folder or os.environ.get("BAYESCROWD_DATA")
    label, truth = (
        _local(as_path(folder, "folder").expanduser(), name, path, file)
        if folder
        else _cached(f"{name}/{file}")
        for file in ("label.csv", "truth.csv")
    )
    labels = read_labels(BytesIO(label))
    collection, _, study = path.partition("/")
    credit = (
        f"Labelled by the crowd workers of the {study} study, and gathered in the {collection} "
        "collection. Credit both. The files are unchanged from "
        f"github.com/{_REPOSITORY} at commit {commit.rpartition('/')[2][:7]}, data/{path} "
        "(MIT licence, copyright 2019 Yuan Li)."
    )
    return Dataset(name, labels, read_gold(labels, BytesIO(truth)), credit)


def _store(cache: str | None = None) -> pooch.Pooch:
    cache = cache or os.environ.get("BAYESCROWD_DATA_CACHE")
    folder = cache or pooch.os_cache("bayescrowd") / "datasets"
    store = pooch.create(folder, base_url="", retry_if_failed=_RETRIES)
    store.load_registry(_REGISTRY)
    return store


def _local(folder: Path, name: str, published: str, file: str) -> bytes:
    paths = [folder / at / file for at in (name, f"crowd/{name}", published, f"data/{published}")]
    path = next((path for path in paths if path.is_file()), None)
    if path is None:
        raise InputError(
            f"There is no {paths[0]}. Give the folder that holds {name}/{file}, or give none and "
            "it will be fetched."
        )
    with suppress(OSError):
        content = path.read_bytes()
        # Git on Windows rewrites the line ends of a clone.
        for form in (content, content.replace(b"\r\n", b"\n")):
            if hashlib.sha256(form).hexdigest() == _store().registry[f"{name}/{file}"]:
                return form
    raise InputError(
        f"{path} differs from the published file, or cannot be read. Restore it, or read it "
        "as it is with read_labels."
    )


def _cached(file: str) -> bytes:
    try:
        make_private((store := _store()).abspath)
        return _fetched(store, file)
    except OSError as error:
        warn(f"{file} could not be cached ({error}). Set BAYESCROWD_DATA_CACHE.")
    with tempfile.TemporaryDirectory() as scratch:
        return _fetched(_store(scratch), file)


def _fetched(store: pooch.Pooch, file: str) -> bytes:
    try:
        path = store.fetch(file, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS))
    except (RequestException, ValueError) as error:  # The second is for a wrong hash.
        raise BayescrowdError(
            f"Could not fetch {store.get_url(file)} with the expected hash in {_RETRIES + 1} tries "
            f"({error}). Try later, or clone github.com/{_REPOSITORY} and give it as `folder`."
        ) from None
    return Path(path).read_bytes()
