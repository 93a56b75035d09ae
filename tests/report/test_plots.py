import subprocess
import sys
import warnings
from dataclasses import replace

import matplotlib
import numpy as np
import pytest

import bayescrowd as bc
from bayescrowd import plots
from bayescrowd.models.estimate import Estimate
from bayescrowd.report.canvas import short
from bayescrowd.report.mistakes import confused_pairs
from tests.reference import judged
from tests.report.awkward import renamed


def known_fit(template, n_workers, n_classes):
    """A point fit in which worker w has accuracy rising with w, and class 1 is taken for 0."""
    from bayescrowd.data.labels import from_codes

    item = np.arange(max(n_workers, n_classes) * 2)
    true = item % n_classes
    given = np.where(true == 1, 0, true)
    labels = from_codes(item, item % n_workers, given, (len(item), n_workers, n_classes))
    confusion = np.broadcast_to(np.eye(n_classes), (n_workers, n_classes, n_classes))
    draws = {
        "accuracy": np.linspace(0.3, 0.9, n_workers)[None, None],
        "confusion": confusion[None, None],
    }
    estimate = Estimate(np.eye(n_classes)[true], draws, confusion)
    return replace(template, labels=labels, estimate=estimate)


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_workers_draws_each_interval_beside_its_name_and_truth(crowd, gibbs_fit):
    (axes,) = plots.workers(gibbs_fit, prob=0.5, truth=crowd.accuracy).axes
    order = [text.split()[0] for text in ticks(axes.yaxis)]
    table = gibbs_fit.workers(0.5).set_index("worker").loc[order]
    assert table["accuracy"].is_monotonic_increasing
    bars = np.array(axes.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(bars, table[["accuracy_low", "accuracy_high"]])
    np.testing.assert_allclose(axes.lines[1].get_xdata(), crowd.accuracy[order])


def test_of_a_thousand_workers_all_are_drawn_and_the_weakest_named(em_fit):
    everyone, named = plots.workers(known_fit(em_fit, 1000, 3)).axes
    assert len(everyone.lines[-1].get_xdata()) == 1000
    assert ticks(named.yaxis) == [f"{worker} (2)" for worker in range(20)]


def test_two_hundred_classes_get_one_map_and_their_mistakes(em_fit):
    fit = known_fit(em_fit, 4, 200)
    whole, bars, _ = plots.confusion(fit).axes
    assert whole.images[0].get_array()[1, 0] == 1
    assert len(ticks(whole.xaxis)) <= 30
    assert ticks(bars.yaxis) == ["1 → 0"]
    assert confused_pairs(fit, 5).to_numpy().tolist() == [["1", "0", 2, 1]]


def test_confusion_shows_the_workers_asked_for(gibbs_fit):
    axes = plots.confusion(gibbs_fit, workers=[7, "3"]).axes[1]
    expected = gibbs_fit.confusion().query("worker == '7'")["estimate"]
    assert axes.get_title("left").startswith("Worker 7\n")
    np.testing.assert_allclose(axes.images[0].get_array().ravel(), expected)


def test_em_trace_is_the_objective(em_fit):
    line = plots.em_trace(em_fit).axes[0].lines[0]
    assert line.get_ydata()[-1] == em_fit.summary()["log_posterior"]


@pytest.mark.parametrize("plot", [plots.trace, plots.ranks])
def test_chain_plots_find_the_worker_whose_chains_disagree(plot, gibbs_fit):
    accuracy = gibbs_fit.estimate.draws["accuracy"].copy()
    accuracy[0, :, 13] -= 0.3
    draws = gibbs_fit.estimate.draws | {"accuracy": accuracy}
    figure = plot(replace(gibbs_fit, estimate=replace(gibbs_fit.estimate, draws=draws)))
    titles = [axes.get_title("left") for axes in figure.axes]
    assert next(title for title in titles if "accuracy" in title).startswith(
        "accuracy of worker 13"
    )


def test_a_failed_fit_shows_the_confusion_entry_that_mixed_worst(gibbs_fit):
    confusion = gibbs_fit.estimate.draws["confusion"].copy()
    confusion[0, :, 13, 2, 1] += 0.5
    estimate = replace(
        gibbs_fit.estimate, draws=gibbs_fit.estimate.draws | {"confusion": confusion}
    )
    figure = plots.trace(replace(gibbs_fit, estimate=judged(estimate, gibbs_fit.model, set())))
    assert figure.axes[-1].get_title("left").startswith("confusion[13, 2, 1]")


def test_comparison_marks_the_workers_who_are_uncertain(em_fit, gibbs_fit):
    comparison = bc.compare(em_fit, gibbs_fit, prob=0.99)
    uncertain = comparison.workers().query("uncertain")
    line = plots.comparison(comparison).axes[0].lines[0]
    assert line.get_label() == f"uncertain ({len(uncertain)})" != "uncertain (0)"
    np.testing.assert_allclose(line.get_xdata(), uncertain["map_accuracy"])


def test_awkward_ids_render_without_a_warning_or_a_changed_setting(gibbs_fit):
    fit, before = renamed(gibbs_fit), dict(dict.items(matplotlib.rcParams))
    with warnings.catch_warnings(action="error", category=UserWarning):
        for figure in plots.workers(fit), plots.confusion(fit, workers=fit.labels.worker_ids[3:8]):
            assert figure._repr_png_().startswith(b"\x89PNG")
    assert dict(dict.items(matplotlib.rcParams)) == before


def test_long_ids_keep_both_ends():
    assert short("first-" + "x" * 50 + "-last", 13) == "first-…x-last"
    assert short("$1$") == r"\$1\$"


@pytest.mark.slow
def test_plots_do_not_import_pyplot():
    code = "import sys, bayescrowd.plots; sys.exit('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda em, mcmc: plots.trace(em), "point fit"),
        (lambda em, mcmc: plots.ranks(em), "method='gibbs'"),
        (lambda em, mcmc: plots.em_trace(mcmc), "method='em'"),
        (lambda em, mcmc: plots.comparison(em), "bayescrowd.compare"),
        (lambda em, mcmc: plots.workers(em.labels), "needs a Fit"),
        (lambda em, mcmc: plots.workers(mcmc, prob=90), "between 0 and 1"),
        (lambda em, mcmc: plots.workers(em, truth=[0.5]), "Series or a dict"),
        (lambda em, mcmc: plots.workers(em, truth={"nobody": 0.5}), "none of the workers"),
        (lambda em, mcmc: plots.workers(em, truth={0: "cat"}), "holds 'cat'"),
        (lambda em, mcmc: plots.confusion(em, workers="nobody"), "no worker 'nobody'"),
        (lambda em, mcmc: plots.confusion(em, workers=["0"] * 24), "Name fewer"),
    ],
)
def test_the_wrong_argument_gets_a_clear_error(call, message, em_fit, gibbs_fit):
    with pytest.raises(bc.InputError, match=message):
        call(em_fit, gibbs_fit)
