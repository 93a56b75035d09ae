"""Full disks, odd names, damaged fits and caches, Ctrl-C, and what an earlier fit leaves behind."""

import errno
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
import xarray as xr

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.app import run

LONG, MANIFEST = "x" * 300, ".bayescrowd-manifest.json"
# The program, with some lines in place of `bc.simulate`.
PROGRAM = """
import gc, signal, time
import bayescrowd as bc
from bayescrowd.__main__ import main

def simulate(**_):
    {}

bc.simulate = simulate
main()
"""
COMPILE = "import jax; jax.jit(lambda x: x + {})(1); raise SystemExit"
# The program, with a Ctrl-C that lands in a garbage callback as the given function is called.
SWALLOWING = """
import gc, signal, sys
from bayescrowd.__main__ import main

def press(*_):
    gc.callbacks.remove(press)
    signal.raise_signal(signal.SIGINT)

def watch(frame, event, _):
    if frame.f_code.co_name == {!r}:
        sys.setprofile(None)
        gc.callbacks.append(press)
        gc.collect()

sys.setprofile(watch)
main()
"""


def python(program, *words, **variables):
    environment = {name: text for name, text in os.environ.items() if "JAX_COMP" not in name}
    command = [sys.executable, "-c", program, *map(str, words)]
    return subprocess.run(
        command, env=environment | variables, capture_output=True, text=True, timeout=120
    )


def simulating(lines, tmp_path, **variables):
    variables.setdefault("BAYESCROWD_CACHE", str(tmp_path))
    return python(PROGRAM.format(lines), "simulate", "--out", tmp_path / "out", **variables)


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


def test_a_refit_moves_aside_what_came_of_the_earlier_fit(fit_into, tmp_path, capsys):
    assert fit_into(tmp_path, "--parquet", "--plots") == 0
    assert run(["decide", str(tmp_path), "--min-accuracy=.6"]) == 0
    earlier = contents(tmp_path)
    assert run(["simulate", f"--out={tmp_path}"]) == 0
    for name in ("plan.csv", "report.html", "notes.txt", "groups.parquet"):
        (tmp_path / name).write_text("mine")
    users = {name: text for name, text in contents(tmp_path).items() if name not in earlier}

    assert fit_into(tmp_path) == fit_into(tmp_path) == 0
    assert capsys.readouterr().err.count("came from an earlier fit, and moved to") == 1
    del earlier["fit.nc"], earlier["summary.json"], earlier[MANIFEST]
    assert contents(tmp_path / "earlier-fit-1") == earlier
    assert contents(tmp_path).keys() == {*users, *outputs.fit_files(), MANIFEST, "earlier-fit-1"}
    assert contents(tmp_path).items() >= users.items()

    assert run(["decide", str(tmp_path)]) == 0
    with outputs.replacing_fit(tmp_path, inputs=[tmp_path / "training.csv"]):
        pass
    assert (tmp_path / "training.csv").exists()
    assert (tmp_path / "earlier-fit-2/relabel.csv").exists()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
def test_no_file_that_follows_a_fit_outlasts_a_refit(fit_into, crowd, tmp_path):
    crowd.truth.to_csv(gold := tmp_path / "gold.csv")
    out = tmp_path / "out"
    assert fit_into(out, f"--gold={gold}") == 0
    assert run(["check", str(out), str(out / "fit.nc")]) == 0
    assert run(["plan", str(out), "--max-per-item=4"]) == run(["report", str(out)]) == 0
    assert fit_into(out) == 0
    assert contents(out).keys() == {*outputs.fit_files(), MANIFEST, "earlier-fit-1"}


def test_a_file_that_the_user_made_or_changed_is_never_overwritten(fit_into, tmp_path, capsys):
    (tmp_path / "summary.json").write_text("mine")
    assert fit_into(tmp_path) == 0
    (tmp_path / "items.csv").write_text(edited := (tmp_path / "items.csv").read_text() + "9,a\n")
    assert fit_into(tmp_path) == 0
    kept = {file.name: file.read_text() for file in tmp_path.glob("*.bak*")}
    assert kept == {"summary.json.bak": "mine", "items.csv.bak": edited}
    assert capsys.readouterr().err.count("is kept as") == 2


