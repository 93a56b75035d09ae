import numpy as np
import pytest
from scipy import stats

import bayescrowd as bc
from bayescrowd.checks.informedness import classify_workers
from bayescrowd.checks.registry import checked
from bayescrowd.data.labels import select
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit

RIGHT, WRONG = np.array([[20, 95, 33, 28], [30, 5, 17, 22]])


def fit_with_beta_posteriors(right=RIGHT, wrong=WRONG):
    confusion = even_confusion([0.999] * len(right), 2)
    labels, _ = draw_crowd(confusion, 50, len(right))
    draws = np.random.default_rng(0).beta(right, wrong, (20_000, len(right)))
    return oracle_fit(labels, confusion, draws)


def by_worker(decisions):
    return decisions.workers().sort_values("worker", key=lambda ids: ids.astype(int))


def test_p_below_and_verdicts_match_the_beta_distribution():
    decisions = bc.decide(fit_with_beta_posteriors(), 0.6)
    table = by_worker(decisions)
    assert np.allclose(table["p_below"], stats.beta.cdf(0.6, RIGHT, WRONG), atol=0.01)
    assert list(table["verdict"]) == ["block", "keep", "need-more", "need-more"]
    assert list(table["more_labels"].isna()) == [True, True, False, False]
    assert list(decisions.workers()["worker"]) == ["0", "3", "2", "1"]


def test_less_certainty_gives_more_verdicts():
    table = by_worker(bc.decide(fit_with_beta_posteriors(), 0.6, certainty=0.7))
    assert list(table["verdict"]) == ["block", "keep", "keep", "block"]


def test_more_labels_give_about_an_even_chance_of_a_verdict():
    table = by_worker(bc.decide(fit_with_beta_posteriors(), 0.6))
    for worker in (2, 3):
        more, right, wrong = int(table["more_labels"].iloc[worker]), RIGHT[worker], WRONG[worker]
        outcomes = np.arange(more + 1)
        below = stats.beta.cdf(0.6, right + outcomes, wrong + more - outcomes)
        chance = stats.betabinom.pmf(outcomes, more, right, wrong)
        assert chance[np.abs(below - 0.5) >= 0.45].sum() == pytest.approx(0.5, abs=0.07)


def test_p_better_matches_the_integral():
    decisions = bc.decide(fit_with_beta_posteriors(), 0.6)
    exact = stats.beta(RIGHT[2], WRONG[2]).expect(stats.beta(RIGHT[3], WRONG[3]).cdf)
    assert decisions.p_better("2", 3) == pytest.approx(exact, abs=0.01)
    assert decisions.p_better(2, 2) == 0.5
    with pytest.raises(bc.InputError, match="no worker 'nobody'"):
        decisions.p_better("2", "nobody")


def test_rank_intervals_overlap_only_where_posteriors_do():
    table = by_worker(bc.decide(fit_with_beta_posteriors(), 0.6, prob=0.8))
    ranks = table[["rank_low", "rank", "rank_high"]].to_numpy().tolist()
    assert ranks == [[4, 4, 4], [1, 1, 1], [2, 2, 3], [2, 3, 3]]


@pytest.mark.parametrize("n_labels", [1, 2])
def test_a_worker_with_one_or_two_labels_is_never_blocked(n_labels):
    confusion = even_confusion([0.1, 0.9, 0.9, 0.9], 2)
    labels, _ = draw_crowd(confusion, 50, 4)
    fit = oracle_fit(select(labels, (labels.worker > 0) | (labels.item < n_labels)), confusion)
    suspect = bc.decide(fit, 0.6).workers().iloc[0]
    assert (suspect["worker"], suspect["p_below"], suspect["verdict"]) == ("0", 1, "need-more")
    assert suspect["more_labels"] + n_labels >= 5


