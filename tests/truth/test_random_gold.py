"""Random gold, against simulated truth and the exact Beta posterior."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import bayescrowd as bc
from bayescrowd.data.labels import NO_GOLD, Partition, Probabilities, from_codes, select
from bayescrowd.inference import recorder
from bayescrowd.results.tables import interval
from bayescrowd.truth.sampling import measuring_gold
from tests.crowds import sharing_errors
from tests.reference import fit_quietly

SHORT = bc.Gibbs(chains=2, warmup=50, draws=300)
BIASED = np.array([[0.95, 0.7], [0.65, 0.95]])  # [group, class]: the chance of a right answer


def from_answers(answers, n_classes=2):
    item, worker = np.indices(answers.shape).reshape(2, -1)
    return from_codes(item, worker, answers.ravel(), (*answers.shape, n_classes))


def judged(rng, shares, size, right=0.85):
    """Groups of one size, and three judges who mostly err together."""
    group = np.repeat(np.arange(len(shares), dtype=np.int32), size)
    truth = (rng.random(len(group)) < np.asarray(shares)[group]).astype(int)
    shared, own = rng.random((len(group), 1)), rng.random((len(group), 3))
    luck = np.where(rng.random(own.shape) < 0.7, shared, own)
    is_right = luck < np.broadcast_to(right, (len(shares), 2))[group, truth, None]
    labels = from_answers(np.where(is_right, truth[:, None], 1 - truth[:, None]))
    groups = Partition(group, pd.RangeIndex(len(shares)).astype("str"))
    return replace(labels, groups=groups if len(shares) > 1 else None), truth


def with_gold(labels, truth, known):
    return replace(labels, gold=np.where(known, truth, NO_GOLD).astype(np.int32), random_gold=True)


def sampled(labels, truth, size, rng):
    return with_gold(labels, truth, rng.permutation(len(truth)) < size)


def corrected(labels, seed, model="auto"):
    fit = fit_quietly(labels, model, bc.EM(restarts=1), seed=seed)
    return replace(fit.reported, findings=fit.findings)


def held(draws, true):
    low, high = interval(draws, 0.9)
    return (low <= true) & (true <= high)


def width(draws):
    low, high = interval(draws, 0.9)
    return high - low


@pytest.mark.slow
@pytest.mark.parametrize(("rates", "model"), [((0.15, 0.15), "dawid-skene"), ((0.3, 0.05), "auto")])
def test_intervals_hold_when_judges_favour_one_group(rates, model):
    shares, found = np.array([0.67, 0.6]), []
    by_class = np.column_stack([1 - shares, shares])
    for seed in range(25):
        rng = np.random.default_rng([seed, 1])
        labels, truth = judged(rng, shares, 600, BIASED)
        known = rng.random(len(truth)) < np.array(rates)[labels.groups.codes]
        draws = corrected(with_gold(labels, truth, known), seed, model).draws
        groups, joint = draws["group_shares"][..., 1], by_class * BIASED
        found.append(
            [
                held(groups[..., 0] - groups[..., 1], 0.07),
                held(draws["class_prior"][..., 1], shares.mean()),
                held(draws["accuracy"], joint.sum() / 2).mean(),
                held(draws["confusion"][..., 1, 1], joint[:, 1].sum() / shares.sum()).mean(),
            ]
        )
    assert np.mean(found, 0).min() >= 0.75
    assert 0.83 < np.mean(found) < 0.98


def test_all_gold_gives_the_beta_posterior():
    labels, truth = judged(np.random.default_rng(0), [0.3], 300)
    estimate = corrected(with_gold(replace(labels, groups=None), truth, True), 0)
    right = (labels.label == truth[labels.item])[labels.worker == 0].sum()
    for name, index, count in (("class_prior", 1, truth.sum()), ("accuracy", 0, right)):
        exact = stats.beta(count + 0.5, 300.5 - count).interval(0.9)
        assert interval(estimate.draws[name][..., index], 0.9) == pytest.approx(exact, abs=0.006)
    assert (estimate.item_probabilities[np.arange(300), truth] == 1).all()
    assert "group_shares" not in estimate.draws


@pytest.mark.slow
def test_much_gold_gives_the_textbook_standard_error():
    """The labels say nothing."""
    rng = np.random.default_rng(0)
    labels, truth = judged(rng, [0.4], 12_000, 0.5)
    share = corrected(sampled(labels, truth, 3000, rng), 0).draws["class_prior"][..., 1]
    assert share.std() == pytest.approx(np.sqrt(0.4 * 0.6 / 3000), rel=0.12)


@pytest.mark.slow
def test_a_model_that_copies_the_crowd_does_not_outrank_a_better_one():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=3000)
    usual = truth ^ (rng.random(3000) < 0.2)
    flips = rng.random((3000, 5)) < [0.05, 0.05, 0.05, 0.02, 0.08]
    labels = from_answers(np.column_stack([usual] * 4 + [truth]) ^ flips)
    accuracy = corrected(sampled(labels, truth, 200, rng), 0).draws["accuracy"][0]
    assert (accuracy[:, 4] > accuracy[:, 3]).mean() > 0.99
    # Workers who err together are compared more sharply than their own intervals suggest.
    assert (accuracy[:, 3] - accuracy[:, 0]).std() < 0.6 * np.hypot(*accuracy[:, [0, 3]].std(0))


@pytest.mark.slow
def test_small_groups_borrow_strength():
    rng = np.random.default_rng(0)
    shares = rng.beta(8, 12, 100)
    labels, truth = judged(rng, shares, 15)
    draws = corrected(sampled(labels, truth, 200, rng), 0).draws
    groups = draws["group_shares"][..., 1]
    assert held(groups, shares).mean() >= 0.84  # two standard errors under 0.9
    assert width(groups).mean() < 0.45  # Two gold items alone would give over 0.6.
    assert draws["class_prior"][..., 1] == pytest.approx(groups.mean(2))


def test_a_class_that_the_gold_missed_is_not_ruled_out():
    rng = np.random.default_rng(0)
    labels, truth = judged(rng, [0.01], 2000)
    known = (truth == 0) & (rng.random(2000) < 0.05)
    draws = corrected(with_gold(labels, truth, known), 0).draws
    assert held(draws["class_prior"][..., 1], 0.01)
    assert (width(draws["confusion"][..., 1, 1]) > 0.5).all()


def test_workers_who_saw_little_or_no_gold(monkeypatch):
    monkeypatch.setattr(recorder, "MOST_BYTES", 2**22)
    rng = np.random.default_rng(0)
    truth, skill = rng.integers(4, size=2000), rng.uniform(0.4, 0.9, 151)
    item, worker = np.repeat(np.arange(2000), 2), rng.integers(150, size=4000)
    label = np.where(rng.random(4000) < skill[worker], truth[item], rng.integers(4, size=4000))
    labels = sampled(from_codes(item, worker, label, (2000, 151, 4)), truth, 60, rng)
    estimate = corrected(labels, 0)
    # With two labels an item, the learned prior takes the workers for more alike than they are.
    assert held(estimate.draws["accuracy"], skill + (1 - skill) / 4).mean() > 0.8
    assert estimate.draws["confusion"].shape == (1, -(-1000 // estimate.stride), 151, 4, 4)
    assert estimate.stride > 1
    assert estimate.draws["confusion"].sum(-1) == pytest.approx(1, abs=1e-5)


@pytest.mark.slow
def test_probabilities_narrow_the_share_of_items_without_labels():
    rng = np.random.default_rng(0)
    labels, truth = judged(rng, [0.4], 3000)
    labels = sampled(select(labels, labels.item < 100), truth, 150, rng)
    p = expit(3 * (2 * truth - 1) + 2 * rng.normal(size=3000) + 1)
    values = np.column_stack([1 - p, p])[:, None]
    values[:50] = np.nan
    helped = replace(
        labels,
        probabilities=Probabilities(values, pd.Index(["classifier"])),
        kinds=Partition(np.array([0, 0, 1], np.int32), pd.Index(["model", "person"])),
    )
    alone, both = (corrected(each, 0).draws["class_prior"][..., 1] for each in (labels, helped))
    assert width(both) < 0.7 * width(alone)
    assert both.mean() == pytest.approx(truth.mean(), abs=0.05)


@pytest.mark.parametrize(
    ("choose", "cause"),
    [
        (lambda labels, truth: labels.votes().min(1) > 0, "disputed"),
        (lambda labels, truth: truth == 1, "most votes for"),
        (lambda labels, truth: labels.groups.codes == 0, "none in 1 of the 2 groups"),
    ],
)
def test_gold_that_was_picked_draws_a_warning(choose, cause):
    rng = np.random.default_rng(0)
    labels, truth = judged(rng, [0.5, 0.4], 1000)
    known = choose(labels, truth) & (rng.random(2000) < 0.15)
    warning = corrected(with_gold(labels, truth, known), 0).findings[0].message
    assert cause in warning
    assert "--random-gold" in warning


@pytest.mark.slow
@pytest.mark.parametrize(("groups", "gold"), [(1, 20), (4, 200), (100, 100)])
def test_random_gold_seldom_draws_it(groups, gold):
    rng = np.random.default_rng(0)
    labels, truth = judged(rng, rng.random(groups), 1000 // groups)
    labels = select(labels, rng.random(labels.n_labels) < 0.8)
    p = np.full((labels.n_items, 2), 0.5)
    warned = [measuring_gold(sampled(labels, truth, gold, rng), p)[1] for _ in range(500)]
    assert np.mean(list(map(len, warned))) < 0.015


@pytest.mark.slow
def test_a_guesser_among_many_classes_is_not_pooled_with_good_workers():
    rng = np.random.default_rng(0)
    truth = rng.integers(8, size=240)
    knows = rng.random((240, 6)) < [0, 0.8, 0.8, 0.8, 0.8, 0.8]
    labels = from_answers(np.where(knows, truth[:, None], rng.integers(8, size=(240, 6))), 8)
    confusion = corrected(sampled(labels, truth, 100, rng), 0).confusion_mean
    assert confusion[0].diagonal().mean() == pytest.approx(1 / 8, abs=0.07)


def test_gold_from_a_second_source_is_not_silently_taken_for_random():
    labels, truth = judged(np.random.default_rng(0), [0.3, 0.6], 50)
    random = bc.read_labels(labels, gold=pd.Series(truth)[::4], random_gold=True)
    with pytest.warns(bc.BayescrowdWarning, match="came with the class of 25 other items"):
        bc.read_labels(random, gold=pd.Series(truth)[1::4])
    assert (bc.read_labels(random, gold=pd.Series(truth)[::2]).gold != NO_GOLD).sum() == 50


def test_it_judges_workers_who_each_use_one_class():
    rng = np.random.default_rng(0)
    truth, vote = rng.integers(2, size=600), np.repeat([0, 1], 3)
    fires = rng.random((600, 6)) < np.where(truth[:, None] == vote, 0.6, [0.05, 0.05, 0.6] * 2)
    item, worker = np.nonzero(fires)
    table = pd.DataFrame({"item": item, "worker": worker, "label": vote[worker]})
    gold = pd.Series(truth)[np.unique(item)[::3]]
    with pytest.warns(bc.BayescrowdWarning, match="rest on the random gold"):
        verdicts = bc.decide(bc.fit(table, method="em", gold=gold, random_gold=True), 0.7).workers()
    assert verdicts.sort_values("worker")["verdict"].tolist() == ["keep", "keep", "block"] * 2


def test_a_large_group_with_two_gold_items_gets_a_wide_interval_and_a_warning():
    labels, truth = judged(np.random.default_rng(0), [0.5, 0.5], 1000)
    estimate = corrected(
        with_gold(labels, truth, np.isin(np.arange(2000), np.r_[:200, 1000:1002])), 0
    )
    low, high = interval(estimate.draws["group_shares"][..., 1], 0.9)
    assert (high - low)[1] > 3 * (high - low)[0]
    assert "fewer than 10 gold items in" in estimate.findings[0].message


@pytest.fixture(scope="module")
def misled():
    """A crowd that shares its errors, its truth by item id, and its fit without gold."""
    labels, truth, _ = sharing_errors(1000, 20, [0.5, 0.3, 0.2], 6)
    return labels, pd.Series(truth, labels.item_ids).astype(str), fit_quietly(labels, method=SHORT)


def error_range(fit):
    return np.diff([fit.summary()[f"expected_errors_{end}"] for end in ("low", "high")]).item()


@pytest.mark.slow
@pytest.mark.parametrize("declared", [True, False])
def test_random_gold_narrows_the_intervals_as_far_as_was_foretold(misled, declared):
    labels, truth, before = misled
    gold = truth.sample(100, random_state=0)
    after = fit_quietly(labels, method=SHORT, gold=gold, random_gold=declared)
    assert after.summary()["n_measuring_gold"] == 100
    assert (
        width(after.reported.draws["accuracy"]).mean()
        < 0.8 * width(before.reported.draws["accuracy"]).mean()
    )
    foretold = float(before.wrong_labels.advice(0.9).split()[-1].rstrip("."))
    assert error_range(after) == pytest.approx(foretold, rel=0.35)
    assert error_range(after) < 0.6 * error_range(before)


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("picked", ["doubtful", "plain", "mistakes"])
def test_picked_gold_does_not_mislead(misled, picked, declared):
    labels, truth, before = misled
    items = before.items().set_index("item").sort_values("confidence")
    is_wrong = items["label"] != truth[items.index]
    chosen = {"doubtful": items, "plain": items[~is_wrong][::-1], "mistakes": items[is_wrong]}
    fit = fit_quietly(
        labels, method=SHORT, gold=truth[chosen[picked].index[:80]], random_gold=declared
    )
    summary, wrong = fit.summary(), (fit.items()["label"].to_numpy() != truth).sum()
    assert summary["n_measuring_gold"] == 0
    assert summary["expected_errors_low"] <= wrong <= summary["expected_errors_high"]
    assert any("do not look like a random" in text for text in fit.warnings) == declared


def test_a_column_marks_the_random_rows(misled, tmp_path):
    labels, truth, before = misled
    doubtful = before.items().nsmallest(80, "confidence")["item"]
    random = truth.drop(doubtful).sample(60, random_state=0).index
    gold = truth[[*doubtful, *random]].rename_axis("item").reset_index(name="truth")
    gold.assign(random=[""] * 80 + ["TRUE"] * 60).to_csv(tmp_path / "gold.csv", index=False)
    fit = bc.fit(labels, method="em", gold=tmp_path / "gold.csv")
    assert fit.summary().items() >= {"n_gold": 140, "n_measuring_gold": 60}.items()
    fit.save(tmp_path / "fit.nc")
    assert bc.load(tmp_path / "fit.nc").labels.picked.sum() == 80
    with pytest.raises(bc.InputError, match="column random has 'maybe'"):
        bc.read_labels(labels, gold=gold.assign(random="maybe"))
    form = labels.to_frame().assign(tone=lambda rows: rows["label"])
    wide = gold.assign(tone=gold["truth"], random=gold.index >= 80).drop(columns="truth")
    fits = bc.fit_questions(form, method="em", questions=["label", "tone"], gold=wide)
    assert fits["tone"].summary()["n_measuring_gold"] == 60


def test_gold_finds_the_one_worker_who_is_right_against_the_rest():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=800)
    usual = truth ^ (rng.random(800) < 0.35)
    labels = from_answers(np.column_stack([usual] * 7 + [truth]) ^ (rng.random((800, 8)) < 0.05))
    p = corrected(sampled(labels, truth, 60, rng), 0).item_probabilities
    assert (p.argmax(1) == truth).mean() > 0.9
