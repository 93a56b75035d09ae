"""What is found about a fit reaches everyone who acts on it."""

import html
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.checks import registry
from bayescrowd.cli.app import run
from bayescrowd.findings import Affects, Finding, Severity, Topic, merged, spelled
from docs.reference.generate import declared_findings
from tests.crowds import independent

pytestmark = pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
QUICK = {"method": "em", "restarts": 1}


def page(fit, folder, **options):
    return html.unescape(bc.write_report(fit, folder, **options).read_text("utf-8"))


def beside(text, section):
    """The cautions in a section or card of the report."""
    part = re.search(f'id="{section}".*?</(section|article)>', text, re.DOTALL)[0]
    return " ".join(re.findall('class="notice caution.*?</div>', part, re.DOTALL))


def test_every_finding_reaches_the_summary_the_decisions_and_the_report(em_fit, tmp_path):
    kinds = [each for each in declared_findings() if each.topic is not Topic.ACTION]
    found = [each(f"This is {each.code}.") for each in kinds if each.severity > Severity.NOTE]
    assert len(found) > 30 and len({each.code for each in kinds}) == len(kinds)
    replace(em_fit, checked=tuple(found)).save(tmp_path / "fit.nc")
    fit, texts = bc.load(tmp_path), [each.message for each in found]
    assert fit.summary()["codes"] == [each.code for each in found]
    assert fit.summary()["warnings"] == fit.warnings == texts
    with pytest.warns(bc.BayescrowdWarning) as caught:
        assert bc.decide(fit).warnings == texts
    assert [each.message.code for each in caught] == fit.summary()["codes"]
    report = page(fit, tmp_path)
    assert all(text in report for text in texts) and "Not yet" in report


def test_a_new_check_needs_only_an_entry(crowd, tmp_path, monkeypatch):
    busy = Finding("busy", Topic.DESIGN, "One worker does too much.", affects=Affects.WORKERS)
    calls = []

    def check(fit):
        calls.append(fit)
        yield busy("Give '3' less, or use --model one-coin.", ["3"])

    monkeypatch.setattr(registry, "CHECKS", [*registry.CHECKS, registry.Entry(check)])
    bc.fit(crowd.labels, "dawid-skene", **QUICK).save(tmp_path / "fit.nc")
    fit = bc.load(tmp_path)
    report = page(fit, tmp_path)
    assert fit.warnings == ["Give '3' less, or use `model=\"one-coin\"`."]
    assert "does too much" in beside(report, "workers")
    assert "does too much" not in beside(report, "queue")
    assert not bc.plan(fit, max_per_item=2).warnings and len(calls) == 1


@pytest.mark.parametrize("per_item", [3, 8])
def test_gold_from_disputed_items_is_no_ground_for_blocking(per_item):
    """With eight labels an item, nine items in ten are disputed."""
    labels, truth, accuracy = independent(1500, 12, [0.5, 0.5], per_item, (0.72, 0.8))
    disputed = np.flatnonzero(labels.votes().max(1) < per_item)
    assert (len(disputed) > 0.85 * labels.n_items) == (per_item == 8)
    gold = pd.Series(truth, labels.item_ids).iloc[disputed[:400]]
    decisions = bc.decide(bc.fit(labels, gold=gold, random_gold=True, **QUICK), 0.7)
    assert any("do not look like a random sample" in text for text in decisions.warnings)
    assert np.min(accuracy) > 0.7 and "block" not in set(decisions.workers()["verdict"])


def test_warnings_about_reading_are_kept_with_a_keyword_or_a_flag(crowd, tmp_path, capsys):
    frame, file = crowd.labels.to_frame(), tmp_path / "labels.csv"
    frame.loc[:9, "label"], frame.loc[10:12, "label"] = "unsure", ""
    frame.to_csv(file, index=False)
    with pytest.warns(bc.BayescrowdWarning) as caught:
        fit = bc.fit(file, **QUICK)
    assert [str(each.message) for each in caught] == fit.warnings
    assert fit.summary()["codes"][:2] == ["left-out", "reading"]
    assert "`missing=" in fit.warnings[1] and "--" not in " ".join(fit.warnings)

    assert run(["fit", str(file), "--method", "em", "--out", str(tmp_path / "out")]) == 0
    said = json.loads((tmp_path / "out/summary.json").read_text())["warnings"][1]
    assert "--missing" in said and capsys.readouterr().err.count(said) == 1
    assert bc.load(tmp_path / "out").warnings[1] == fit.warnings[1]


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("Use --model auto, or --gold items.", 'Use `model="auto"`, or `gold=` items.'),
        ("Give --thin 8 and --random-gold.", "Give `thin=8` and `random_gold=True`."),
        ("Try --item ITEM,batch.", 'Try `item="ITEM,batch"`.'),
        ("Use --missing=-9; or not.", 'Use `missing="-9"`; or not.'),
        ("Add --missing '--gold'.", "Add `missing='--gold'`."),
        ("The fit's '--model x' is a worker's id.", "The fit's '--model x' is a worker's id."),
    ],
)
def test_in_python_a_remedy_names_a_keyword(flags, keywords):
    assert spelled(flags) == keywords


