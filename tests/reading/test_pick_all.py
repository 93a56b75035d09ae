import json

import pandas as pd
import pytest

from tests.reading.helpers import (
    as_jsonl,
    as_zip,
    form_refusal,
    gold_of,
    notes_of,
    read,
    read_form,
    refusal,
    ticks_of,
)


def answers(values):
    return pd.DataFrame({"item": range(len(values)), "worker": "u", "label": values})


def split(source, **options):
    return read_form(source, several="split", **options)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a;b", "c | a", "b, c", "", "a;"], ["a+b", "a+c", "b+c", "", "a"]),
        (["PII; spam", "pii", "pii;pii"], ["pii+spam", "pii", "pii"]),
        (["1,3", "2", "1,2,3"], ["1+3", "2", "1+2+3"]),
        (["Yes, often;b", "Yes, often"], ["Yes, often+b", "Yes, often"]),
        (["other (a, b), c", "c"], ["c+other (a, b)", "c"]),
        ([["a, b", "c"], [], None], ["a, b+c", "", ""]),
        (["['a', 'b']", "a", "a;c"], ["a+b", "a", "a+c"]),
    ],
)
def test_splitting(values, expected):
    assert list(ticks_of(split(answers(values))).values()) == expected


@pytest.mark.parametrize(
    ("values", "are_joined"),
    [
        (["pii;refund", "spam"], True),
        (["pii|refund", "pii"], True),
        (["a, b", "a", "b"], True),
        (["a,b", "a"], True),
        (["a, b", "b, c", "a, c"], True),
        (["1;2", "1", "2"], True),
        (["Yes, often", "Yes, once", "Yes", "No, never"], False),
        (["Yes, surely", "No, surely", "Yes, maybe", "No, maybe"], False),
        (["Paris, France", "Lyon, France", "France"], False),
        (["3,5", "3", "5"], False),
        (["0", "1", "1,000"], False),
        (["(0,5]", "(5,10]"], False),
        (["R&amp;D", "Sales"], False),
    ],
)
def test_what_looks_like_joined_tags(values, are_joined):
    table = answers(values)
    assert ("--several split" in notes_of(read(table))) == are_joined
    assert bool(split(table.assign(other="x"), questions="label,other").tags) == are_joined
    skipping = read(answers([*values, "plain"]), several="skip")
    assert bool(skipping.account.left_out) == are_joined


def test_refusals_name_the_choices():
    for message in (
        refusal(answers([["a", "b"], ["a"]])),
        refusal(answers(["a;b", "a"]), classes="a,b"),
    ):
        assert "--several skip" in message
        assert "--several split" in message
    assert "fit_questions" in refusal(answers(["a"]), several="split")
    assert "refuse, skip or split" in refusal(answers(["a"]), several="first")


def test_classes_list_the_tags():
    form = split(answers(["b, c, a", "a"]), classes=["z", "b, c", "a"])
    assert list(form.labels) == ["z", "b, c", "a"]
    assert list(ticks_of(form).values()) == ["a+b, c", "a"]
    assert "lacks 'c'" in form_refusal(answers(["a;c"]), several="split", classes="a,b")
    assert "Nobody ticked" in form_refusal(answers(["", ""]), several="split")


def test_known_tags():
    known = {"topics": ["Spam", "pii"]}
    form = read_form(answers(["spam", "new"]), known_tags=known)
    assert form.tags == {"topics": {"Spam": "Spam", "pii": "pii", "new": "new"}}
    assert set(ticks_of(split(answers(["", ""]), known_tags=known)).values()) == {""}
    table = answers(["x", "y"]).assign(topics=["pii", ""])
    both = split(table, questions="all", known_tags=known)
    assert list(both.labels) == ["label", "topics/Spam", "topics/pii"]
    assert not split(table, questions="label", known_tags=known).tags


def test_what_is_no_answer():
    form = split("item,worker,label\n1,u,a;b\n,,\n2,u,\n3,,\n4,u,skip\n", missing="skip")
    assert ticks_of(form) == {("1", "u"): "a+b", ("2", "u"): ""}
    assert form.account.left_out == {
        "empty row": 1,
        "no worker id": 1,
        "label named by --missing": 1,
    }
    wide = split("item,u,v\n1,a;b,a\n2,[],\n3,a,b\n")
    assert ticks_of(wide)["2", "u"] == ""
    assert ("2", "v") not in ticks_of(wide)
    assert "did not see the item" in notes_of(wide)


def test_prodigy_and_doccano():
    tasks = [
        {"_task_hash": 1, "_session_id": worker, "answer": answer, "accept": tags}
        for worker, answer, tags in [
            ("u", "accept", ["a", "b"]),
            ("v", "accept", []),
            ("w", "ignore", []),
            ("x", "reject", ["a"]),
        ]
    ]
    members = {"u": ["a", "b"], "v": [], "idle": []}
    files = {
        f"{name}.jsonl": as_jsonl(
            [{"id": 1, "label": tags}, {"id": 2, "label": [] if name == "idle" else ["a"]}]
        )
        for name, tags in members.items()
    }
    first = {("1", "u"): "a+b", ("1", "v"): ""}
    assert ticks_of(split(as_jsonl(tasks))) == first
    assert ticks_of(split(as_zip(files))) == first | {("2", "u"): "a", ("2", "v"): "a"}


