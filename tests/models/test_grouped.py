import jax
import numpy as np
import pandas as pd
import pytest
from scipy.special import betaln

import bayescrowd as bc
from bayescrowd.kernel.differentiable import observe
from bayescrowd.models import sites
from bayescrowd.models.grouped import POOL_RATE, with_groups
from bayescrowd.models.program import potential
from bayescrowd.population import groups as auto_groups
from tests.auxiliary.studies import grouped, labels_for
from tests.reference import fit_quietly

pytestmark = pytest.mark.xdist_group("grouped")
# Hui and Walter (1980), Biometrics 36: the Mantoux and Tine tests in two populations.
TUBERCULOSIS = pd.DataFrame(
    {
        "population": np.repeat([1, 2], 4),
        "mantoux": [1, 1, 0, 0] * 2,
        "tine": [1, 0, 1, 0] * 2,
        "n": [14, 4, 9, 528, 887, 31, 37, 367],
    }
)
SHORT = bc.Gibbs(chains=2, warmup=100, draws=150, thin=2)


def positive(table):
    return table[table["class"] == "1"].reset_index(drop=True)


def test_hui_and_walters_figures():
    flat = bc.DawidSkene(prior_diagonal=1, prior_off_diagonal=1)
    fit = bc.fit(TUBERCULOSIS, flat, "em", groups="population")
    np.testing.assert_allclose(positive(fit.groups())["estimate"], [0.0268, 0.7168], atol=1e-4)
    rates = fit.workers()[["sensitivity", "specificity"]]
    np.testing.assert_allclose(rates, [[0.9661, 0.9933], [0.9688, 0.9841]], atol=1e-4)
    assert positive(fit.classes())["estimate"][0] == pytest.approx(0.5128, abs=1e-3)


def test_two_tests_in_groups_that_are_alike_stay_unidentified():
    table, _ = grouped([0.3, 0.3], 300, accuracies=(0.85, 0.8))
    with pytest.warns(bc.BayescrowdWarning, match="these groups look alike"):
        bc.fit(table, method="em", groups="site")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "method"), [("pooled", SHORT), ("difficulty", "em"), ("auto", "em")]
)
def test_other_models_find_each_groups_share(name, method):
    table, truth = grouped([0.15, 0.7], 400, accuracies=(0.9, 0.85, 0.85, 0.8))
    fit = fit_quietly(table, name, method, groups="site")
    shares = truth.reshape(2, -1).mean(1)
    np.testing.assert_allclose(positive(fit.groups())["estimate"], shares, atol=0.06)
    (contrast,) = positive(fit.contrasts()).itertuples()
    assert (contrast.group, contrast.other) == ("0", "1")
    assert contrast.difference == pytest.approx(shares[0] - shares[1], abs=0.1)


@pytest.mark.slow
def test_pooled_shares_equal_those_of_a_numerical_integral():
    """With every class known, the pool's two entries are all that is left to integrate."""
    table, truth = grouped(np.linspace(0.1, 0.6, 8), 12)
    ones = truth.reshape(8, 12).sum(1)
    grid = np.geomspace(0.01, 400, 300)
    a, b = grid[:, None, None], grid[None, :, None]
    fits = (betaln(a + ones, b + 12 - ones) - betaln(a, b)).sum(2, keepdims=True)
    weight = np.exp(fits - POOL_RATE * (a + b)) * a * b
    exact = (weight * (a + ones) / (a + b + 12)).sum((0, 1)) / weight.sum()

    fit = bc.fit(table, "dawid-skene", groups="site", gold=pd.Series(truth))
    np.testing.assert_allclose(positive(fit.groups())["estimate"], exact, atol=0.01)
    counts = np.column_stack([12 - ones, ones]).astype(float)
    np.testing.assert_allclose(auto_groups.mean_shares(counts)[:, 1], exact, atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "method"), [("dawid-skene", "em"), ("auto", SHORT)])
def test_small_groups_borrow_strength(model, method):
    shares = np.random.default_rng(0).beta(6, 12, 60)
    table, truth = grouped(shares, 10)
    found = positive(fit_quietly(table, model, method, groups="site").groups())
    alone = truth.reshape(60, -1).mean(1)  # as if each item's class were known
    assert np.std(found["estimate"] - shares) < 0.8 * np.std(alone - shares)
    if model == "auto":
        assert (found["low"].lt(shares) & found["high"].gt(shares)).mean() > 0.8