def test_a_flag_of_the_model_or_method_is_a_keyword_of_fit(crowd):
    by_keyword = bc.fit(crowd.labels, prior_diagonal=3, max_iter=5, **QUICK)
    assert by_keyword.model == bc.DawidSkene(prior_diagonal=3)
    assert by_keyword.method == bc.EM(restarts=1, max_iter=5)
    with pytest.raises(bc.InputError, match="does not apply to em"):
        bc.fit(crowd.labels, draws=10, **QUICK)


def test_merging_keeps_each_questions_own_subjects():
    kept = Finding("kept", Topic.ACTION, "A guesser is kept.")
    other = replace(kept, code="other", varies=True)
    found = {
        "a": [kept("1 for x.", "x"), other("One.")],
        "b": [kept("2 for x.", "x"), kept("5 for x.", "x"), other("Two.")],
        "c": [kept("3 for y.", "y"), other("Two.")],
    }
    assert sorted(map(str, merged(found))) == [
        "'a': 1 for x. Likewise for 'b'.",
        "'a': One.",
        "'b', 'c': Two.",
        "'b': 5 for x.",
        "'c': 3 for y.",
    ]


@pytest.mark.parametrize("items", [["x", "y"], ["x", "x"]], ids=["alone", "together"])
def test_two_isolated_workers_cast_no_doubt_on_the_rest(crowd, items, tmp_path):
    strangers = pd.DataFrame({"item": items, "worker": ["u", "v"], "label": "0"})
    fit = bc.fit(pd.concat([crowd.labels.to_frame(), strangers]), "dawid-skene")
    report = page(fit, tmp_path)
    assert fit.summary()["codes"] == ["isolated-workers"]
    assert re.search(r'id="trust".*?figure">(.*?)<', report, re.DOTALL)[1] == "Yes"
    assert "'u', 'v'" in beside(report, "workers")
    assert not beside(report, "queue") and not beside(report, "plan")


@pytest.fixture(scope="module")
def form(crowd):
    frame = crowd.labels.to_frame().rename(columns={"label": "tone"})
    return frame.assign(topic=frame["tone"].map({"0": "a", "1": "b", "2": "b"}))


def test_a_form_has_the_tables_of_one_question(crowd, form):
    items, workers = crowd.labels.item_ids, crowd.labels.worker_ids
    p = np.random.default_rng(0).dirichlet([1, 1], len(items))
    known = {
        "groups": pd.Series(np.arange(len(items)) % 2, items),
        "worker_kinds": pd.Series(np.arange(len(workers)) % 2, workers),
        "probabilities": {"topic": pd.DataFrame({"item": items, "p_a": p[:, 0], "p_b": p[:, 1]})},
    }
    fits = bc.fit_questions(form, "dawid-skene", questions="tone,topic", **known, **QUICK)
    for name in ("groups", "contrasts", "kinds", "kind_contrasts", "classifiers"):
        table = getattr(fits, name)()
        own = table[table.pop("question") == "topic"].reset_index(drop=True)
        pd.testing.assert_frame_equal(own, getattr(fits["topic"], name)())
    assert set(fits.groups()["question"]) == {"tone", "topic"}


@pytest.mark.slow
def test_gold_recalibrates_a_form_as_it_does_one_question(crowd, form, tmp_path):
    form.to_csv(tmp_path / "form.csv", index=False)
    gold = crowd.truth[:40].reset_index().assign(question="tone")
    gold.to_csv(tmp_path / "gold.csv", index=False)
    flags = f"--questions tone,topic --gold {tmp_path}/gold.csv --model one-coin --method em"
    assert run(f"fit {tmp_path}/form.csv {flags} --out {tmp_path}/out".split()) == 0
    written = pd.read_csv(tmp_path / "out/items_calibrated.csv")
    assert set(written["question"]) == {"tone"}
    expected = bc.calibrate(bc.load(tmp_path / "out")["tone"]).items()
    np.testing.assert_allclose(written["confidence"], expected["confidence"])