def test_a_row_for_each_tick_is_one_answer():
    form = split("item,worker,label\n1,u,a\n1,u,b\n1,v,a\n2,u,\n")
    assert ticks_of(form) == {("1", "u"): "a+b", ("1", "v"): "a", ("2", "u"): ""}
    assert "4 rows give 3 answers" in notes_of(form)
    assert split("item,worker,label\n1,u,a\n1,u,a\n1,u,b\n").labels["a"].n_labels == 3


def test_none_is_a_tag_and_never_missing():
    table = answers(["a;b", "None", "a"])
    form = split(table)
    assert "'None' as a tag of its own" in notes_of(form)
    assert not form.account.doubts
    assert "--missing" not in notes_of(form) + form_refusal(table, several="split", classes="a,b")
    assert "1 whole answer. Such an answer counts as unseen" in notes_of(
        split(table, missing="None")
    )


def test_empty_answers_that_have_no_row():
    def form(tags, topics, **options):
        rows = [(*pair, "topic", "x") for pair in topics] + [(i, w, "tags", t) for i, w, t in tags]
        table = pd.DataFrame(rows, columns=["item", "worker", "question", "label"])
        return split(table, question_column="question", **options)

    pairs = [(item, worker) for item in "12" for worker in "uvw"]
    tags = [("1", "u", "a;b"), ("2", "v", "a")]
    for found in (form(tags, pairs), form(tags, pairs, questions="tags")):
        assert [pair for pair, own in ticks_of(found).items() if not own] == [
            ("1", "v"),
            ("2", "u"),
        ]
        assert "no row in 2 cases" in notes_of(found)
        assert "no row at all from 'w'" in notes_of(found)
    for empty in ("", "[]", "None"):
        assert len(ticks_of(form([*tags, ("2", "w", empty)], pairs))) == 3
    many = [(str(item), worker) for item in range(30) for worker in "uvw"]
    for found, n_answers in (
        (form(tags, [("1", "v"), ("2", "u")]), 2),
        (form([(*pair, "a;b") for pair in many[:45]], many), 45),
    ):
        assert len(ticks_of(found)) == n_answers
        assert "separate task" in notes_of(found)


def test_a_row_for_each_tick_beside_another_question():
    rows = [(item, "u", "xy"[item % 2], tag) for item in range(6) for tag in "ab"]
    table = pd.DataFrame([*rows, (6, "u", "x", "")], columns=["item", "worker", "topic", "tags"])
    form = split(table, questions="topic,tags")
    assert list(ticks_of(form).values()) == ["a+b"] * 6 + [""]
    assert form.labels["topic"].n_labels == 7
    assert form.account.left_out == {"copy on the row of another tick": 6}
    assert "too few" in notes_of(split(table[:2], questions="topic,tags"))
    assert not split(pd.concat([table, table]), questions="topic,tags").tags


def test_pieces_of_a_tag_and_rare_tags():
    table = answers(["Names, emails, refund", "Names, emails", "refund"] * 40 + ["refnd"])
    classes = '"Names, emails",refnd,refund'
    assert f"--classes '{classes}'" in notes_of(split(table))
    assert "once or twice in 121 answers: 'refnd'" in notes_of(split(table))
    form = split(table, classes=classes)
    assert list(form.labels) == ["Names, emails", "refnd", "refund"]
    assert not form.account.notes
    assert "together" not in notes_of(split(answers(["a, b", "b, a", "c;d"] * 3)))


def test_mturk_checkboxes_keep_their_names():
    boxes = {"Answer.quality": "4", "Answer.pii.on": "true", "Answer.refund.on": "true"}
    table = pd.DataFrame([{"HITId": "h", "WorkerId": "u", **boxes}])
    assert set(split(table, questions="all").labels) == {"quality", "pii", "refund"}
    assert set(split(table.iloc[:, :-1], questions="all").labels) == {"quality", "pii"}


def test_gold_as_sets_of_tags():
    expected = [{"0": "1", "1": "0"}, {"0": "1", "1": "0"}]
    for gold in ({0: "a;b", 1: ""}, {0: {"a", "b"}, 1: []}, pd.Series(["b|a", None])):
        form = split(answers(["a;b", "a", "b"]), gold=gold)
        assert [gold_of(own) for own in form.labels.values()] == expected

    def task(number, tags):
        result = [{"from_name": "tags", "value": {"choices": tags}}] if tags else []
        return {
            "id": number,
            "annotations": [{"completed_by": 1, "result": result, "ground_truth": True}],
        }

    form = split(json.dumps([task(0, ["a", "b"]), task(1, [])]))
    assert [gold_of(own) for own in form.labels.values()] == expected
