import json
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayescrowd as bc
from bayescrowd.inference import recorder
from bayescrowd.results.arviz_bridge import arviz
from bayescrowd.results.history import carry_over
from bayescrowd.results.storage import FORMAT_VERSION
from tests.reference import fit_quietly

SAVED = Path(__file__).parent / "saved"


def assert_same(fit, loaded):
    for table in ("items", "workers", "confusion", "classes"):
        pd.testing.assert_frame_equal(
            getattr(loaded, table)(), getattr(fit, table)(), check_exact=True
        )
    assert loaded.summary() == fit.summary()
    assert loaded.labels.to_frame().equals(fit.labels.to_frame())
    np.testing.assert_array_equal(loaded.labels.gold, fit.labels.gold)


@pytest.fixture
def saved(gibbs_fit, tmp_path):
    gibbs_fit.save(tmp_path / "fit.nc")
    return tmp_path / "fit.nc"


def test_the_learned_prior_is_saved_and_not_learned_again(saved, gibbs_fit, monkeypatch):
    monkeypatch.setattr("bayescrowd.population.prior.fit_crowd", None)
    loaded = bc.load(saved)
    assert loaded.summary()["learned_prior"] and loaded.prior().equals(gibbs_fit.prior())
    assert loaded.prior()["concentration"].nunique() > 2


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")  # The fits are tiny.
def test_a_fit_from_before_the_learned_prior_keeps_its_fixed_one_and_still_serves():
    old = bc.load(SAVED / "a9b3400_default.nc")
    assert not old.summary()["learned_prior"]
    assert set(old.prior()["concentration"]) == {1.8, 0.35}
    assert len(bc.decide(old, 0.6).workers()) == 5 and len(bc.check(old).sensitivity()) == 5
    batch = old.labels.to_frame()
    later = bc.fit(batch.assign(item="new" + batch["item"]), method="em", history=old)
    assert later.history.counts.sum() == pytest.approx(len(batch))


def test_any_text_survives(gibbs_fit, tmp_path):
    odd = ["=1+1", "007", "7", "NA", "naïve 名", "a\0b", "two\nlines", "$x$"]
    workers = pd.Index(odd + [f"w{number}" for number in range(12)])
    labels = replace(gibbs_fit.labels, worker_ids=workers, classes=pd.Index(["worker", "", "a/b"]))
    fit = replace(gibbs_fit, labels=labels)
    fit.save(tmp_path / "fit.nc")
    assert_same(fit, bc.load(tmp_path))


def test_arviz_opens_the_file(saved, gibbs_fit):
    confusion = arviz().from_netcdf(saved).posterior["confusion"]
    assert confusion.dims == ("chain", "draw", "worker", "true", "given")
    expected = gibbs_fit.confusion().query("worker == '12' and true == '1' and given == '2'")
    mean = confusion.sel(worker="12", true="1", given="2").mean()
    assert float(mean) == pytest.approx(expected["estimate"].item())


def test_priors_and_history_survive(crowd, em_fit, tmp_path):
    model = bc.DawidSkene(prior_class=np.arange(1, 4), worker_priors={"2": np.eye(3) + 1})
    fit = fit_quietly(bc.simulate(seed=1).labels, model, "em", history=em_fit, gold=crowd.truth[:5])
    fit.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path)
    assert_same(fit, loaded)
    np.testing.assert_array_equal(loaded.history.counts, fit.history.counts)
    np.testing.assert_array_equal(loaded.trace(), fit.trace())
    refit = fit_quietly(loaded.labels, loaded.model, loaded.method, history=em_fit)
    assert refit.workers().equals(fit.workers())


@pytest.mark.filterwarnings("ignore:The fit did not converge")
@pytest.mark.parametrize("method", ["em", bc.Gibbs(chains=2, warmup=20, draws=100)])
def test_thinned_corrected_draws_survive_beside_the_first_layers(
    crowd, method, tmp_path, monkeypatch
):
    monkeypatch.setattr(recorder, "MOST_BYTES", 50_000)
    fit = fit_quietly(crowd.labels, method=method, gold=crowd.truth[:30], random_gold=True)
    fit.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path)
    assert fit.reported.stride > 1
    assert_same(fit, loaded)
    np.testing.assert_equal(loaded.estimate.draws, fit.estimate.draws)
    np.testing.assert_equal(loaded.reported.draws, fit.reported.draws)
    assert bc.predict(loaded, crowd.labels).equals(bc.predict(fit, crowd.labels))


