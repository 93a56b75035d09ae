"""Several questions and pick-all answers, from the fit to the report."""

import json
from functools import cache
from itertools import product

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.special import betaln, logsumexp, softmax

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.models.tag import Tag
from benchmarks.rating_crowds import tags
from tests.ratings.panel import fitted, form, panel
from tests.reference import fit_quietly

pytestmark = [
    pytest.mark.xdist_group("ratings"),
    pytest.mark.filterwarnings(
        "ignore:.*(No bar suits|This is a point fit|commonest class|was not fitted)"
    ),
]
ASKED = {"questions": "quality,topic,tags,flat", "several": "split"}


@cache
def fits():
    with pytest.warns(bc.BayescrowdWarning, match="'flat' was not fitted. Every answer is 'same'"):
        return bc.fit_questions(form()[0], {"quality": "ordinal"}, "em", **ASKED)


def test_each_question_gets_the_fit_that_it_would_alone():
    assert list(fits()) == ["quality", "topic", "tags/=rude", "tags/pii", "tags/refund"]
    assert list(fits().failed) == ["flat"]
    assert fits()["quality"].items().equals(fitted(method="em").items())
    alone = bc.fit(form()[0][["item", "worker", "topic"]], method="em", label="topic")
    assert fits()["topic"].workers().equals(alone.workers())
    with pytest.raises(bc.InputError, match="Every answer is"):
        fits()["flat"]


def test_every_item_has_a_set_of_tags_even_if_it_is_empty():
    truth, found = form()[1]["tags"], fits().tags().set_index("item")
    assert set(found.index) == set(truth.index)
    is_right = found["tags"] == truth[found.index]
    assert is_right[found["tags"] == ""].mean() > 0.95
    assert found["confidence"].mean() == pytest.approx(is_right.mean(), abs=0.04)


def test_a_workers_overall_row_counts_each_answer_once():
    table = fits().workers().query("worker == 'noisy'").set_index("question")
    accuracy = table["accuracy"]
    wanted = (accuracy["quality"] + accuracy["topic"] + accuracy.filter(like="tags/").mean()) / 3
    assert accuracy["(all)"] == pytest.approx(wanted)
    assert table.loc["(all)", "n_labels"] == 3 * table.loc["topic", "n_labels"]


def test_a_bar_goes_to_the_questions_that_it_suits():
    table = bc.decide(fits(), 0.6, min_reliability=0.2).workers()
    verdicts = table.pivot(index="worker", columns="question", values="verdict")
    assert verdicts.index[verdicts["(all)"] == "block"].tolist() == ["spammer"]
    assert verdicts.loc["strict", "(all)"] == "keep"
    judged = set(bc.decide(fits(), min_sensitivity=0.5).workers()["question"])
    assert judged == {*fits()} - {"quality", "topic"} | {"(all)"}
    with pytest.raises(bc.InputError, match="one question at a time"):
        bc.plan(fits())


def test_one_saved_file_holds_it_all_and_serves_predict_and_history(tmp_path):
    fits().save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path)
    for table in ("items", "workers", "confusion", "classes", "tags"):
        pd.testing.assert_frame_equal(getattr(loaded, table)(), getattr(fits(), table)())
    assert loaded.summary() == fits().summary()

    frame, truth = form(1)
    frame["tags"] = frame["tags"].str.replace("=rude", "").str.strip(";")
    with pytest.warns(bc.BayescrowdWarning, match="no question 'flat'"):
        items = bc.predict(loaded, frame).set_index(["question", "item"])
    assert (items.loc["topic", "label"] == truth["topic"][items.loc["topic"].index]).mean() > 0.95
    assert set(items.loc["tags/=rude", "label"]) == {"0"}
    assert items.loc["quality", "score"].corr(panel(1)[1]) > 0.9

    with pytest.warns(bc.BayescrowdWarning, match="history is not carried on"):
        later = bc.fit_questions(frame, method="em", questions=["topic"], history=tmp_path)
    assert later["topic"].history.counts.sum() == pytest.approx(len(frame))
    with pytest.raises(bc.InputError, match="history is of several questions"):
        bc.fit(panel()[0], history=loaded)


def test_gold_reaches_its_own_question():
    frame, truth = form()
    gold = pd.DataFrame({"item": truth.index[:3], "question": "topic", "truth": "fish"})
    result = bc.fit_questions(frame, method="em", questions=["topic"], gold=gold)
    assert set(result.items().set_index("item").loc[gold["item"], "label"]) == {"fish"}


