"""The ordinal model as it is used, on raters who were not drawn from it."""

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.results.history import carry_over
from tests.ratings.panel import FAULTY, N_ITEMS, PER_ITEM, RATERS, fitted, holds, panel
from tests.reference import fit_quietly

pytestmark = pytest.mark.xdist_group("ratings")
NAMES = {1: "awful", 2: "poor", 3: "fair", 4: "good", 5: "superb"}


def by_worker(fit):
    return fit.workers().set_index("worker").loc[RATERS.index]


@pytest.mark.slow
def test_intervals_hold_scores_and_biases_and_plain_ratings_draw_no_warning():
    scores, biases, noises = [], [], []
    for seed in range(4):
        (frame, true), fit = panel(seed), fitted(seed)
        items, workers = fit.items().set_index("item").loc[true.index], by_worker(fit)
        mean_rating = frame.groupby("item")["label"].mean()
        assert items["score"].corr(true) > mean_rating.corr(true) + 0.03
        assert items["score"].between(1, 5).all()
        scores += [*holds(items, "score", true)]
        biases += [*holds(workers, "bias", RATERS["bias"])]
        noises += [*holds(workers, "noise", RATERS["noise"])]
    assert 0.86 < np.mean(scores) < 0.94
    assert min(np.mean(biases), np.mean(noises)) > 0.75


@pytest.mark.slow
def test_the_models_own_crowd_is_recovered():
    crowd = bc.simulate(model="ordinal", items=N_ITEMS, workers=8, classes=5, per_item=PER_ITEM)
    fit = bc.fit(crowd.labels, "ordinal")
    for name in ("class_prior", "accuracy", "bias", "slope", "noise", "within_one"):
        low, high = np.quantile(fit.estimate.draws[name], [0.002, 0.998], axis=(0, 1))
        assert ((low <= crowd.parameters[name]) & (crowd.parameters[name] <= high)).all(), name
    items = fit.items()
    assert (items["label"] == crowd.truth.array).mean() == pytest.approx(
        items["confidence"].mean(), abs=0.07
    )
    assert {"bias", "noise"} <= set(fit.to_arviz(draws=20).posterior.data_vars)


@pytest.mark.slow
def test_gibbs_finds_which_group_has_the_higher_scores():
    frame, true = panel()
    groups = (true > 3).map({False: "low", True: "top"})
    fit = fit_quietly(frame, "ordinal", bc.Gibbs(chains=1, warmup=50, draws=50), groups=groups)
    high = fit.groups().query("`class` == '4'").set_index("group")["estimate"]
    assert high["low"] < 0.1 < 0.4 < high["top"]


def test_within_one_is_how_often_a_rating_is_next_to_the_true_level():
    frame, true = panel()
    near = (frame["label"] - true.round()[frame["item"]].to_numpy()).abs() <= 1
    wanted = near.groupby(frame["worker"]).mean()[RATERS.index]
    np.testing.assert_allclose(by_worker(fitted())["within_one"], wanted, atol=0.06)


def test_em_climbs_to_nearly_the_posterior_mean():
    point, sampled = fitted(method="em"), fitted()
    assert (np.diff(point.trace()) > -1e-8).all()
    np.testing.assert_allclose(point.items()["score"], sampled.items()["score"], atol=0.12)
    np.testing.assert_allclose(point.workers()["bias"], sampled.workers()["bias"], atol=0.05)
    assert point.workers()["bias_low"].isna().all()


@pytest.mark.filterwarnings("ignore:This is a point fit")
@pytest.mark.parametrize("method", ["gibbs", "em"])
@pytest.mark.parametrize("bar", [{"min_accuracy": 0.45}, {"min_reliability": 0.42}])
def test_decide_keeps_the_biased_and_blocks_the_noisy(method, bar):
    table = bc.decide(fitted(method=method), **bar).workers().set_index("worker")
    assert table.loc[list(FAULTY), "kind"].tolist() == ["strict", "lenient", "noisy", "guesser"]
    assert set(table.drop(list(FAULTY))["kind"]) == {"informative"}
    assert table.loc[["strict", "lenient"], "verdict"].tolist() == ["keep", "keep"]
    assert table.index[table["verdict"] == "block"].tolist()[0] == "spammer"
    assert table.loc["noisy", "p_below"] > 0.8


