from dataclasses import replace

import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd.data.labels import from_codes
from tests.crowds import independent, with_guessers
from tests.reference import FIXED, fit_quietly, found
from tests.report.gathering import gathered

SHORT = bc.Gibbs(chains=2, warmup=100, draws=100)
MISLED = bc.DawidSkene(**FIXED)


def answers(prevalence, accuracy, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random((300, 1)) < prevalence
    return (truth ^ (rng.random((300, 4)) > accuracy)).astype(int)


def test_a_fit_captured_by_a_constant_worker_says_so():
    table = answers(0.5, 0.8)
    table[:, 3] = 0
    labels = bc.read_labels(table, layout="wide")
    with pytest.warns(bc.BayescrowdWarning, match="of the items in the class '0'"):
        fit = bc.fit(labels, bc.OneCoin(**FIXED), "em")
    assert (fit.items()["label"] == "0").all()
    assert bc.check(fit).reasons[0] in fit.warnings
    assert "collapse" not in found(fit_quietly(labels, "one-coin", "em"))


def test_a_rare_class_among_noisy_workers_is_no_collapse():
    for seed in range(5):
        labels = bc.read_labels(answers(0.0, 0.6, seed), layout="wide")
        fit = fit_quietly(labels, bc.OneCoin(prior_class=[1000, 1]), "em")
        assert (fit.items()["label"] == "0").all()
        assert (labels.votes()[:, 1] > 2).mean() > 0.1
        assert "collapse" not in found(fit)


def test_a_guesser_who_meets_the_bar_is_named():
    table = answers(0.1, 0.95)
    table[:, 3] = 0
    fit = fit_quietly(bc.read_labels(table, layout="wide"), method="em")
    with pytest.warns(bc.BayescrowdWarning) as caught:
        workers = bc.decide(fit, 0.8).workers().set_index("worker")
    assert workers.loc["3", ["verdict", "kind"]].tolist() == ["keep", "guesser"]
    assert "'3' would be kept" in str(caught[-1].message)


@pytest.mark.parametrize(
    ("model", "method"),
    [(MISLED, "em"), (MISLED, SHORT), (bc.ClassConditional(**FIXED), "em")],
)
def test_a_collapsed_fit_names_the_cure_and_judges_nobody(model, method):
    labels, _, _ = with_guessers(500, 12, np.eye(3)[[0] * 24], 3)
    fit = fit_quietly(labels, model, method)
    assert (fit.items()["label"] == "0").mean() > 0.95
    assert any("collapsed" in text and "the default model" in text for text in fit.warnings)
    with pytest.warns(bc.BayescrowdWarning) as caught:
        decisions = bc.decide(fit, 0.7)
    workers = decisions.workers()
    assert decisions.training()["abstain"].all()
    assert "nobody is blocked" in str(caught[-1].message)
    assert set(workers["verdict"]) == {"need-more"} and workers["more_labels"].isna().all()


def test_the_report_does_not_trust_a_collapsed_fit():
    fit = fit_quietly(with_guessers(500, 12, np.eye(3)[[0] * 24], 3)[0], MISLED, SHORT)
    findings = gathered(fit, 0.7)
    assert findings.trust().level == "no" and "collapsed" in findings.trust().summary
    assert findings.wrong_labels().expected > 100 > findings.wrong_labels().by_model


def test_one_collapsed_chain_is_enough(gibbs_fit):
    shares = gibbs_fit.estimate.draws["class_prior"].copy()
    shares[0] = [0.98, 0.01, 0.01]
    draws = gibbs_fit.estimate.draws | {"class_prior": shares}
    spoilt = replace(gibbs_fit, estimate=replace(gibbs_fit.estimate, draws=draws))
    assert "one of its chains" in found(spoilt)["collapse"] and not found(gibbs_fit)


def test_a_collapse_is_seen_beside_a_single_honest_worker():
    fit = fit_quietly(with_guessers(400, 1, np.eye(2)[[0] * 4], 5)[0], MISLED, "em")
    assert (fit.items()["label"] == "0").all() and "collapse" in found(fit)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["dawid-skene", "auto"])
def test_a_fit_taken_over_by_copies_of_random_answers_says_so(model):
    labels, _, _ = independent(400, 6, [0.5, 0.5], 3, (0.8, 0.8))
    item, bot = np.indices((400, 3)).reshape(2, -1)
    noise = np.random.default_rng(1).integers(2, size=400)
    columns = (
        np.r_[labels.item, item],
        np.r_[labels.worker, 6 + bot],
        np.r_[labels.label, noise[item]],
    )
    fit = fit_quietly(from_codes(*columns, (400, 9, 2)), model, "em")
    assert (fit.items()["label"].astype(int) == noise).all()
    assert "agree with each other" in found(fit)["collapse"]


@pytest.mark.slow
def test_a_collapsed_history_draws_a_warning():
    first, second = (with_guessers(500, 12, np.eye(3)[[0] * 24], 3, seed)[0] for seed in (0, 1))
    fit = fit_quietly(second, "auto", "em", history=fit_quietly(first, MISLED, "em"))
    assert any("history has collapsed" in text for text in fit.warnings)
