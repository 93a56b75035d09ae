import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.checks.calibration import gold_advice
from bayescrowd.checks.symptoms import other_priors
from bayescrowd.cli.app import run
from bayescrowd.decisions.usual_bars import usual_bars
from bayescrowd.report.page import classes, queue
from bayescrowd.report.page.formats import chance, span
from bayescrowd.report.page.writing import write_report
from bayescrowd.text import money, percent
from tests.checks.crowds import quiet_fit, with_hard_items
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit
from tests.report.browsing import as_shown
from tests.report.gathering import gathered

pytestmark = pytest.mark.xdist_group("report")

QUICK = bc.EM(restarts=2)


def card(file, name):
    html = re.search(f'id="{name}">(.*?)</article>', file.read_text("utf-8"), re.DOTALL)[1]
    return " ".join(re.sub("<[^>]*>", " ", html).split())


def test_a_sound_fit_is_trusted_and_foresees_its_errors(findings, crowd):
    chosen = findings.fit.estimate.item_probabilities.argmax(1)
    wrong = (crowd.labels.classes.take(chosen) != crowd.truth.to_numpy()).sum()
    assert findings.trust().level == "yes"
    count = findings.wrong_labels()
    assert abs(count.by_model - wrong) < 3 * np.sqrt(wrong)
    assert count.interval[0] < wrong < count.interval[1]


@pytest.mark.parametrize(("shift", "level"), [(0.07, "yes"), (0.12, "care")])
def test_trust_falls_if_other_priors_move_the_class_shares_far(findings, shift, level):
    table = findings.check.sensitivity().assign(class_share_shift=shift)
    found = list(other_priors(findings.check.figures._replace(sensitivity=table)))
    assert replace(findings, check=replace(findings.check, findings=found)).trust().level == level


def test_a_misfit_is_said_and_the_count_of_wrong_labels_corrected(tmp_path):
    crowd = with_hard_items()
    fit = quiet_fit(crowd.labels, method=QUICK)
    with pytest.warns(bc.BayescrowdWarning) as caught:
        file = write_report(fit, tmp_path / "new" / "page.html")
    assert any("err on the same items" in str(warning.message) for warning in caught)
    assert len({str(warning.message) for warning in caught}) == len(caught)
    assert "With care" in card(file, "trust")
    shown = int(re.search(r"About (\d+)", card(file, "wrong-labels"))[1])
    items = fit.items()
    wrong = (items["label"] != crowd.truth.to_numpy()).sum()
    assert abs(shown - wrong) < abs((1 - items["confidence"]).sum() - wrong) - 1


def test_where_gold_finds_more_errors_the_plan_and_the_queue_say_so(crowd):
    truth = crowd.truth[:120].copy()
    truth[:30] = ((truth[:30].astype(int) + 1) % 3).astype(str)  # These fooled every worker.
    findings = gathered(quiet_fit(crowd.labels, gold=truth), 0.7)
    assert findings.plan.current == pytest.approx(
        1 - findings.wrong_labels().expected / 180, abs=0.03
    )
    by_gold, by_model = (
        queue.overview(findings.decisions, each)["error_of_sure"]
        for each in (findings.check.calibration, None)
    )
    assert by_model <= 0.05 < 0.08 < by_gold


def test_the_command_needs_only_a_saved_fit_and_uses_its_gold(crowd, tmp_path, capsys):
    quiet_fit(crowd.labels, "auto", "em", gold=crowd.truth[:60]).save(tmp_path / "fit.nc")
    assert run(["report", str(tmp_path), "--min-accuracy", "0.65", "--title", "A & B"]) == 0
    file = tmp_path / "report.html"
    assert str(file) in capsys.readouterr().out
    assert "<h1>A &amp; B</h1>" in file.read_text("utf-8")
    assert "at a bar of 65%" in card(file, "to-act-on")
    assert "corrected against the items of known class" in card(file, "wrong-labels")

    before = file.read_bytes()
    for flag in "--min-accuracy", "--target", "--prob":
        assert run(["report", str(tmp_path), flag, "70"]) == 2
        assert "between 0 and 1" in capsys.readouterr().err
    assert file.read_bytes() == before


