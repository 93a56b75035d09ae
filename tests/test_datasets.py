import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.resources import files
from types import SimpleNamespace

import pandas as pd
import pooch
import pytest

from bayescrowd import datasets
from bayescrowd.errors import BayescrowdError, BayescrowdWarning, InputError

FILES = {
    "label.csv": b"item,worker,label\n1,u,a\n1,v,b\n2,u,b\n",
    "truth.csv": b"item,truth\n2,b\n",
}


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path, tmp_path_factory):
    """Every test here has a made-up crowd on loopback in place of the real host."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.requests.append(self.path)
            content = host.files.get(self.path) if len(host.requests) > host.failures else None
            self.send_response(404 if content is None else 200)
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *_):
            pass

    host = HTTPServer(("127.0.0.1", 0), Handler)
    host.requests, host.files = [], {f"/data/toys/pets/{name}": FILES[name] for name in FILES}
    host.failures = 0
    monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda seconds: None))
    threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
    # The real crowds keep their hashes, but every address is this server's.
    real = re.sub(
        "https://[^/]+",
        address := f"http://127.0.0.1:{host.server_port}",
        (files("bayescrowd") / "datasets.txt").read_text(),
    )
    pets = (
        f"pets/{name} {hashlib.sha256(content).hexdigest()} {address}/data/toys/pets/{name}\n"
        for name, content in FILES.items()
    )
    registry = tmp_path_factory.mktemp("registry") / "datasets.txt"
    registry.write_text(real + "".join(pets))
    load = pooch.Pooch.load_registry
    monkeypatch.setattr(pooch.Pooch, "load_registry", lambda store, _: load(store, registry))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("BAYESCROWD_DATA_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("BAYESCROWD_DATA", raising=False)
    yield host
    host.shutdown()
    host.server_close()


def test_a_crowd_is_fetched_once_and_again_if_the_cache_is_damaged(server, tmp_path):
    for _ in range(2):
        pets = datasets.load("pets")
    assert (pets.labels.n_labels, pets.labels.has_gold, pets.truth.to_dict()) == (
        3,
        False,
        {"2": "b"},
    )
    assert "the pets study, and gathered in the toys collection" in pets.credit
    assert server.requests == list(server.files)
    (tmp_path / "cache/pets/label.csv").write_text("item,worker,label\n1,u,a\n")
    assert datasets.load("pets").labels.n_labels == 3
    assert server.requests[2:] == ["/data/toys/pets/label.csv"]


@pytest.mark.parametrize(("content", "words"), [(b"item\n", "expected hash"), (None, "404")])
def test_a_bad_download_is_refused_and_not_kept(server, tmp_path, content, words):
    server.files["/data/toys/pets/label.csv"] = content
    with pytest.raises(BayescrowdError, match=words):
        datasets.load("pets")
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_a_download_that_fails_is_tried_again(server):
    server.failures = 2
    assert datasets.load("pets").labels.n_labels == 3
    assert len(server.requests) == 4


def test_a_cache_that_cannot_be_written_costs_only_a_warning(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.warns(BayescrowdWarning, match="could not be cached"):
        assert datasets.load("pets").labels.n_labels == 3


def test_a_cache_that_others_can_write_is_not_used(tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache").chmod(0o777)
    with pytest.warns(BayescrowdWarning, match="other users can write"):
        assert datasets.load("pets").labels.n_labels == 3
    assert not list((tmp_path / "cache").iterdir())


def test_a_local_folder_is_checked_and_nothing_is_fetched(server, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="There is no"):
        datasets.load("pets", folder=tmp_path)
    (clone := tmp_path / "data/toys/pets").mkdir(parents=True)
    for name, content in FILES.items():
        (clone / name).write_bytes(content.replace(b"\n", b"\r\n"))
    monkeypatch.setenv("BAYESCROWD_DATA", str(tmp_path))
    assert datasets.load("pets").labels.n_labels == 3
    (clone / "truth.csv").write_text("item,truth\n2,a\n")
    with pytest.raises(InputError, match="differs from the published"):
        datasets.load("pets")
    assert server.requests == []


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="bluebird, cf, dog"):
        datasets.load("../dog")


def test_every_public_crowd_matches_its_hash(shared):
    folders = sorted((shared / "data/crowd").iterdir())
    assert datasets.names() == [folder.name for folder in folders] + ["pets"]
    for folder in folders:
        crowd = datasets.load(folder.name, folder=shared / "data")
        truth = pd.read_csv(folder / "truth.csv", dtype=str).set_index("item")["truth"]
        assert crowd.labels.n_labels == len(pd.read_csv(folder / "label.csv"))
        assert crowd.truth.to_dict() == truth.to_dict()
    assert "at commit 621789b, data/active-crowd-toolkit/ZenCrowd_us (MIT" in crowd.credit
