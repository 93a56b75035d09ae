import warnings
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.cli.scale_options import checkpoint_for
from bayescrowd.data.writing import write_csv
from bayescrowd.inference import em, recorder, restarts
from bayescrowd.runtime import checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:The chains mix slowly")
GIBBS = bc.Gibbs(warmup=300, draws=300)  # Blocks of 125: two in each half, then three.


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def stop_after(monkeypatch):
    """Saves at every chance, and presses Ctrl-C after the given number of saves."""
    monkeypatch.setattr(checkpoint, "FIRST_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "TIME_SHARE", np.inf)
    write, state = checkpoint.Checkpoint._write, {"saves": 0, "stop": None}

    def counted(*arguments):
        write(*arguments)
        state["saves"] += 1
        if state["saves"] == state["stop"]:
            raise KeyboardInterrupt

    def arm(saves):
        state.update(saves=0, stop=saves)
        return state

    monkeypatch.setattr(checkpoint.Checkpoint, "_write", counted)
    return arm


def stopped(labels, method, path):
    with pytest.raises(KeyboardInterrupt):
        bc.fit(labels, method=method, checkpoint=path)


def assert_same(one, other):
    np.testing.assert_equal(vars(one.estimate), vars(other.estimate))


@pytest.mark.parametrize("saves", [1, 2, 3, 5, 7])
def test_gibbs_resumes_exactly_from_every_phase(crowd, path, stop_after, saves, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_BYTES", 2**17)  # A thinned sample must resume too.
    stop_after(saves)
    stopped(crowd.labels, GIBBS, path)
    counter = stop_after(None)
    resumed = bc.fit(crowd.labels, method=GIBBS, checkpoint=path)
    assert counter["saves"] == 7 - saves
    assert resumed.estimate.stride > 1
    assert_same(resumed, bc.fit(crowd.labels, method=GIBBS))
    assert not list(path.parent.iterdir())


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


@pytest.mark.parametrize("saves", [1, 9])
def test_em_resumes_exactly_on_any_number_of_cores(crowd, path, stop_after, saves, monkeypatch):
    whole = bc.fit(crowd.labels, method="em")
    monkeypatch.setattr(em, "MOST_WORK_AT_ONCE", 15_000)
    stop_after(saves)
    stopped(crowd.labels, "em", path)
    monkeypatch.setattr(restarts, "available_cores", lambda: 3)
    assert_same(bc.fit(crowd.labels, method="em", checkpoint=path), whole)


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
    labels = bc.simulate(model=weak, per_item=3).labels
    method = bc.Gibbs(warmup=100, draws=250)  # Four blocks, and then it grows.
    with warnings.catch_warnings(action="ignore"):
        stop_after(5)
        stopped(labels, method, path)
        resumed, unbroken = (bc.fit(labels, method=method, checkpoint=at) for at in (path, None))
    assert resumed.summary()["thin"] > 1
    assert_same(resumed, unbroken)