@pytest.mark.slow
def test_nuts_explores_the_grouped_posterior():
    """Against the same model without groups, on each group's items in turn."""
    table, _ = grouped([0.2, 0.6], 150)
    labels, model = bc.read_labels(table, groups="site"), bc.DawidSkene()
    rng, prior = np.random.default_rng(0), model.bind(labels)
    whole = with_groups(model, prior)

    def gap(position):
        ours = potential(whole, prior, observe(labels), position)
        for site, shares in enumerate(position["group_shares"]):
            part = bc.read_labels(table[table["site"] == site].drop(columns="site"))
            own = {"class_prior": shares, "confusion": position["confusion"]}
            ours -= potential(model, model.bind(part), observe(part), own)
        return float(ours)

    with jax.enable_x64(True):
        confusion = rng.normal(size=(3, 2, 1))
        positions = [
            {"group_shares": rng.normal(size=(2, 1)), "confusion": confusion} for _ in "ab"
        ]
        assert gap(positions[0]) == pytest.approx(gap(positions[1]), abs=1e-8)
        values = sites.constrain(lambda: whole.sample_parameters(prior), positions[0])
    np.testing.assert_allclose(values["class_prior"], np.array(values["group_shares"]).mean(0))


def test_gold_shows_that_workers_favour_a_group():
    rng, site = np.random.default_rng(0), np.repeat([0, 1], 500)
    truth = rng.integers(2, size=1000)
    favoured = np.where((site == 1) & (rng.random(1000) < 0.3), 1, truth)
    for seen, warns in ((truth, False), (favoured, True)):
        table = labels_for(seen, (0.9, 0.85, 0.85), rng)
        fit = fit_quietly(
            table, "dawid-skene", method="em", groups=pd.Series(site), gold=pd.Series(truth)[::4]
        )
        assert any("more often in some groups" in text for text in fit.warnings) == warns


def test_predict_uses_the_groups_shares():
    table, _ = grouped([0.1, 0.8], 400, accuracies=(0.9, 0.85, 0.85, 0.8))
    fit = bc.fit(table, "dawid-skene", method="em", groups="site")
    again = bc.predict(fit, table[table["site"] == 1], groups="site")
    np.testing.assert_allclose(again["p_1"], fit.items()["p_1"][400:], atol=1e-6)
    with pytest.warns(bc.BayescrowdWarning, match="has not seen 1 group"):
        bc.predict(fit, table.replace({"site": {0: 7}}), groups="site")


def test_what_cannot_go_with_groups_is_refused(em_fit):
    labels = bc.read_labels(TUBERCULOSIS, groups="population")
    with pytest.raises(bc.InputError, match="Drop one of the two"):
        bc.fit(labels, bc.DawidSkene(uniform_classes=True))
    with pytest.raises(bc.InputError, match="class_prior a row for each item"):
        bc.numpyro_model(labels)
    with pytest.raises(bc.InputError, match="no groups"):
        em_fit.contrasts()
    with pytest.raises(bc.InputError, match="one group"):
        bc.fit(TUBERCULOSIS[:4], groups="population")


def test_checks_expect_of_a_sites_own_raters_what_its_shares_imply():
    rng, site = np.random.default_rng(0), np.repeat([0, 1], 1000)
    truth = rng.random(2000) < np.where(site, 0.9, 0.1)
    answers = rng.random((2000, 6)) < np.where(truth, 0.7, 0.05)[:, None]
    item, worker = np.indices(answers.shape).reshape(2, -1)
    worker = np.where(worker < 3, worker, worker + 3 * site[item])
    table = pd.DataFrame({"item": item, "worker": worker, "label": 1 * answers.ravel()})
    check = bc.check(bc.fit(table, "dawid-skene", method="em", groups=pd.Series(site)))
    pairs = check.pairs().set_index(["worker_a", "worker_b"])["expected"]
    by_class = np.array([0.05**2 + 0.95**2, 0.7**2 + 0.3**2])
    exact = [[0.9, 0.1], [0.1, 0.9]] @ by_class
    np.testing.assert_allclose(pairs[[("3", "4"), ("6", "7")]], exact, atol=0.03)
    assert not check.misfit and check.correlations()["residual"].abs().max() < 0.08