@pytest.mark.parametrize("kept", [8, 40])
def test_few_kept_draws_give_a_full_interval_or_none(crowd, gibbs_fit, kept, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_BYTES", 4 * kept * gibbs_fit.estimate.confusion_mean.size)
    table = bc.fit(crowd.labels, "dawid-skene").confusion()
    draws = gibbs_fit.estimate.draws["confusion"].reshape(-1, len(table))
    held = np.mean((table["low"].to_numpy() < draws) & (draws < table["high"].to_numpy()))
    assert table["low"].isna().all() if kept < 19 else held == pytest.approx(0.9, abs=0.02)


def test_a_thinned_fit_survives(crowd, gibbs_fit, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_BYTES", 450_000)
    fit = bc.fit(crowd.labels, "dawid-skene")
    assert fit.summary()["confusion_stride"] == 20
    assert fit.items().equals(gibbs_fit.items())
    np.testing.assert_allclose(
        fit.workers().iloc[:, 2:], gibbs_fit.workers().iloc[:, 2:], atol=0.02
    )
    fit.save(tmp_path / "fit.nc")
    assert_same(fit, bc.load(tmp_path))


def test_a_failed_save_leaves_the_old_file(saved, em_fit, monkeypatch):
    def fail(self, path, **options):
        path.write(b"half")
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(xr.DataTree, "to_netcdf", fail)
    with pytest.raises(bc.InputError, match="No space"):
        em_fit.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[: len(data) // 2] + bytes(64) + data[len(data) // 2 + 64 :],
    ],
)
def test_a_damaged_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(bc.InputError, match="damaged"):
        bc.load(saved)


def test_a_newer_a_foreign_and_a_missing_file_are_told_apart(saved, tmp_path):
    with h5py.File(saved, "r+") as file:
        file.attrs["bayescrowd_format"] = FORMAT_VERSION + 1
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    for name, message in [
        ("fit", "Upgrade"),
        ("other", "not a bayescrowd"),
        ("no", "no saved fit"),
    ]:
        with pytest.raises(bc.InputError, match=message):
            bc.load(tmp_path / f"{name}.nc")


@pytest.mark.filterwarnings(
    "ignore::bayescrowd.errors.BayescrowdWarning"
)  # The kept fits are tiny.
@pytest.mark.parametrize(
    "kept",
    [
        *(f"format_{n + 1}" for n in range(FORMAT_VERSION)),
        "a9b3400",
        "ba67fac",
        "50b9c33",
        "66c6532",
        "e6b97ba",
    ],
)
def test_fits_of_every_released_format_open_whole(kept):
    expected = json.loads((SAVED / f"{kept}.json").read_text())
    assert expected
    for name, figures in expected.items():
        fit = bc.load(SAVED / name)
        assert fit.summary().items() >= figures.pop("summary").items()
        for table, columns in figures.items():
            old = pd.DataFrame(columns).map(lambda cell: np.nan if cell is None else cell)
            now = getattr(fit, table)()[list(old)].head(len(old))
            pd.testing.assert_frame_equal(now, old, check_dtype=False)
        assert len(bc.predict(fit, fit.labels)) == fit.labels.n_items


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")  # The fits are tiny.
@pytest.mark.parametrize("name", ["format_1_auto", "format_2_kinds", "ba67fac_auto_known"])
def test_an_auto_blend_is_given_the_two_layers_and_serves_every_use(name, tmp_path):
    old = bc.load(SAVED / f"{name}.nc")
    old.save(tmp_path / "fit.nc")
    again = bc.load(tmp_path)
    assert again.summary() == old.summary() and again.workers().equals(old.workers())
    assert len(old.items()) == old.labels.n_items == len(bc.decide(old, 0.7).training())
    same = bc.predict(again, old.labels)["label"] == old.items()["label"]
    assert same.mean() > 0.85
    confidence = old.items()["confidence"][old.labels.gold < 0].mean()
    assert bc.plan(old, max_per_item=2).current == pytest.approx(confidence, abs=0.02)
    assert bc.check(old).summary()["model"] == "auto" and "posterior" in old.to_arviz()
    batch = old.labels.to_frame().assign(item=lambda rows: "new" + rows["item"])
    assert bc.fit(batch, method="em", history=old).workers()["p_changed"].notna().all()


def test_a_fit_of_format_1_is_saved_again_in_the_latest_and_still_serves(tmp_path):
    old = bc.load(SAVED / "format_1_history.nc")
    old.save(tmp_path / "fit.nc")
    with h5py.File(SAVED / "format_1_history.nc") as before, h5py.File(tmp_path / "fit.nc") as now:
        formats = before.attrs["bayescrowd_format"], now.attrs["bayescrowd_format"]
    assert formats == (1, FORMAT_VERSION)
    assert_same(old, bc.load(tmp_path))
    assert old.workers()["p_changed"].isna().all()
    batch = old.labels.to_frame()
    later = fit_quietly(batch.assign(item="new" + batch["item"]), "auto", "em", history=old)
    assert later.workers()["p_changed"].lt(0.5).all()


@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")  # The fits are tiny.
def test_saved_questions_of_format_2_still_decide_predict_and_carry_history():
    fits = bc.load(SAVED / "format_2_questions.nc")
    for table, columns in json.loads((SAVED / "format_2_questions.json").read_text()).items():
        old = pd.DataFrame(columns).map(lambda cell: np.nan if cell is None else cell)
        pd.testing.assert_frame_equal(getattr(fits, table)()[list(old)], old, check_dtype=False)
    assert "(all)" in set(bc.decide(fits, 0.5).workers()["question"])
    batch = pd.DataFrame({"item": "new", "worker": [*"ab"], "mark": "good", "tags": "x"})
    assert bc.predict(fits, batch)["label"].tolist() == ["good", "1", "0"]
    past = carry_over(fits["mark"], fits["mark"].labels, ordered=True)[1]
    assert past.counts.sum() == pytest.approx(fits["mark"].labels.n_labels)