def test_labels_that_nobody_checks_settle_nothing():
    confusion = even_confusion([0.1, 0.9], 2)
    labels, _ = draw_crowd(confusion, 200, 1)
    with pytest.warns(bc.BayescrowdWarning, match="cannot be learned"):
        table = bc.decide(checked(oracle_fit(labels, confusion)), 0.6).workers()
    assert set(table["verdict"]) == {"need-more"}


def test_verdicts_are_right_on_a_simulated_crowd(crowd, gibbs_fit):
    table = bc.decide(gibbs_fit, 0.7).workers().join(crowd.accuracy.rename("true"), on="worker")
    settled = table[table["verdict"] != "need-more"]
    assert set(settled["verdict"]) == {"keep", "block"}
    assert ((settled["true"] < 0.7) == (settled["verdict"] == "block")).mean() >= 0.9
    assert table["true"].rank(ascending=False).between(table.rank_low, table.rank_high).mean() > 0.7


def test_a_point_fit_approximates_the_posterior_and_says_so(em_fit, gibbs_fit):
    with pytest.warns(bc.BayescrowdWarning, match="approximate"):
        rough = bc.decide(em_fit, 0.7)
    exact = bc.decide(gibbs_fit, 0.7)
    assert rough.approximate and not exact.approximate
    assert (
        np.abs(by_worker(rough)["p_below"].values - by_worker(exact)["p_below"].values).mean()
        < 0.08
    )


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_guesser_is_told_from_one_who_is_consistently_wrong(n_classes):
    confusion = even_confusion([0.85] * 8, n_classes)
    confusion[0] = 1 / n_classes
    confusion[1] = confusion[2, 0]  # the same answer, whatever the item
    confusion[2] = confusion[2, [1, 0, *range(2, n_classes)]]  # two classes swapped
    labels, _ = draw_crowd(confusion, 300, 6)
    decisions = bc.decide(oracle_fit(labels, confusion), 0.6)
    kinds = ["guesser", "guesser", "consistently-wrong", *["informative"] * 5]
    assert list(by_worker(decisions)["kind"]) == kinds
    assert not decisions.relabel()["ask"].isin(["0", "1", "2"]).any()


@pytest.mark.parametrize(("n_classes", "n_labels"), [(2, 10), (2, 200), (5, 30), (10, 60)])
def test_guessers_are_seldom_called_anything_else(n_classes, n_labels):
    cells = np.full(n_classes**2, n_classes**-2.0)
    counts = np.random.default_rng(0).multinomial(n_labels, cells, 2000)
    kinds = classify_workers(counts.reshape(-1, n_classes, n_classes).astype(float), 1.0)
    assert (kinds == "consistently-wrong").mean() < 0.015
    assert (kinds == "informative").mean() < 0.05


def test_one_who_tells_a_single_class_of_many_apart_is_no_guesser():
    confusion = np.full((10, 10), 1 / 9)
    confusion[:, 0], confusion[0] = 0, np.eye(10)[0]
    counts = np.random.default_rng(0).multinomial(300, confusion.ravel() / 10, 200)
    assert set(classify_workers(counts.reshape(-1, 10, 10).astype(float), 1.0)) == {"informative"}


def test_a_misfit_is_passed_on():
    confusion = even_confusion([0.75] * 12, 3)
    labels, _ = draw_crowd(confusion, 400, 8, rho=0.3)
    with pytest.warns(bc.BayescrowdWarning, match="err on the same items.*model=.auto"):
        assert len(bc.decide(checked(oracle_fit(labels, confusion)), 0.6).warnings) == 1


@pytest.mark.parametrize(
    "option",
    [{"min_accuracy": 60}, {"min_accuracy": np.nan}, {"certainty": 0.5}, {"max_error": 0}],
)
def test_bad_options_are_named(gibbs_fit, option):
    with pytest.raises(bc.InputError, match=next(iter(option))):
        bc.decide(gibbs_fit, **{"min_accuracy": 0.6} | option)


def test_a_path_is_not_a_fit():
    with pytest.raises(bc.InputError, match="load"):
        bc.decide("out", 0.6)