@pytest.mark.slow
def test_the_commands_write_one_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    form()[0].to_csv("form.csv", index=False)
    flags = "--questions quality,topic,tags,flat --several split --method em"
    assert run(f"fit form.csv {flags} --model quality=ordinal --out fit".split()) == 0
    assert "Not fitted: 'flat'." in capsys.readouterr().out
    for line in ("decide fit --min-accuracy 0.6", "report fit", "predict fit form.csv --out new"):
        assert run(line.split()) == 0
    for file in [*tmp_path.glob("fit/*.csv"), *tmp_path.glob("new/*.csv")]:
        assert pd.read_csv(file).columns[0] == "question", file
    assert list(json.loads((tmp_path / "fit/summary.json").read_text())["failed"]) == ["flat"]
    assert not pd.read_csv("fit/tags.csv")["tags"].str.startswith("=", na=False).any()
    assert "tags are also held to sensitivity" in capsys.readouterr().out
    page = (tmp_path / "fit/report.html").read_text()
    assert all(text in page for text in ("Not fitted", "tags/refund", ">strict</small>"))

    assert run(["fit", "form.csv", "--questions", "topic", "--method", "em", "--out", "topic"]) == 0
    assert run(["check", "topic"]) == run(["plan", "topic"]) == 0
    assert set(pd.read_csv("topic/plan.csv")["question"]) == {"topic"}
    assert not json.loads((tmp_path / "topic/check.json").read_text())["misfit"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
def test_rare_tags_gain_from_the_others_and_all_share_one_compilation():
    crowd, compilations = tags(0, per_item=4, workers=40), []
    method = bc.Gibbs(draws=200, warmup=100, thin=2)
    bc.fit_questions(
        tags(1, per_item=4, workers=40, shares=(0.3, 0.3)).frame, method=method, several="split"
    )

    def listen(event, duration, **details):
        compilations.extend([details] * event.endswith("backend_compile_duration"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        together = bc.fit_questions(crowd.frame, method=method, several="split")
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert compilations == []
    for number, name in list(enumerate(crowd.names))[3:]:
        both = together[name], bc.fit(together[name].labels, method=method)
        errors = [fit.workers()["sensitivity"] - crowd.sensitivity[:, number] for fit in both]
        assert errors[0].std() < 0.85 * errors[1].std()


def test_a_tags_ease_and_classes_have_the_posterior_that_a_closed_form_gives():
    """Given the classes, the ease's likelihood is a product of beta-binomials."""
    rng, truth = np.random.default_rng(0), np.arange(16) % 2
    given = np.where(rng.random((16, 3)) < 0.85, truth[:, None], 1 - truth[:, None])
    frame = pd.DataFrame(given).stack().rename_axis(["item", "worker"]).reset_index(name="label")
    model = Tag(worker_priors=dict.fromkeys("012", (10.5, 2.5)), ease_scale=(1.0, 0.7))
    fit = fit_quietly(frame, model, bc.Gibbs(thin=3), gold=pd.Series(truth)[8:])

    classes = np.array([[*first, *truth[8:]] for first in product((0, 1), repeat=8)])
    ease, logs = np.linspace(-4, 5, 181), []
    a, b = (0.5 + 5 / 3 * (1 + (5 * np.exp(ease)) ** sign) for sign in (1, -1))
    for k, scale in enumerate(model.ease_scale):
        right, wrong = ((classes == k) * 1 @ (given == c) for c in (k, 1 - k))
        by_worker = betaln(a + right[..., None], b + wrong[..., None]) - betaln(a, b)
        logs.append(by_worker.sum(1) - (ease / scale) ** 2 / 2)
    shares = betaln(1 + classes.sum(1), 17 - classes.sum(1))
    joint = softmax(logs[1] + (logsumexp(logs[0], 1) + shares)[:, None])
    draws, mean = fit.estimate.draws["ease"][..., 1], joint.sum(0) @ ease
    assert draws.mean() == pytest.approx(mean, abs=0.025)
    assert draws.std() == pytest.approx(np.sqrt(joint.sum(0) @ (ease - mean) ** 2), rel=0.06)
    assert fit.items()["p_1"].to_numpy() == pytest.approx(joint.sum(1) @ classes, abs=0.01)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayescrowd.errors.BayescrowdWarning")
def test_rare_tags_add_up_to_a_verdict_and_a_tag_on_every_answer_stays_in_the_set():
    rng, names = np.random.default_rng(0), np.array([f"t{n}" for n in range(10)])
    truth, finds = rng.random((150, 10)) < 0.04, {"a": 1, "b": 1, "c": 1, "lazy": 0.1}
    rows = [
        (item, worker, ";".join(["always", *names[own & (rng.random(10) < chance)]]))
        for item, own in enumerate(truth)
        for worker, chance in finds.items()
    ]
    frame = pd.DataFrame(rows, columns=["item", "worker", "label"])
    result = bc.fit_questions(frame, method="em", several="split")
    assert result.tags()["tags"].str.contains("always").all()
    overall = bc.decide(result, min_sensitivity=0.8).workers().query("question == '(all)'")
    assert overall.set_index("worker")["verdict"].to_dict() == dict.fromkeys("abc", "keep") | {
        "lazy": "block"
    }
