import dataclasses
import json
import re

import pytest
from hypothesis import given, strategies as st

from bayescrowd.data.classes import with_classes
from bayescrowd.errors import BayescrowdWarning, InputError
from bayescrowd.reading.api import read_labels
from bayescrowd.reading.columns import text_array
from bayescrowd.reading.ordering import natural_order
from tests.reading.helpers import ROWS, frame, gold_of, long_csv, notes_of, read, refusal, rows_of


def with_labels(*labels):
    return long_csv([(n, "u", label) for n, label in enumerate(labels)])


@pytest.mark.parametrize(
    "spellings",
    [
        ["cat", "CAT", "Cat", "ｃａｔ", "c\u200bat"],
        ["hot dog", "hot  dog", "hot\xa0dog", "HotDog"],
        ["café", "cafe\u0301", "CAFÉ"],
        ["can't tell", "can’t tell"],
        ["1", "1.0", "01", "+1", "1e0", "1,0", "１"],
        ["-0.5", "-.50", "−0,5"],
    ],
)
def test_spellings_of_one_class_merge_under_the_commonest(spellings):
    for name in (spellings[0], spellings[-1]):
        labels = read(with_labels(*spellings, name))
        assert list(labels.classes) == [name]
        assert "--exact-labels" in notes_of(labels)
    assert read(with_labels(*spellings), exact_labels=True).n_classes == len(spellings)


def test_different_classes_stay_apart():
    names = [
        "1",
        "-1",
        "10",
        "1 0",
        "1,000",
        "A",
        "A+",
        "A-",
        "si",
        "sí",
        "[0, 5]",
        "9" * 30,
        "9" * 29 + "8",
    ]
    assert sorted(read(with_labels(*names)).classes) == sorted(names)


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (["NA", "None", "x"], "--missing"),
        (["dog", "dog."], "punctuation"),
        (["cat", "dog", "cat; dog"], "several labels"),
        ([f"remark {n}" for n in range(30)], "free text"),
    ],
)
def test_a_doubtful_class_is_kept_with_a_note(labels, words):
    found = read(with_labels(*labels))
    assert found.n_classes == len(labels)
    assert words in notes_of(found)


def test_ids_are_kept_as_typed():
    ids = ["007", "7", "7.0", "NA", "a", "A", "=1+1"]
    labels = read(long_csv([(f" {name}\xa0", name, "x") for name in ids]))
    assert sorted(labels.item_ids) == sorted(labels.worker_ids) == sorted(ids)
    assert "kept as typed" in notes_of(labels)
    assert "spreadsheet" in notes_of(read(long_csv([("1.23457E+17", "u", "x")])))


def test_ids_and_classes_are_in_natural_order():
    labels = read(
        long_csv(
            [
                ("10", "w10", "10"),
                ("2", "w2", "-1"),
                ("1", "w1", "B"),
                ("3", "w2", "a"),
                ("4", "w2", "2.5"),
            ]
        )
    )
    assert list(labels.item_ids) == ["1", "2", "3", "4", "10"]
    assert list(labels.worker_ids) == ["w1", "w2", "w10"]
    assert list(labels.classes) == ["-1", "2.5", "10", "a", "B"]


@given(st.lists(st.text("019ab-é", max_size=6), unique=True))
def test_natural_order_against_a_plain_sort(texts):
    def key(text):
        parts = re.findall(r"\d+|\D", text)
        return [(0, len(part), part) if part.isdigit() else (1, 0, part) for part in parts]

    assert [texts[n] for n in natural_order(text_array(texts))] == sorted(texts, key=key)


def test_every_row_is_used_or_counted_once():
    rows = [
        (1, "u", "a"),
        ("", "", ""),
        (2, "u", ""),
        ("", "u", ""),
        ("", "u", "a"),
        (3, "", "a"),
        (4, "u", "Skip"),
    ]
    with pytest.warns(BayescrowdWarning, match=r"2 \(empty label\)") as caught:
        labels = read_labels(frame(rows), missing="skip")
    assert caught[0].filename == __file__
    assert rows_of(labels) == [("1", "u", "a")]
    assert labels.account.left_out == {
        "empty label": 2,
        "empty row": 1,
        "label named by --missing": 1,
        "no item id": 1,
        "no worker id": 1,
    }
    assert json.loads(json.dumps(dataclasses.asdict(labels.account)))["layout"] == "long"


@pytest.mark.parametrize("missing", [["NA", -1], "na,-1.0"])
def test_several_marks_for_no_answer(missing):
    assert list(read(with_labels("a", "NA", "-1"), missing=missing).classes) == ["a"]


def test_a_mark_with_a_comma_is_not_cut_up():
    assert list(read(with_labels("no", "no, thanks"), missing="no, thanks").classes) == ["no"]
    assert read(with_labels("no", "yes"), missing="no, thanks").n_labels == 2


def test_declared_classes_keep_their_order_and_spelling():
    labels = read(frame(), classes='owl, FOX,dog,cat,"a, b"')
    assert list(labels.classes) == ["owl", "FOX", "dog", "cat", "a, b"]
    assert rows_of(labels) == [(i, w, c.replace("fox", "FOX")) for i, w, c in ROWS]
    assert "lacks 'fox'" in refusal(frame(), classes=["cat", "dog"])
    assert "each class once" in refusal(frame(), classes=["cat", "Cat", "dog", "fox"])


def test_repeat_ratings():
    text = "item,worker,label\n1,u,b\n1,v,a\n1,u,c\n1,u,a\n1,u,\n"
    assert read(text).n_labels == 4
    assert "2 repeat ratings" in notes_of(read(text))
    for which, kept in (("first", "b"), ("last", "a")):
        labels = read(text, repeats=which)
        assert rows_of(labels) == [("1", "u", kept), ("1", "v", "a")]
        assert labels.account.left_out[f"repeat rating (kept the {which})"] == 2
    assert "--repeats" in refusal(text, repeats="best")


def test_a_list_is_a_label_only_if_it_holds_one():
    assert rows_of(read(frame([(1, "u", ["a"]), (2, "u", [])]))) == [("1", "u", "a")]
    assert "item '2'" in refusal(frame([(1, "u", ["a"]), (2, "u", ["a", "b"])]))
    assert rows_of(read(frame([(1, "u", {"x": 3, "label": "a"})]))) == [("1", "u", "a")]
    assert "--label label.x" in refusal(frame([(1, "u", {"x": 3, "y": 4})]))


def test_labels_pass_through_or_take_other_classes():
    labels = read(frame(), gold={"p1": "fox"})
    assert read_labels(labels) is labels
    recoded = with_classes(labels, ["fox", "owl", "dog", "cat"])
    assert (rows_of(recoded), gold_of(recoded)) == (ROWS, {"p1": "fox"})
    assert list(read_labels(labels, classes=["FOX", "dog", "cat"]).classes) == ["FOX", "dog", "cat"]
    with pytest.raises(InputError, match="'fox' are not among"):
        with_classes(labels, ["cat", "dog"])
    assert "already read" in refusal(labels, missing="cat")