def test_reliability_is_the_squared_correlation_with_the_true_score():
    frame, true = panel()
    pairs = frame.assign(true=true[frame["item"]].to_numpy()).groupby("worker")[["label", "true"]]
    wanted = pairs.apply(lambda own: own["label"].corr(own["true"]) ** 2)
    table = bc.decide(fitted(), min_reliability=0.3).workers().set_index("worker")
    np.testing.assert_allclose(table["reliability"], wanted[table.index], atol=0.1)


def test_a_worker_who_always_gives_the_top_mark_is_a_guesser_and_not_lenient():
    frame, _ = panel()
    frame.loc[frame["worker"] == "spammer", "label"] = 5
    with pytest.warns(bc.BayescrowdWarning, match="point fit"):
        table = bc.decide(bc.fit(frame, "ordinal", "em"), 0.5).workers().set_index("worker")
    assert table.loc["spammer", ["kind", "verdict"]].tolist() == ["guesser", "block"]


def test_the_queue_starts_with_the_least_certain_scores():
    queue = bc.decide(fitted()).relabel()
    width = fitted().items().set_index("item").eval("score_high - score_low")[queue["item"]]
    assert width[:30].min() > width[-30:].max()


@pytest.mark.slow
def test_gold_shows_that_the_whole_crowd_is_lenient():
    frame, true = panel(shift=0.6)
    with pytest.warns(bc.BayescrowdWarning, match="nearest level"):
        fit = bc.fit(frame, "ordinal", "em", gold=true[:60])
    items = fit.items().set_index("item").loc[true.index]
    assert (items["label"][:60].astype(int) == true[:60].round()).all()
    assert abs((items["score"] - true).mean()) < 0.1
    np.testing.assert_allclose(fit.workers()["bias"].mean(), 0.6, atol=0.15)


@pytest.mark.slow
def test_predict_and_history_correct_a_batch_that_only_the_strict_worker_rated():
    frame, true = panel(7)
    batch = frame[frame["worker"] == "strict"]
    assert (batch["label"] - true[batch["item"]].to_numpy()).mean() < -0.8
    predicted = bc.predict(fitted(), batch)
    assert list(predicted) == list(fitted().items())
    assert holds(predicted, "score", true[predicted["item"]]).mean() > 0.82
    later = bc.fit(batch, "ordinal", "em", history=fitted())
    for items in (predicted, later.items()):
        assert abs((items["score"] - true[items["item"]].to_numpy()).mean()) < 0.2


def test_named_levels_follow_the_given_order_and_are_refused_without_one():
    frame = panel()[0].assign(label=lambda frame: frame["label"].map(NAMES))
    with pytest.raises(bc.InputError, match="--classes"):
        bc.fit(frame, "ordinal")
    fit = bc.fit(frame, "ordinal", "em", classes=NAMES.values())
    np.testing.assert_allclose(fit.items()["score"], fitted(method="em").items()["score"])
    with pytest.warns(bc.BayescrowdWarning, match="do not behave like a scale"):
        bc.fit(frame, "ordinal", "em", classes=sorted(NAMES.values()))


@pytest.mark.slow
def test_classes_with_no_order_draw_a_warning():
    shape = {"items": N_ITEMS, "workers": 8, "classes": 5, "per_item": PER_ITEM}
    with pytest.warns(bc.BayescrowdWarning, match="do not behave like a scale"):
        bc.fit(bc.simulate(model="one-coin", **shape).labels, "ordinal", "em")


def test_ratings_that_tell_nothing_draw_a_warning():
    frame = panel()[0].assign(
        label=lambda frame: frame["label"].sample(frac=1, random_state=0).array
    )
    with pytest.warns(bc.BayescrowdWarning, match="agree no more than chance"):
        bc.fit(frame, "ordinal", "em")


