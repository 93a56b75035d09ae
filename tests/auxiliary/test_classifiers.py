import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import bayescrowd as bc
from bayescrowd.auxiliary.calibration import regress
from bayescrowd.data.labels import Probabilities
from tests.auxiliary.studies import classified, grouped, probabilities
from tests.reference import fit_quietly

pytestmark = pytest.mark.xdist_group("classifiers")
LABELS, TRUTH, LOGITS = classified()
SHORT = bc.Gibbs(chains=2, warmup=100, draws=150, thin=2)


def accuracy(table):
    return (table["label"].astype(int) == TRUTH[table["item"].astype(int)]).mean()


def fitted(logits, labels=LABELS, method="em", **options):
    return bc.fit(labels, method=method, probabilities=probabilities(logits), **options)


def test_with_known_classes_it_recovers_a_logistic_regression():
    rng = np.random.default_rng(0)
    logs = np.log(rng.dirichlet(np.ones(3), (8000, 2)))
    wanted = softmax(np.einsum("isk,s->ik", logs, [2, 0.5]) + np.array([0, 1, -1]), axis=1)
    truth = (wanted.cumsum(1) < rng.random((8000, 1))).sum(1)
    given, group = Probabilities(np.exp(logs), pd.Index(["a", "b"])), np.full(8000, -1)
    found = regress(given, np.zeros(2), group, 0, np.where(np.eye(3)[truth], 0, -np.inf))
    np.testing.assert_allclose(found.weight, [2, 0.5], atol=0.1)
    assert np.abs(np.exp(found.log_probabilities(given, group)) - wanted).mean() < 0.01


@pytest.mark.parametrize("sharpness", [0.3, 1, 6])
def test_the_weight_undoes_any_confidence(sharpness):
    fit = fitted(sharpness * LOGITS)
    row = fit.classifiers().squeeze()
    assert row["weight"] * sharpness == pytest.approx(1, abs=0.25)
    assert row["accuracy"] == pytest.approx((LOGITS.argmax(1) == TRUTH).mean(), abs=0.04)
    assert accuracy(fit.items()) > accuracy(bc.fit(LABELS, method="em").items()) + 0.06


def test_a_useless_classifier_does_no_harm_alone_or_beside_a_good_one():
    useless = 5 * np.random.default_rng(0).permutation(LOGITS)
    plain = accuracy(bc.fit(LABELS, method="em").items())
    assert accuracy(fitted(useless).items()) > plain - 0.01
    both = {"good": probabilities(LOGITS), "useless": probabilities(useless)}
    weights = bc.fit(LABELS, method="em", probabilities=both).classifiers()["weight"]
    np.testing.assert_allclose(weights, [1, 0], atol=0.2)
    assert abs(weights[1]) < 0.02


def test_hard_votes_are_not_taken_as_certain():
    items = fitted(1000 * np.eye(3)[LOGITS.argmax(1)]).items()
    assert items["confidence"].mean() == pytest.approx(accuracy(items), abs=0.04)


def test_reversed_columns_draw_a_warning():
    with pytest.warns(bc.BayescrowdWarning, match="go against the labels"):
        fitted(-LOGITS)


@pytest.mark.parametrize("model", ["dawid-skene", "auto"])
def test_items_without_a_label_get_a_class_and_a_place_in_the_queue(model):
    given = probabilities(3 * LOGITS)
    fit = fit_quietly(LABELS[LABELS["item"] < 1000], model, SHORT, probabilities=given)
    items = fit.items()
    for _, part in items.groupby(items["n_labels"] > 0):
        assert part["confidence"].mean() == pytest.approx(accuracy(part), abs=0.05)
    new = items[items["n_labels"] == 0].filter(like="p_")
    assert np.abs(new - softmax(LOGITS[1000:], axis=1)).mean(axis=None) < 0.03
    assert fit.summary()["n_unlabelled"] == 500


