import json

import pandas as pd
import pytest

from tests.data.helpers import (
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
