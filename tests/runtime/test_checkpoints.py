import os
import resource
import warnings
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.cli.scale_options import checkpoint_for
from bayescrowd.runtime import checkpoint
from bayescrowd.writing import write_csv

pytestmark = pytest.mark.filterwarnings("ignore:The fit did not converge")
GIBBS = bc.Gibbs(warmup=300, draws=300)  # Blocks of 125: two in each half, then three.


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def stop_after(monkeypatch):
    """Lets an hour pass before each chance to save, and presses Ctrl-C after so many saves."""
    offer, state = checkpoint.Checkpoint.offer, {"saves": 0, "stop": None, "now": 0}
    monkeypatch.setattr(checkpoint, "time", SimpleNamespace(monotonic=lambda: state["now"]))

    def counted(*arguments):
        state["now"] += 3600
        offer(*arguments)
        state["saves"] += 1
        if state["saves"] == state["stop"]:
            raise KeyboardInterrupt

    def arm(saves):
        state.update(saves=0, stop=saves)
        return state

    monkeypatch.setattr(checkpoint.Checkpoint, "offer", counted)
    return arm


def stopped(labels, method, path):
    with pytest.raises(KeyboardInterrupt):
        bc.fit(labels, method=method, checkpoint=path)


def assert_same(one, other):
    np.testing.assert_equal(vars(one.estimate), vars(other.estimate))


@pytest.mark.parametrize("saves", [1, 2, 3, 5, 7])
def test_gibbs_resumes_exactly_from_every_phase(crowd, path, stop_after, saves):
    stop_after(saves)
    stopped(crowd.labels, GIBBS, path)
    counter = stop_after(None)
    resumed = bc.fit(crowd.labels, method=GIBBS, checkpoint=path)
    assert counter["saves"] == 7 - saves
    assert_same(resumed, bc.fit(crowd.labels, method=GIBBS))
    assert not list(path.parent.iterdir())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
def test_a_sample_too_large_to_keep_whole_resumes_exactly(path, stop_after):
    labels = bc.simulate(workers=100, classes=26).labels
    method = bc.Gibbs(chains=1, warmup=2, draws=1000, thin=1)
    stop_after(4)
    stopped(labels, method, path)
    resumed = bc.fit(labels, method=method, checkpoint=path)
    assert resumed.estimate.stride > 1
    assert_same(resumed, bc.fit(labels, method=method))


@pytest.mark.parametrize("saves", [2, 3])
def test_auto_resumes_exactly(crowd, path, stop_after, saves):
    method = bc.Gibbs(chains=2, warmup=20, draws=150)
    stop_after(saves)
    with pytest.raises(KeyboardInterrupt):
        bc.fit(crowd.labels, "auto", method, checkpoint=path)
    counter = stop_after(None)
    resumed = bc.fit(crowd.labels, "auto", method, checkpoint=path)
    assert counter["saves"] == 4 - saves
    assert_same(resumed, bc.fit(crowd.labels, "auto", method))


