import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import bayescrowd as bc

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Workers and the processes that tests start inherit this environment."""
    # With a worker on each core, the threads of a matrix library only wait for each other.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="pytest-compiled-")
        config.add_cleanup(folder.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder.name
    # JAX makes millions of lasting objects, which the collector would search again and again.
    gc.set_threshold(100_000)


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    """A file's tests share a worker, and so their fixtures and compiled code."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Commands that tests start keep their compiled code out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BAYESCROWD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public data sets in ../shared, which are not part of the project")
    return SHARED


@pytest.fixture(scope="session")
def crowd():
    """The default simulated crowd. Other seeds give the same shapes, and so compile nothing."""
    return bc.simulate()


@pytest.fixture(scope="session")
def em_fit(crowd):
    return bc.fit(crowd.labels, "dawid-skene", "em")


@pytest.fixture(scope="session")
def gibbs_fit(crowd):
    return bc.fit(crowd.labels, "dawid-skene", "gibbs")
