import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.errors import BayescrowdWarning, InputError
from bayescrowd.reading.sides.gold import read_gold
from tests.reading.helpers import as_xlsx, frame, gold_of, notes_of, read, refusal, stream

GOLD = {"p1": "dog", "p4": "cat"}
LABELS = read(frame())


@pytest.mark.parametrize(
    "source",
    [
        GOLD,
        pd.Series(GOLD),
        pd.Series(GOLD, dtype="category").to_frame("truth"),
        list(GOLD.items()),
        (list(GOLD), list(GOLD.values())),
        "item,truth\np1,dog\np4,cat\np1,dog\n",
        "\ufeffKnown pets;\n;\nGold label;Task\n dog;p1 \ncat;p4\n;\n",
        "item,label,confidence\np1,dog,0.9\np4,cat,0.8\n",
        "photo_ref,species\np1,dog\np4,cat\n",
        "p1,dog\np4,cat\n",
        '{"p1": "dog", "p4": "cat"}',
        as_xlsx({"a": [("id", "truth"), *GOLD.items()]}),
    ],
    ids=range(12),
)
def test_gold_in_any_form(source):
    assert gold_of(bc.read_labels(LABELS, gold=stream(source))) == GOLD


def test_a_first_row_that_is_no_header_is_kept():
    labels = read(frame([("left", "u", "a"), ("right", "u", "b")]))
    assert gold_of(bc.read_labels(labels, gold=stream("left,b\nright,a\n"))) == {
        "left": "b",
        "right": "a",
    }


def test_what_does_not_match_is_counted():
    labels = read(frame(), gold={"p1": "DOG", "p2": None, "p3": "NA", "q1": "cat", "q2": "cat"})
    assert gold_of(labels) == {"p1": "dog"}
    assert all(words in notes_of(labels) for words in ("2 rows with no class", "2 ids", "'DOG'"))


def test_numbers_match_as_text():
    labels = read("item,worker,label\n7,u,1\n007,u,None\n", gold={7.0: 1.0, "007": "None"})
    assert gold_of(labels) == {"7": "1", "007": "None"}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"1": "cat"}, "matches an item"),
        ({"p1": 0, "p2": 1}, "the classes are 'cat'"),
        ("item,truth\np1,cat\np1,dog\n", "'p1' has more than one"),
        ("item,truth\n", "no item a class"),
        ("a,b,c\np1,cat,dog\n", "item and truth"),
    ],
)
def test_gold_that_cannot_be_used(source, words):
    with pytest.raises(InputError, match=words):
        bc.read_labels(LABELS, gold=stream(source))


def test_a_class_that_no_worker_used_is_added_unless_classes_were_declared():
    gold = GOLD | {"p2": "owl"}
    with pytest.warns(BayescrowdWarning, match="No worker used 'owl'"):
        labels = bc.read_labels(LABELS, gold=gold)
    assert (list(labels.classes), gold_of(labels)) == (["cat", "dog", "fox", "owl"], gold)
    assert "--classes" in refusal(frame(), gold=gold, classes="cat,dog,fox")


def test_later_gold_adds_to_and_replaces_earlier_gold():
    labels = bc.read_labels(LABELS, gold=GOLD)
    with pytest.warns(BayescrowdWarning, match="Replaced the earlier class of 1 item"):
        assert gold_of(bc.read_labels(labels, gold={"p1": "fox"})) == GOLD | {"p1": "fox"}
    assert read_gold(labels, {"p2": "fox"}).to_dict() == {"p2": "fox"}
