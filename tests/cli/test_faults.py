"""Full disks, odd names, damaged caches, and what an earlier fit leaves behind."""

import errno
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

import bayescrowd as bc
from bayescrowd.cli import outputs, own_files
from bayescrowd.cli.app import run
from bayescrowd.runtime import checkpoint

LONG = "x" * 300
COMPILING = """
import os, sys
from bayescrowd.cli import app, compilation_cache
cache = compilation_cache.use_compilation_cache(os.environ)
import jax

def command(*_, **__):
    jax.clear_caches()
    jax.jit(lambda x: x + 1)(1)

app.app = command
app.run(cache=cache)
(entry,) = cache.iterdir()
entry.write_bytes(damaged := entry.read_bytes()[:50])
app.run(cache=cache)
sys.exit(entry.read_bytes() == damaged)
"""


def contents(folder):
    return {file.name: file.is_file() and file.read_bytes() for file in folder.iterdir()}


@contextmanager
def room_for(n_bytes):
    resource = pytest.importorskip("resource", reason="needs a limit on the size of files")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def fit_into(crowd, tmp_path_factory):
    labels = tmp_path_factory.mktemp("labels") / "labels.csv"
    crowd.labels.to_frame().to_csv(labels, index=False)
    return lambda out, *flags: run(["fit", str(labels), "--method=em", f"--out={out}", *flags])


def test_a_disk_that_fills_at_any_point_of_a_save_leaves_the_earlier_file(em_fit, tmp_path):
    em_fit.save(file := tmp_path / "fit.nc")
    before, size = contents(tmp_path), file.stat().st_size
    for room in (0, 8192, size // 2, size - 1):
        with pytest.raises(bc.InputError, match="Free some space"), room_for(room):
            em_fit.save(file)
        assert contents(tmp_path) == before


def test_a_disk_that_fills_at_fit_nc_names_the_output_folder(fit_into, tmp_path, capsys):
    assert fit_into(tmp_path) == 0
    before = contents(tmp_path)
    with room_for(len(before["fit.nc"]) - 1000):
        status = fit_into(tmp_path, "--seed=1")
    assert (status, contents(tmp_path)) == (2, before)
    assert f"Cannot write into {tmp_path}: File too large" in capsys.readouterr().err


def test_a_fit_outlives_a_full_disk_at_its_checkpoint(crowd, em_fit, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "FIRST_SECONDS", 0)
    with pytest.warns(bc.BayescrowdWarning, match="checkpoint.*Free some space"), room_for(100):
        fit = bc.fit(crowd.labels, "dawid-skene", "em", checkpoint=tmp_path / "state")
    assert fit.items().equals(em_fit.items())
    assert contents(tmp_path) == {}


def test_a_refit_moves_aside_what_came_of_the_earlier_fit(fit_into, em_fit, tmp_path, capsys):
    assert (
        fit_into(tmp_path, "--parquet") == run(["decide", str(tmp_path), "--min-accuracy=.6"]) == 0
    )
    figure = bc.plots.em_trace(em_fit)
    outputs.save(tmp_path, {"2_tone_em_trace.png": figure, "check.json": {"misfit": False}})
    earlier = contents(tmp_path)
    figure.savefig(tmp_path / "confusion.png")
    for name in ("plan.csv", "report.html", "notes.txt", "groups.parquet"):
        (tmp_path / name).write_text("mine")
    users = {name: text for name, text in contents(tmp_path).items() if name not in earlier}

    assert fit_into(tmp_path) == fit_into(tmp_path) == 0
    assert capsys.readouterr().err.count("came from an earlier fit, and moved to") == 1
    del earlier["fit.nc"], earlier["summary.json"]
    assert contents(tmp_path / "earlier-fit-1") == earlier
    assert contents(tmp_path).keys() == {*users, *outputs.FIT_FILES, "earlier-fit-1"}
    assert contents(tmp_path).items() >= users.items()

    assert run(["decide", str(tmp_path)]) == 0
    with outputs.replacing_fit(tmp_path, inputs=[tmp_path / "training.csv"]):
        pass
    assert (tmp_path / "training.csv").exists()
    assert (tmp_path / "earlier-fit-2/relabel.csv").exists()


@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
def test_every_file_that_follows_a_fit_is_known_as_ours(crowd, tmp_path):
    bc.fit(crowd.labels, method="em", gold=crowd.truth).save(tmp_path / "fit.nc")
    assert run(["check", str(tmp_path), str(tmp_path / "fit.nc")]) == 0
    assert run(["plan", str(tmp_path), "--max-per-item=4"]) == run(["report", str(tmp_path)]) == 0
    assert [file.name for file in tmp_path.iterdir() if not own_files.is_ours(file)] == ["fit.nc"]


@pytest.mark.parametrize(
    "words",
    [
        f"fit labels.csv --out {LONG}",
        f"fit labels.csv --out new/{LONG}/results",
        f"fit {LONG} --out results",
        f"simulate --out {LONG}",
        f"decide {LONG}",
    ],
    ids=range(5),
)
def test_a_name_that_is_too_long_is_refused(tmp_path, monkeypatch, capsys, words):
    monkeypatch.chdir(tmp_path)
    assert run(words.split()) == 2
    assert "too long" in capsys.readouterr().err
    assert contents(tmp_path) == {}


def test_the_longest_name_still_serves_as_the_output(fit_into, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert fit_into(tmp_path / LONG[:255]) == 0


@pytest.mark.parametrize("path", [None, 3, b"fit.nc", ["fit.nc"], LONG, "a\0b"], ids=range(6))
def test_what_cannot_be_a_path_is_refused(em_fit, path):
    for use in (bc.load, em_fit.save):
        with pytest.raises(bc.InputError, match=r"must be text or a Path|too long|cannot name"):
            use(path)


def test_a_folder_or_a_long_name_is_no_place_for_a_file(crowd, em_fit, tmp_path):
    with pytest.raises(bc.InputError, match="it is a folder"):
        em_fit.save(tmp_path)
    with pytest.raises(bc.InputError, match="too long"):
        bc.fit(crowd.labels, method="em", checkpoint=tmp_path / LONG)


def test_any_other_failure_of_the_system_ends_without_a_traceback(tmp_path, monkeypatch, capsys):
    def fail(**_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(bc, "simulate", fail)
    assert run(["simulate", f"--out={tmp_path}"]) == 1
    assert "Error: Input/output error." in capsys.readouterr().err


def test_a_damaged_compilation_cache_is_repaired_in_silence(tmp_path):
    environment = os.environ | {"BAYESCROWD_CACHE": str(tmp_path)}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    done = subprocess.run([sys.executable, "-c", COMPILING], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"compilation cache" not in done.stderr
