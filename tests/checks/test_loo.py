from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from bayescrowd.checks.loo import pointwise_log_likelihood
from bayescrowd.data.sample import sample_items
from bayescrowd.results.arviz_bridge import psis_loo


def test_psis_matches_the_exact_leave_one_out_of_a_normal_mean():
    rng = np.random.default_rng(0)
    data = np.append(rng.normal(size=19), 25)
    means = rng.normal(data.mean(), 20**-0.5, (4000, 1))
    elpd, pareto_k = psis_loo(np.column_stack([norm.logpdf(data, means), np.full(4000, -2.0)]))
    exact = norm.logpdf(data, (data.sum() - data) / 19, np.sqrt(1 + 1 / 19))
    np.testing.assert_allclose(elpd[:19], exact[:19], atol=0.05)
    assert pareto_k[:19].max() < 0.5 and pareto_k[19] > 0.7
    assert elpd[20] == -2 and np.isnan(pareto_k[20])


def test_an_items_likelihood_sums_out_its_class_unless_it_is_gold(em_fit):
    gold = np.where(np.arange(300) < 10, 1, -1).astype(np.int32)
    labels = replace(em_fit.labels, gold=gold)
    sample = sample_items(labels, np.random.default_rng(0), 10**6)
    found, alike = pointwise_log_likelihood(replace(em_fit, labels=labels), sample)
    shares, confusion = (em_fit.estimate.draws[name][0, 0] for name in ("class_prior", "confusion"))
    for item in range(20):
        rows = labels.item == item
        joint = shares * confusion[labels.worker[rows], :, labels.label[rows]].prod(0)
        assert found[0, alike[item]] == pytest.approx(
            np.log(joint[1] if item < 10 else joint.sum())
        )
