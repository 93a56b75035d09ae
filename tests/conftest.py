from pathlib import Path

import pytest
from hypothesis import settings

import bayescrowd as bc

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