def test_a_group_that_the_classifier_sees_does_not_count_twice():
    groups = pd.Series(LOGITS.argmax(1))
    items = fit_quietly(LABELS, method=SHORT, probabilities=probabilities(LOGITS), groups=groups)
    assert items.items()["confidence"].mean() == pytest.approx(accuracy(items.items()), abs=0.03)


def test_predict_uses_the_fits_calibration():
    fit, given = fitted(4 * LOGITS), probabilities(4 * LOGITS)
    again = bc.predict(fit, LABELS, probabilities=given).filter(like="p_")
    np.testing.assert_allclose(again, fit.items().filter(like="p_"), atol=0.05)
    one = bc.predict(fit, LABELS[LABELS["item"] == 0], probabilities=given[:5])
    assert one["n_labels"].tolist()[1:] == [0] * 4
    with pytest.warns(bc.BayescrowdWarning, match="Give `probabilities=`"):
        bc.predict(fit, LABELS)
    with pytest.raises(bc.InputError, match="knows nothing of 'b'"):
        bc.predict(fit, LABELS, probabilities={"classifier": given, "b": given})
    with pytest.raises(bc.InputError, match="had no probabilities"):
        bc.predict(bc.fit(LABELS, method="em"), LABELS, probabilities=given)


def test_one_label_on_each_item_is_said_to_be_rough():
    with pytest.warns(bc.BayescrowdWarning, match="hardly be told from the classifier's"):
        fitted(LOGITS, LABELS.drop_duplicates("item"))


def test_items_with_only_probabilities_count_in_no_share_score_or_pattern():
    table, truth = grouped([0.1, 0.9, 0.9, 0.9], 200, accuracies=[0.9] * 3)
    table, sites = table[table["item"] < 350].drop(columns="site"), np.repeat([0, 1, 1, 2], 200)
    logits = np.c_[np.zeros(800), 4 * truth - 2 + np.random.default_rng(1).normal(0, 2, 800)]
    known = {"groups": pd.Series(sites), "probabilities": probabilities(logits)}
    em, gibbs = (fit_quietly(table, "dawid-skene", how, **known) for how in ("em", SHORT))
    assert em.warnings[0].startswith("No item has a label in 1 group ('2')")
    assert em.classes()["estimate"][1] == pytest.approx(truth[:350].mean(), abs=0.03)
    summary = bc.compare(em, gibbs, truth=pd.Series(truth)).summary()
    assert summary["n_scored"] == 350 and summary["disagreements"]["tied_votes"] == 0
    assert bc.check(em).patterns()["observed"].sum() == 350


def test_exchanged_columns_are_named_and_not_used():
    with pytest.warns(bc.BayescrowdWarning, match="have '1' and '2' the other way round"):
        fit = fitted(LOGITS[:, [0, 2, 1]])
    assert fit.classifiers()["weight"].item() == 0
    assert accuracy(fit.items()) > accuracy(fit_quietly(LABELS, method="em").items()) - 0.01


def test_a_fits_own_probabilities_do_not_count_the_labels_twice():
    table, _ = grouped([0.3], 600, accuracies=[0.75] * 4)
    plain = bc.fit(table := table.drop(columns="site"), method="em").items()
    with pytest.warns(bc.BayescrowdWarning, match="made from these same labels"):
        again = bc.fit(table, method="em", probabilities=plain).items()
    np.testing.assert_allclose(again["p_1"], plain["p_1"], atol=0.01)


def test_predict_says_when_it_cannot_match_sources_by_name():
    good, noise = probabilities(LOGITS), probabilities(LOGITS[::-1])
    fit = bc.fit(LABELS, method="em", probabilities={"bert": good, "judge": noise})
    with pytest.warns(bc.BayescrowdWarning, match="matched in that order"):
        bc.predict(fit, LABELS, probabilities={"judge 2": noise, "bert 2": good})
    with pytest.warns(bc.BayescrowdWarning, match="have only 'judge'"):
        bc.predict(fit, LABELS, probabilities={"judge": noise})
