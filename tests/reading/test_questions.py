import json

import numpy as np
import pandas as pd
import pytest

from bayescrowd.errors import BayescrowdWarning
from bayescrowd.reading.api import read_questions
from tests.reading.helpers import (
    as_csv,
    as_jsonl,
    as_zip,
    form_refusal,
    gold_of,
    notes_of,
    read,
    read_form,
    refusal,
    rows_of,
    stream,
    ticks_of,
)

# Item, worker, a single choice, and the tags. Nothing at all is ticked on item 2.
ANSWERS = [
    ("1", "u", "Yes, often", ["pii", "refund"]),
    ("1", "v", "No", ["pii"]),
    ("2", "u", "No", []),
    ("2", "v", "No", []),
    ("3", "u", "Yes, once", ["spam"]),
    ("3", "v", "Yes, often", []),
]
TONES = [row[:3] for row in ANSWERS]
TICKS = {(item, worker): "+".join(tags) for item, worker, _, tags in ANSWERS}
TABLE = pd.DataFrame(
    [(*row[:3], ";".join(row[3])) for row in ANSWERS], columns=["item", "worker", "tone", "tags"]
).assign(stars=[1, 2, 4, 5, 5, 4])
LONG = TABLE.melt(["item", "worker"], var_name="question", value_name="label")
TWO = {"questions": "tone,stars"}
ALL = {"questions": "all", "several": "split"}


def by_item():
    return {item: [row for row in ANSWERS if row[0] == item] for item in "123"}.items()


def mturk():
    answers = (f"Answer.{name}" for name in ("tone", "tags", "comments"))
    header = ("HITId", "WorkerId", "AssignmentStatus", *answers)
    rows = [(i, w, "Approved", tone, "|".join(tags), "ok") for i, w, tone, tags in ANSWERS]
    return as_csv([header, *rows, ("1", "x", "Rejected", "No", "", "")])


def mturk_boxes():
    def answer(tone, tags):
        boxes = {tag: tag in tags for tag in ("pii", "refund", "spam")}
        return json.dumps([{"tone": {"label": tone}, "tags": boxes}])

    rows = [(item, worker, answer(*rest)) for item, worker, *rest in ANSWERS]
    return as_csv([("HITId", "WorkerId", "Answer.taskAnswers"), *rows])


def label_studio():
    def annotation(worker, tone, tags):
        chosen = {"tone": [tone]} | ({"tags": tags} if tags else {})
        result = [{"from_name": name, "value": {"choices": c}} for name, c in chosen.items()]
        return {"completed_by": worker, "result": result}

    skipped = {"completed_by": "x", "result": [], "was_cancelled": True}
    return json.dumps(
        [
            {"id": item, "annotations": [*(annotation(*row[1:]) for row in rows), skipped]}
            for item, rows in by_item()
        ]
    )


def label_studio_csv():
    def cell(tags):
        return json.dumps({"choices": tags}) if len(tags) > 1 else "".join(tags)

    rows = [(i, w, f"text {i}", tone, cell(tags), False) for i, w, tone, tags in ANSWERS]
    header = ("id", "annotator", "text", "tone", "tags", "was_cancelled")
    return as_csv([header, *rows, ("1", "x", "text 1", "", "", True)])


def toloka():
    header = ["INPUT:a", "ASSIGNMENT:worker_id", "OUTPUT:tone", "OUTPUT:tags", "ASSIGNMENT:status"]
    rows = [(*row[:3], json.dumps(row[3]), "APPROVED") for row in ANSWERS]
    return as_csv([header, *rows, ("1", "x", "", "", "SKIPPED")], delimiter="\t")


def argilla(flat):
    records = []
    for item, rows in by_item():
        responses = {
            "tone": [{"user_id": w, "value": tone} for _, w, tone, _ in rows],
            "tags": [{"user_id": w, "value": tags} for _, w, _, tags in rows if tags],
        }
        responses["tone"].append({"user_id": "x", "value": "No", "status": "discarded"})
        columns = {
            f"{name}.responses{suffix}": [response.get(key) for response in own]
            for name, own in responses.items()
            for suffix, key in (("", "value"), (".users", "user_id"), (".status", "status"))
        }
        records.append({"id": item} | (columns if flat else {"fields": {}, "responses": responses}))
    return as_jsonl(records)