@pytest.mark.parametrize("saves", [1, 4])
def test_em_resumes_exactly_on_any_number_of_cores(crowd, path, stop_after, saves, monkeypatch):
    method = bc.EM(restarts=5, max_iter=1100, tol=0)  # Each start takes three turns.
    whole = bc.fit(crowd.labels, method=method)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0}, raising=False)
    stop_after(saves)
    stopped(crowd.labels, method, path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    assert_same(bc.fit(crowd.labels, method=method, checkpoint=path), whole)


@pytest.mark.slow
@pytest.mark.xdist_group("dawid-skene")
@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
def test_nuts_resumes_exactly(path, stop_after):
    # The shapes and settings of the conformance test, whose compilation this shares.
    crowd = bc.simulate(items=600, workers=8, per_item=6)
    labels = bc.read_labels(crowd.labels, gold=crowd.truth[:60])
    nuts = bc.NUTS(chains=1, warmup=150, draws=10, max_tree_depth=6)
    stop_after(1)
    stopped(labels, nuts, path)
    assert_same(*(bc.fit(labels, method=nuts, checkpoint=at) for at in (path, None)))


def test_a_checkpoint_of_another_run_is_refused_and_kept(crowd, path, stop_after):
    stop_after(1)
    stopped(crowd.labels, GIBBS, path)
    saved, same = path.read_bytes(), {"labels": crowd.labels, "method": GIBBS}
    for change, message in [
        ({"labels": bc.simulate(seed=1).labels}, "the labels"),
        ({"gold": crowd.truth[:3]}, "the gold"),
        ({"model": bc.DawidSkene(prior_diagonal=3)}, "the prior"),
        ({"method": replace(GIBBS, draws=301)}, r"draws \(then 300, now 301\)"),
        ({"seed": 1}, "seed"),
    ]:
        with pytest.raises(bc.InputError, match=f"differed in: {message}"):
            bc.fit(**same | change, checkpoint=path)
    assert path.read_bytes() == saved


def test_a_damaged_or_foreign_file_is_refused_and_kept(crowd, path, stop_after):
    stop_after(1)
    stopped(crowd.labels, GIBBS, path)
    whole = path.read_bytes()
    with zipfile.ZipFile(path) as file:
        inside = max(file.infolist(), key=lambda entry: entry.file_size).header_offset + 1000
    flipped = whole[:inside] + bytes([whole[inside] ^ 1]) + whole[inside + 1 :]
    for content in (whole[:-100], flipped, b"item,worker,label\n"):
        path.write_bytes(content)
        with pytest.raises(bc.InputError, match="damaged, or is not a checkpoint"):
            bc.fit(crowd.labels, method=GIBBS, checkpoint=path)
        assert path.read_bytes() == content


def test_a_fit_outlives_a_checkpoint_that_cannot_be_written(crowd, em_fit, path, stop_after):
    path.write_text("a file, where a folder is needed")
    with pytest.warns(bc.BayescrowdWarning, match="Cannot write the checkpoint") as heard:
        assert_same(bc.fit(crowd.labels, "dawid-skene", "em", checkpoint=path / "state"), em_fit)
    assert len(heard) == 1


def test_a_fit_outlives_a_full_disk_at_its_checkpoint(crowd, em_fit, path, stop_after):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.warns(bc.BayescrowdWarning, match="checkpoint.*Free some space"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            fit = bc.fit(crowd.labels, "dawid-skene", "em", checkpoint=path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_same(fit, em_fit)
    assert not list(path.parent.iterdir())


def test_the_command_resumes_and_spares_an_earlier_folder(crowd, tmp_path, stop_after, capsys):
    def contents():
        return {file.name: file.read_bytes() for file in out.iterdir()}

    out, labels = tmp_path / "out", tmp_path / "labels.csv"
    write_csv(crowd.labels.to_frame(), labels)
    command = ["fit", str(labels), "--out", str(out), "--warmup", "300", "--draws", "300"]
    assert run([*command, "--resume"]) == 0
    assert "no checkpoint" in capsys.readouterr().err
    earlier = contents()

    stop_after(5)
    assert run(command) != 0
    assert contents() == earlier
    assert run([*command, "--resume", "--seed", "1"]) == 2
    counter = stop_after(None)
    assert run([*command, "--resume"]) == 0
    assert "Resuming from" in capsys.readouterr().err
    assert counter["saves"] == 2
    assert all(contents()[name] == earlier[name] for name in earlier if name.endswith(".csv"))
    assert not checkpoint_for(out).exists()


def test_a_run_that_has_grown_resumes_exactly(path, stop_after):
    weak = bc.DawidSkene(prior_class=10, prior_diagonal=3, prior_off_diagonal=0.8)
    labels = bc.simulate(model=weak, per_item=2).labels
    method = bc.Gibbs(warmup=100, draws=250)  # Four blocks, and then it grows.
    with warnings.catch_warnings(action="ignore"):
        stop_after(5)
        stopped(labels, method, path)
        resumed, unbroken = (bc.fit(labels, method=method, checkpoint=at) for at in (path, None))
    assert resumed.summary()["thin"] > 1
    assert_same(resumed, unbroken)