def test_bad_arguments_are_refused_before_any_work(em_fit, tmp_path):
    with pytest.raises(bc.InputError, match="needs a Fit"):
        write_report("labels.csv", tmp_path)
    with pytest.raises(bc.InputError, match=r"End its name in \.html"):
        write_report(em_fit, tmp_path / "labels.csv")
    with pytest.raises(bc.InputError, match="must be text or a Path"):
        write_report(em_fit, None)
    assert run(["report", str(tmp_path)]) == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("accuracy", "bar"), [(0.71, 0.6), (0.99, 0.9), (0.36, 0.35)])
def test_the_default_bar_is_under_the_crowd_and_over_chance(accuracy, bar, em_fit):
    draws = em_fit.estimate.draws | {"accuracy": np.full((1, 1, 20), accuracy)}
    fit = replace(em_fit, estimate=replace(em_fit.estimate, draws=draws))
    assert usual_bars(fit) == {"accuracy": bar}


@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
def test_past_its_limits_the_matrices_keep_the_blocked_and_the_most_confused(monkeypatch):
    monkeypatch.setattr("bayescrowd.report.confusion_plot.confusion", lambda fit: "picture")
    monkeypatch.setattr(classes, "picture", str)
    confusion = even_confusion([0.9] * 1790 + [0.3] * 10, 13)
    confusion[:, :, 0], confusion[:, 0] = 1e-6, np.eye(13)[0] + 1e-6  # Class 0 confuses nobody.
    confusion /= confusion.sum(2, keepdims=True)
    decisions = bc.decide(oracle_fit(draw_crowd(confusion, 3000, 8)[0], confusion), 0.7)
    view = classes.view(decisions, 0.9)
    blocked = set(as_shown(decisions.workers().query("verdict == 'block'")["worker"]))
    assert set() < blocked <= {each["name"] for each in view["maps"]["workers"]}
    assert view["names"] == [str(k) for k in range(1, 13)]
    assert [len(each["shares"]) for each in view["maps"]["workers"]] == [144] * 1736
    assert view["whole_map"] == "picture"


def test_the_warning_that_the_default_bar_keeps_a_guesser_is_not_lost():
    rng = np.random.default_rng(0)
    answers = (rng.random((400, 1)) < 0.1) ^ (rng.random((400, 5)) < 0.1)
    table = pd.DataFrame(answers.astype(int)).assign(lazy=0).rename_axis("item").reset_index()
    fit = quiet_fit(table.melt("item", var_name="worker", value_name="label"), method=QUICK)
    findings = gathered(fit)
    with pytest.warns(bc.BayescrowdWarning) as caught:
        bc.decide(fit, findings.decisions.min_accuracy)
    assert {str(each.message) for each in caught} <= set(findings.trust().reasons)
    assert any(
        "'lazy' would be kept" in str(each) for each in findings.trust().beside("workers")[1]
    )


@pytest.mark.parametrize(
    ("n_items", "words"),
    [(12, "every one"), (45, "about 20 of"), (130, "about 60 of"), (20_000, "about 100 of")],
)
def test_the_gold_that_is_asked_for_suits_the_size_of_the_study(n_items, words):
    assert words in gold_advice(n_items)


def test_a_small_price_keeps_its_figures():
    amounts = 0, 0.00002, 0.0125, 0.1 * 3, 1234.567
    assert list(map(money, amounts)) == ["0.00", "0.00002", "0.0125", "0.30", "1,234.57"]


def test_rounding_keeps_doubt():
    shown = [percent(share) for share in (0, 0.001, 0.005, 0.5, 0.995, 0.999, 1)]
    assert shown == ["0%", "<1%", "<1%", "50%", ">99%", ">99%", "100%"]
    assert (chance(0), chance(1), percent(0.0004, 1)) == ("<1%", ">99%", "<0.1%")
    assert (span(0.001, 0.004), span(0.997, 0.999)) == ("0–1%", "99–100%")
    assert span(0.097, 0.104) == "9.7–10.4%"