def zooniverse():
    rows = [
        (i, w, json.dumps([{"task": "tone", "value": tone}, {"task": "tags", "value": tags}]))
        for i, w, tone, tags in ANSWERS
    ]
    return as_csv([("subject_ids", "user_name", "annotations"), *rows, ("1", "x", "[]")])


def one_file_each(table):
    parts = table.groupby("worker")
    return as_zip({f"{w}.csv": own.drop(columns="worker").to_csv(index=False) for w, own in parts})


SOURCES = {
    "columns": TABLE.drop(columns="stars").to_csv(index=False),
    "lists": pd.DataFrame(ANSWERS, columns=["item", "worker", "tone", "tags"]),
    "a file for each worker": one_file_each(TABLE.drop(columns="stars")),
    "MTurk": mturk(),
    "MTurk boxes": mturk_boxes(),
    "Label Studio": label_studio(),
    "Label Studio CSV": label_studio_csv(),
    "Toloka": toloka(),
    "Argilla flat": argilla(True),
    "Argilla nested": argilla(False),
    "Zooniverse": zooniverse(),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_every_layout_gives_the_same_form(source):
    for questions in ("all", "tone,tags"):
        form = read_form(source, questions=questions, several="split")
        assert set(form.labels) == {"tone", "tags/pii", "tags/refund", "tags/spam"}
        assert (rows_of(form.labels["tone"]), ticks_of(form), form.failed) == (TONES, TICKS, {})
    alone = read_form(source, label="tags", several="split")
    assert (list(alone.labels), ticks_of(alone)) == (["pii", "refund", "spam"], TICKS)
    assert "no question 'size'" in form_refusal(source, questions="tone,size")
    skipping = read_form(source, questions="tone,tags", several="skip")
    assert skipping.account.left_out["answer with several classes"] == 1
    assert rows_of(skipping.labels["tags"]) == [("1", "v", "pii"), ("3", "u", "spam")]


def test_a_question_column_in_each_shape():
    wide = LONG.pivot(index=["item", "question"], columns="worker", values="label")
    for source in (LONG, one_file_each(LONG), wide.replace("", "[]").reset_index()):
        form = read_form(source, question_column="question", several="split")
        assert (rows_of(form.labels["tone"]), ticks_of(form)) == (TONES, TICKS)
        assert list(form.labels["stars"].classes) == list("1245")
    some = read_form(LONG, question_column="question", questions=["stars", "tone"])
    assert list(some.labels) == ["stars", "tone"]
    assert some.account.left_out == {"question not in --questions": 6}
    assert "`--question-column question`" in refusal(LONG)
    assert "`--question-column question`" in form_refusal(LONG, questions="all")
    assert "--questions" in refusal(mturk())


def test_a_known_question_needs_no_tick_in_an_export():
    known = {"topics": ["pii"]}
    form = read_form(label_studio(), questions="tone,topics", known_tags=known)
    assert ticks_of(form) == dict.fromkeys(TICKS, "")
    empty = TABLE.assign(topics="").add_prefix("Answer.").assign(HITId=TABLE["item"], WorkerId="u")
    assert "topics/pii" in read_form(empty, questions="all", known_tags=known).labels


def test_prodigy_asks_by_its_label():
    tasks = [
        {"_task_hash": 1, "_session_id": w, "label": name, "answer": answer}
        for name, w, answer in [("A", "u", "accept"), ("A", "v", "reject"), ("B", "u", "reject")]
    ]
    for options in ({"questions": "all"}, {"question_column": "label"}):
        form = read_form(as_jsonl(tasks), **options)
        assert {name: own.n_labels for name, own in form.labels.items()} == {"A": 2, "B": 1}


def test_all_sets_aside_what_is_no_answer():
    rng, n = np.random.default_rng(0), 120
    item, worker = np.divmod(np.arange(n), 3)
    table = pd.DataFrame(
        {
            "row_id": range(n),
            "item": item,
            "worker": worker,
            "topic": item % 4,
            "country": worker % 2,
            "when": pd.date_range("2020", periods=n, freq="h"),
            "took": rng.random(n) * 50,
            "why": [f"it is, I think, case {row}" for row in range(n)],
            "unused": "",
            "tone_gold": item % 2,
            "tone": rng.choice(["a", "b"], n),
            "slider": rng.integers(0, 101, n),
        }
    )
    form = read_form(table, **ALL)
    assert (list(form.labels), form.failed, form.tags) == (["tone", "slider"], {}, {})
    assert all(repr(name) in notes_of(form) for name in table.columns[3:-2])
    named = read_form(table, questions="why,tone,unused")
    assert list(named.labels) == ["tone"]
    assert "free text" in named.failed["why"]
    assert "120 (empty label)" in named.failed["unused"]
    assert sum(named.account.left_out.values()) == 2 * n
    assert "None of the 2 questions" in form_refusal(table, questions="why,unused")


def test_a_failed_question_warns_and_spares_the_rest():
    with pytest.warns(BayescrowdWarning) as caught:
        form = read_questions(stream(toloka()), questions="all")
    assert list(form.labels) == ["tone"]
    assert "--several split" in form.failed["tags"]
    assert 'several="skip"' in str(caught[-1].message)
    assert read_questions(form) is form
    assert "already read" in form_refusal(form, gold={"1": "No"})


def test_each_question_holds_only_those_who_answered():
    table = TABLE.assign(stars=[1, "", "", "", 2, ""])
    form = read_form(
        table, **TWO, groups={1: "a", 2: "b", 3: "c"}, worker_kinds={"u": "x", "v": "y"}
    )
    stars, tone = form.labels["stars"], form.labels["tone"]
    assert (list(stars.item_ids), list(stars.worker_ids)) == (["1", "3"], ["u"])
    assert list(stars.groups.ids[stars.groups.codes]) == ["a", "c"]
    assert (list(stars.kinds.ids), list(tone.kinds.ids)) == (["x"], ["x", "y"])
    assert form.account.left_out == stars.account.left_out == {"empty label": 4}
    by_column = read_form(TABLE.assign(site=list("aabbaa")), **ALL, groups="site")
    assert all(list(own.groups.codes) == [0, 1, 0] for own in by_column.labels.values())


def test_classes_and_scales_by_question():
    tones, stars = ["No", "Yes, once", "Yes, often"], list("012345")
    for classes in (
        [tones, stars],
        {"tone": tones, "stars": "0,1,2,3,4,5"},
        [{"tone": tones}, stars],
    ):
        form = read_form(TABLE, **TWO, classes=classes, ordered=["tone"])
        assert [list(own.classes) for own in form.labels.values()] == [tones, stars]
    assert not read_form(TABLE, **TWO, classes=stars).labels["tone"].account.classes_given
    assert "any question" in form_refusal(TABLE, **TWO, classes="a,b")
    assert "no question 'size'" in form_refusal(TABLE, **TWO, classes={"size": "a,b"})
    assert "no question 'size'" in form_refusal(TABLE, **TWO, ordered=["size"])
    for ordered, n_stars, failed in [
        (True, 5, []),
        (lambda name: None, 5, []),
        (["tone"], 4, ["tone"]),
        (lambda name: True, 5, ["tone"]),
    ]:
        form = read_form(TABLE, **TWO, ordered=ordered)
        assert (form.labels["stars"].n_classes, list(form.failed)) == (n_stars, failed)
    categories = TABLE.astype({"tone": pd.CategoricalDtype(tones, ordered=True)})
    assert list(read_form(categories, **TWO, ordered=True).labels["tone"].classes) == tones


GOLDS = {
    "rows": "item,question,truth\n1,tone,No\n1,stars,1.3\n1,tags,pii;spam\n2,tags,\n",
    "rows by tag": (
        "item,question,truth\n1,tone,No\n1,stars,1\n1,pii,1\n1,tags/spam,1\n1,Refund,0\n"
        "2,pii,0\n2,tags/spam,0\n2,refund,false\n"
    ),
    "columns": "item,tone,stars,tags\n1,No,1,pii|spam\n2,,,\n",
    "marked columns": "item,tone,tone_gold,stars,tags\n1,Yes,No,1,pii|spam\n2,,,,\n",
    "mapping": {"tone": {1: "No"}, "stars": pd.Series({1: 1}), "tags": {1: ["pii", "spam"], 2: []}},
}


@pytest.mark.parametrize("gold", GOLDS.values(), ids=GOLDS)
def test_gold_by_question(gold):
    form = read_form(TABLE, **ALL, ordered=True, gold=stream(gold))
    assert {key: gold_of(own) for key, own in form.labels.items()} == {
        "tone": {"1": "No"},
        "stars": {"1": "1"},
        "tags/pii": {"1": "1", "2": "0"},
        "tags/refund": {"1": "0", "2": "0"},
        "tags/spam": {"1": "1", "2": "0"},
    }


def test_gold_that_does_not_fit():
    form = read_form(TABLE, **TWO, gold=stream("item,question,truth\n1,tone,No\n1,size,3\n"))
    assert "Skipped the rows of 'size'" in notes_of(form)
    assert not form.labels["stars"].has_gold
    assert "which question" in form_refusal(TABLE, **TWO, gold={"1": "No"})
    assert "Question 'tone': Gold" in form_refusal(TABLE, **TWO, gold={"tone": {1: "Maybe"}})
    assert "None of its ids" in form_refusal(TABLE, **TWO, gold={"tone": {9: "No"}})


def test_one_question_takes_its_own_rows_of_the_gold():
    assert gold_of(read(TABLE, label="tone", gold=stream(GOLDS["rows"]))) == {"1": "No"}
    renamed = TABLE.rename(columns={"tone": "label"})
    assert "several questions" in refusal(renamed, gold=stream(GOLDS["rows"]))
    wording = "item,question,truth\n1,Is it so?,No\n2,Or so?,No\n"
    assert len(gold_of(read(renamed, gold=stream(wording)))) == 2


def test_random_gold_and_probabilities():
    table = pd.DataFrame({"item": range(30), "worker": "u", "a": [0, 1] * 15, "b": [1, 0] * 15})
    gold = {"a": table["a"], "b": table["b"][:5]}
    form = read_form(table, questions="a,b", gold=gold, random_gold=True)
    assert [own.random_gold for own in form.labels.values()] == [True, False]
    assert "needs 20" in form_refusal(table, questions="a,b", random_gold=True)
    given = pd.DataFrame({"item": range(30), "p_1": 0.7})
    form = read_form(table, questions="a,b", probabilities={"b": given})
    assert [own.probabilities is None for own in form.labels.values()] == [True, False]
    assert "a mapping" in form_refusal(table, questions="a,b", probabilities=given)


def test_public_forms(shared):
    folder = shared / "data/questions/medical_relations"
    form = read_form(folder / "label.csv", several="split", gold=folder / "truth.csv")
    table = pd.read_csv(folder / "label.csv", keep_default_na=False)
    ticks = table["label"].str.get_dummies(";").sum().to_dict()
    assert {tag: own.label.sum() for tag, own in form.labels.items()} == ticks
    assert [tag for tag, own in form.labels.items() if own.has_gold] == ["CAUSES", "TREATS"]
    folder = shared / "data/questions/summeval"
    form = read_form(
        folder / "label.csv", question_column="question", ordered=True, gold=folder / "truth.csv"
    )
    for name, truth in pd.read_csv(folder / "truth.csv").groupby("question"):
        assert list(form.labels[name].gold + 1) == list(truth.sort_values("item")["truth"].round())