def test_a_plain_fit_notes_the_model_only_for_a_scale(em_fit):
    notes = fit_quietly(panel()[0], "dawid-skene", "em").summary()["notes"]
    assert ["--model ordinal" in note for note in notes] == [True]
    assert em_fit.summary()["notes"] == []


def test_what_does_not_apply_is_refused(em_fit):
    with pytest.raises(bc.InputError, match="takes no --prior-diagonal"):
        bc.Ordinal(prior_diagonal=3)
    with pytest.raises(bc.InputError, match="says nothing of scores"):
        bc.plan(fitted())
    with pytest.raises(bc.InputError, match="no class to find"):
        bc.decide(fitted(), min_sensitivity=0.5)
    with pytest.raises(bc.InputError, match="is for ratings"):
        bc.decide(em_fit, min_reliability=0.5)


@pytest.mark.slow
def test_the_commands_on_a_saved_fit(tmp_path, capsys):
    panel()[0].to_csv(tmp_path / "labels.csv", index=False)
    out = str(tmp_path / "fit")
    assert run(["fit", str(tmp_path / "labels.csv"), "--model", "ordinal", "--out", out]) == 0
    written = pd.read_csv(f"{out}/items.csv")
    np.testing.assert_allclose(written["score_low"], fitted().items()["score_low"], atol=1e-6)
    assert run(["decide", out, "--min-accuracy", "0.5"]) == 0
    assert run(["report", out, "--min-reliability", "0.3"]) == 0
    assert "Strict: 'strict'." in capsys.readouterr().out
    page = (tmp_path / "fit/report.html").read_text()
    assert "Strict, lenient or noisy" in page and "at a bar of 30% reliability" in page
    assert "no check found a fault" in page
    bias = bc.load(out).workers().set_index("worker").loc["strict"]
    assert f">{bias['bias_low']:+.2f} to {bias['bias_high']:+.2f}<" in page


@pytest.mark.slow
def test_a_history_gives_named_levels_their_order_and_another_scale_draws_a_warning():
    first, second = (panel(seed)[0] for seed in (0, 1))
    named = [frame.assign(label=frame["label"].map(NAMES)) for frame in (first, second)]
    earlier = bc.fit(named[0], "ordinal", "em", classes=NAMES.values())
    later = bc.fit(named[1], "ordinal", "em", history=earlier)
    assert list(later.labels.classes) == list(NAMES.values())
    assert later.items().set_index("item")["score"].corr(panel(1)[1]) > 0.9
    with pytest.raises(bc.InputError, match="--classes"):
        bc.fit(named[1].replace("awful", "dire"), "ordinal", "em", history=earlier)
    longer = bc.read_labels(second.assign(label=2 * second["label"]), ordered=True)
    assert "past the ends" in carry_over(fitted(method="em"), longer, ordered=True)[2][0].message


@pytest.mark.slow
def test_raters_who_reverse_the_scale_do_not_shrink_it():
    frame, true = panel()
    turned = frame["worker"].isin(["usual1", "usual2", "noisy"])
    fit = bc.fit(frame.assign(label=frame["label"].mask(turned, 6 - frame["label"])), "ordinal")
    assert holds(fit.items().set_index("item").loc[true.index], "score", true).mean() > 0.85
    kinds = bc.decide(fit, 0.5).workers().set_index("worker")["kind"]
    assert set(kinds[["usual1", "usual2", "noisy"]]) == {"consistently-wrong"}


def test_copies_of_a_noisy_rater_do_not_take_over_the_scores():
    frame, true = panel()
    noisy = frame[frame["worker"] == "noisy"]
    others = frame[~frame["worker"].isin(["spammer", "usual3"])]
    frame = pd.concat([others, noisy.assign(worker="spammer"), noisy.assign(worker="usual3")])
    with pytest.warns(bc.BayescrowdWarning, match="'noisy', 'spammer', 'usual3' nearly always"):
        fit = bc.fit(frame, "ordinal", "em")
    mean_rating = frame.groupby("item")["label"].mean()
    assert fit.items().set_index("item")["score"].corr(true) > mean_rating.corr(true)
