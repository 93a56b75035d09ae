"""Public crowds with gold, fetched once, checked by hash and cached."""

import hashlib
import os
import tempfile
import warnings
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pooch
from pooch.core import download_action, stream_download
from requests import RequestException

from bayescrowd.data.gold import read_gold
from bayescrowd.data.labels import Labels
from bayescrowd.data.reading import read_labels
from bayescrowd.errors import BayescrowdError, BayescrowdWarning, InputError
from bayescrowd.text import quoted

__all__ = ["Dataset", "load", "names"]

_REPOSITORY = "yuan-li/truth-inference-at-scale"
_COMMIT = "621789b2d57324d3559dc973b2613d2296d73f55"
_URL = f"https://raw.githubusercontent.com/{_REPOSITORY}/{_COMMIT}/data"
_TIMEOUT_SECONDS = 30


class _Crowd(NamedTuple):
    path: str  # under data/ in the repository
    label_sha256: str
    truth_sha256: str


_CROWDS = {
    "bluebird": _Crowd(
        "SpectralMethodsMeetEM/bluebird",
        "e9362c5b1af0dbace899acf1dd8c597dbdf25350285776bea0cf5255bc7bdfa3",
        "6ee30f25a19156cbb2741a8990ccae3bc1d0b60f17c3d560936d442a630d83e8",
    ),
    "cf": _Crowd(
        "active-crowd-toolkit/CF",
        "b0f98ddc9afefffcaf9670f591a3441b1bfc3eab70f8e4c35746310962920f06",
        "8d8f1b773b310fa91e550658ef88baedc4c522ccd395a1ffa9c185327b88080f",
    ),
    "dog": _Crowd(
        "SpectralMethodsMeetEM/dog",
        "c240c0efc442e4936b35f28424d66fb04e687c0f29b254af94c26e15a71aa820",
        "b299494a7aba3cf5abcd3b0e002f6e899f3e1f1d864a26703325db355555cb76",
    ),
    "ms": _Crowd(
        "active-crowd-toolkit/MS",
        "4e59b88dbe48a0cd545a745c9718f3955729205d29da1bf883adc64bf7a3e378",
        "981c635d5cde03cd903bf319b030178420bc8aa3b6a3b7846abea4e974bc2294",
    ),
    "product": _Crowd(
        "crowd_truth_inference/d_jn-product",
        "525098daa3d9aa4919160ecef7daaf65a42d2b92c01ffbb5b5ff17b63110b366",
        "cd86cc6574fa1693520085eb4b4919e6676afbdffbf53b708edadeeb0150d2f6",
    ),
    "relevance": _Crowd(
        "crowd_truth_inference/s4_Relevance",
        "0577f8e46cbec9901dd7b33ec3626f95cc70f90c54c86f9df4a02d7a841cd8ca",
        "32d8553b523a811a6fdb90051c7bc87e6065bae4471da6e613f9a5f3fbed2709",
    ),
    "rte": _Crowd(
        "SpectralMethodsMeetEM/rte",
        "2ad788bb36cf9206c496ffdf5e4dec466a1de420bc0c403404e9d3367024ff66",
        "c30bcc6dcdfd703e6e435c24ac7e2da56d85e687be398c365d2b2656c8e7f3cb",
    ),
    "sp": _Crowd(
        "active-crowd-toolkit/SP",
        "f7925ededbb2586bb8c787d29d0dc0fc28103daee5d436e683b42d555780e467",
        "26546f7031104001c4aa134268fe0a5df74e35b5ca7e7b7e56967849024e3ab3",
    ),
    "trec": _Crowd(
        "SpectralMethodsMeetEM/trec",
        "8bfc1d6036ab5b9e489755db7ea89be80a1ec0fe523527cf7966cb52f662696b",
        "e66a5ae31d542fcf1dc929d568d2f9489245fe201e48ff322b7de1f19f9e5dd6",
    ),
    "web": _Crowd(
        "SpectralMethodsMeetEM/web",
        "90b6e66284288079fab48593c61fb7949f964d007fce077b13d21d0b7ab43211",
        "1b215fe642b88107fc07c0f4b9169b70e178f3a65f76926ea1fbeb86fd688c4d",
    ),
    "zencrowd_us": _Crowd(
        "active-crowd-toolkit/ZenCrowd_us",
        "0cac72c5ef33ec97f542630aa4131bd674973b0fd0dba857a7d0c20348df51ef",
        "545c2e0c9cd7fb91b9292584bd8bd73cbf1b25d2c48325e379dbf54eee87829e",
    ),
}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A public crowd. `truth` is kept apart from `labels`, so that a fit does not see it.

    Show `credit` wherever you show results.
    """

    name: str
    labels: Labels
    truth: pd.Series
    credit: str

    def __repr__(self) -> str:
        return f"{self.name}: {self.labels}, gold for {len(self.truth):,} items\n{self.credit}"


def names() -> list[str]:
    """The names that `load` takes."""
    return list(_CROWDS)


def load(name: str, *, folder: str | os.PathLike[str] | None = None) -> Dataset:
    """One of the public crowds.

    folder: read from here and fetch nothing. It holds NAME/label.csv and NAME/truth.csv, or is a
        clone of the repository. By default, the environment variable BAYESCROWD_DATA.

    Downloads are kept in the user's cache folder, or under BAYESCROWD_DATA_CACHE if that is set.
    """
    if name not in _CROWDS:
        raise InputError(f"There is no data set {quoted(name)}. Choose from {', '.join(_CROWDS)}.")
    crowd = _CROWDS[name]
    folder = folder or os.environ.get("BAYESCROWD_DATA")
    label, truth = (
        _local(Path(folder).expanduser(), name, file, sha256)
        if folder
        else _cached(name, file, sha256)
        for file, sha256 in (("label.csv", crowd.label_sha256), ("truth.csv", crowd.truth_sha256))
    )
    labels = read_labels(BytesIO(label))
    credit = (
        f"Labelled by the crowd workers of the {crowd.path.partition('/')[0]} collection. From "
        f"github.com/{_REPOSITORY} at commit {_COMMIT[:7]}, data/{crowd.path} "
        "(MIT licence, copyright 2019 Yuan Li)."
    )
    return Dataset(name, labels, read_gold(labels, BytesIO(truth)), credit)


def _local(folder: Path, name: str, file: str, sha256: str) -> bytes:
    places = [name, f"crowd/{name}", _CROWDS[name].path, f"data/{_CROWDS[name].path}"]
    paths = [folder / place / file for place in places]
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
            if hashlib.sha256(form).hexdigest() == sha256:
                return form
    raise InputError(
        f"{path} differs from the published file, or cannot be read. Restore it, or read it "
        "as it is with read_labels."
    )


def _cached(name: str, file: str, sha256: str) -> bytes:
    cache = os.environ.get("BAYESCROWD_DATA_CACHE") or pooch.os_cache("bayescrowd") / "datasets"
    path, url = Path(cache, name, file), f"{_URL}/{_CROWDS[name].path}/{file}"
    try:
        return _fetched(url, path, sha256)
    except OSError as error:
        message = f"{path} could not be cached ({error.strerror}). Set BAYESCROWD_DATA_CACHE."
        warnings.warn(message, BayescrowdWarning, stacklevel=4)
    with tempfile.TemporaryDirectory() as scratch:
        return _fetched(url, Path(scratch, file), sha256)


def _fetched(url: str, path: Path, sha256: str) -> bytes:
    remedy = f"Try again, or clone github.com/{_REPOSITORY} and give the clone as `folder`."
    # The two steps of pooch.retrieve, which itself prints through a process-wide logger.
    action, _ = download_action(path, sha256)
    try:
        if action != "fetch":
            stream_download(url, path, sha256, pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS))
    except RequestException as error:
        raise BayescrowdError(f"Could not fetch {url} ({error}). {remedy}") from None
    except ValueError:
        raise BayescrowdError(
            f"What {url} sent does not have the expected hash. {remedy}"
        ) from None
    return path.read_bytes()