@pytest.mark.parametrize("manifest", [None, "[1", "[1]"])
def test_a_fit_with_no_manifest_moves_aside_whole(fit_into, tmp_path, manifest):
    assert fit_into(tmp_path) == run(["decide", str(tmp_path)]) == 0
    (tmp_path / MANIFEST).unlink()
    (tmp_path / "2_tone_em_trace.png").write_text("a plot")
    earlier = contents(tmp_path)
    if manifest:
        (tmp_path / MANIFEST).write_text(manifest)
    (tmp_path / "notes.csv").write_text("mine")
    assert run(["decide", str(tmp_path)]) == 0  # Its manifest does not list the fit.
    assert fit_into(tmp_path) == 0
    assert contents(tmp_path / "earlier-fit-1") == earlier
    assert contents(tmp_path).keys() == {
        *outputs.fit_files(),
        MANIFEST,
        "notes.csv",
        "earlier-fit-1",
    }


def test_a_fit_that_would_hang_hdf5_is_refused(gibbs_fit, tmp_path):
    gibbs_fit.save(file := tmp_path / "fit.nc")
    whole = file.read_bytes()
    file.write_bytes(whole[:2500] + bytes(512) + whole[3012:])
    done = python("from bayescrowd.__main__ import main; main()", "decide", tmp_path)
    assert done.returncode == 2 and "is damaged" in done.stderr


def test_damage_anywhere_in_a_fit_is_refused_before_hdf5_sees_it(em_fit, tmp_path, monkeypatch):
    em_fit.save(file := tmp_path / "fit.nc")
    with xr.open_datatree(file) as tree:
        assert "confusion" in tree["posterior"]
    whole = file.read_bytes()
    monkeypatch.setattr(xr, "open_datatree", lambda *_, **__: pytest.fail("It was opened."))
    for at in (*range(1, 48), *range(48, len(whole), 499), len(whole) - 9, len(whole) - 1):
        flipped = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        for damaged in (flipped, whole[:at], whole[:at].ljust(len(whole), b"\0")):
            file.write_bytes(damaged)
            with pytest.raises(bc.InputError, match=r"is damaged.*run the fit again"):
                bc.load(file)


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["with_flags", "read_labels", "checksum"])
def test_a_swallowed_ctrl_c_still_stops_the_fit(fit_into, crowd, tmp_path, moment):
    out = tmp_path / "out"
    assert fit_into(out) == 0
    before = contents(out)
    crowd.labels.to_frame()[:-9].to_csv(labels := tmp_path / "labels.csv", index=False)
    done = python(SWALLOWING.format(moment), "fit", labels, "--method=em", "--out", out)
    assert (done.returncode, contents(out)) == (130, before)
    assert "KeyboardInterrupt" not in done.stderr


@pytest.mark.parametrize("reaction", ["time.sleep(600)", "raise ImportError"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_that_a_library_catches_still_stops_the_command(tmp_path, name, reaction):
    lines = f"try: signal.raise_signal(signal.{name})\n    except BaseException: pass\n    "
    done = simulating(lines + reaction, tmp_path)
    assert (done.returncode, done.stderr) == (130, "")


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


def test_the_compilation_cache_is_bounded_repaired_and_spares_other_files(tmp_path):
    def entries_after(number):
        done = simulating(COMPILE.format(number), tmp_path)
        assert (done.returncode, done.stderr) == (0, "")
        return {file: file.stat().st_size for file in cache.glob("*-cache")}

    (cache := tmp_path / "jax-compiled").mkdir(mode=0o700)
    with (mine := cache / "notes.txt").open("wb") as stream:
        stream.truncate(2**29)
    (entry,) = entries_after(1)
    os.truncate(entry, 50)
    assert entries_after(1)[entry] > 50
    os.truncate(entry, 2**28)
    assert list(entries_after(2)) not in ([], [entry]) and not entry.exists()
    assert mine.exists()


@pytest.mark.parametrize(("place", "mode"), [("jax-compiled", 0o770), (".", 0o777)])
def test_a_compilation_cache_that_others_can_write_is_not_used(tmp_path, place, mode):
    (tmp_path / place).mkdir(exist_ok=True)
    (tmp_path / place).chmod(mode)
    done = simulating(COMPILE.format(1), tmp_path)
    assert done.returncode == 0 and "other users can write" in done.stderr
    assert contents(tmp_path / "jax-compiled") == {}


def test_the_compilation_cache_can_be_turned_off(tmp_path):
    variables = {"BAYESCROWD_CACHE": "off", "XDG_CACHE_HOME": str(tmp_path)}
    assert simulating(COMPILE.format(1), tmp_path, **variables).returncode == 0
    assert contents(tmp_path) == {}
