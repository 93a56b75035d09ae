"""A classifier's probabilities, and random gold."""

import numpy as np
import pandas as pd
import pytest

from bayescrowd.data.classes import with_classes
from bayescrowd.errors import BayescrowdWarning, InputError
from bayescrowd.reading.api import read_labels
from tests.reading.helpers import ROWS, frame, gold_of, notes_of, read, refusal, rows_of, stream

ITEMS = [f"p{number}" for number in range(1, 7)]
VALUES = np.random.default_rng(0).dirichlet([1, 1, 1], 6)
TABLE = pd.DataFrame(VALUES, pd.Index(ITEMS, name="item"), ["p_cat", "p_dog", "p_fox"])


@pytest.mark.parametrize(
    "form",
    [
        lambda: TABLE,
        lambda: TABLE.rename_axis(None).iloc[::-1, ::-1],
        lambda: TABLE.astype("float32").rename(columns=str.upper),
        lambda: TABLE.reset_index().assign(label="cat", confidence=0.5, n_labels=3),
        lambda: stream(TABLE.to_csv(sep=";", decimal=",")),
        lambda: stream(TABLE.reset_index().to_json(orient="records")),
        lambda: stream(TABLE.to_parquet()),
        lambda: pd.concat([TABLE, TABLE[:2]]),
    ],
)
def test_each_form_gives_the_same_values(form):
    given = read_labels(frame(), probabilities=form()).probabilities
    np.testing.assert_allclose(given.values[:, 0], VALUES, atol=1e-7)
    assert list(given.sources) == ["classifier"]


def test_sources_are_named_by_file_key_or_number(tmp_path):
    TABLE.to_csv(path := tmp_path / "bert.csv.gz")
    labels = read_labels(frame(), probabilities=[TABLE, path, TABLE])
    labels = read_labels(labels, probabilities={"judge": path})
    assert list(labels.probabilities.sources) == ["classifier", "bert", "classifier 2", "judge"]
    assert np.allclose(labels.probabilities.values, VALUES[:, None])


def test_items_with_no_label_are_added_and_can_have_gold_and_a_group():
    more = pd.concat([TABLE, TABLE[:2].set_axis(["p10", "p0"])])
    first = read_labels(frame(), gold={"p2": "dog"}, probabilities={"old": TABLE})
    groups = {item: item[-1] in "012" for item in more.index}
    labels = read_labels(first, probabilities=more, gold={"p10": "fox"}, groups=groups)
    assert list(labels.item_ids) == ["p0", *ITEMS, "p10"]
    assert rows_of(labels) == sorted(ROWS) and labels.per_item()[[0, -1]].tolist() == [0, 0]
    assert gold_of(labels) == {"p2": "dog", "p10": "fox"}
    assert labels.groups.codes.tolist() == [1, 1, 1, 0, 0, 0, 0, 1]
    old, new = labels.probabilities.values.swapaxes(0, 1)
    np.testing.assert_allclose(new, more.loc[labels.item_ids])
    np.testing.assert_allclose(old, TABLE.reindex(labels.item_ids))
    assert "Give --groups again" in refusal(labels, probabilities=TABLE.rename({"p1": "q"}))


def test_a_series_is_a_column():
    column = pd.Series([0.25], name="p_1").rename_axis("item")
    given = read_labels(frame([(0, "a", 0), (0, "b", 1)]), probabilities=column).probabilities
    assert given.values.ravel().tolist() == [0.75, 0.25]


def test_one_column_is_enough_for_two_classes_and_rounding_is_undone():
    table = frame([(0, "a", 0), (1, "a", 1.0)])
    labels = read_labels(table, probabilities=pd.DataFrame({"p_1.0": [0.2, 1]}))
    assert labels.probabilities.values[:, 0].tolist() == [[0.8, 0.2], [0, 1]]
    assert "item ids" in refusal(
        frame([(1, "a", 0), (2, "a", 1)]), probabilities=pd.DataFrame({"p_1": [0.2, 1]})
    )
    labels = read_labels(frame(), probabilities=TABLE * 0 + 0.33)
    assert np.allclose(labels.probabilities.values, 1 / 3) and "Rescaled 6" in notes_of(labels)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (np.log(TABLE), "softmax"),
        (TABLE * 100, "divide them by 100"),
        ((TABLE * 100).round().astype(str) + "%", "not as a percentage"),
        (TABLE * 0.8, "do not add up to 1"),
        (TABLE.assign(p_dog=[np.nan, *VALUES[1:, 1]]), "'p1' has a blank"),
        (TABLE.assign(p_dog="high"), "'high' under 'p_dog'"),
        (TABLE.assign(p_owl=0), "It has 'p_owl', but the classes are"),
        (TABLE.assign(p_Cat=0), "repeat a class"),
        (TABLE.drop(columns="p_fox"), "It lacks 'p_fox'"),
        (TABLE.rename(columns=lambda name: name[2:]), "a column for each class"),
        (TABLE.rename({"p2": "p1"}), "'p1' is listed twice"),
        (TABLE.rename(str.upper), "None of its ids"),
        (TABLE[:0], "no item probabilities"),
    ],
)
def test_refusals_name_the_cause_and_the_flag(table, cause):
    for source in (table, stream(table.to_csv())):
        message = refusal(frame(), probabilities=source)
        assert cause in message and "--probabilities" in message


def test_new_classes_get_zero_and_missing_rows_stay_missing():
    with pytest.warns(BayescrowdWarning, match="no row for 2 of the 6 labelled items"):
        labels = read_labels(frame(), probabilities=TABLE[:4])
    labels = read(labels, gold={"p1": "owl", "p2": "cat", "p3": "cat"})
    expected = TABLE[:4].assign(p_owl=0).reindex(ITEMS)
    np.testing.assert_allclose(labels.probabilities.values[:, 0], expected)
    moved = with_classes(labels, ["owl", "fox", "dog", "cat"])
    np.testing.assert_allclose(moved.probabilities.values[:, 0], expected.iloc[:, ::-1])
    unused = read(frame(), classes="cat,dog,fox,owl", probabilities=(TABLE / 2).assign(p_owl=0.5))
    with pytest.raises(InputError, match="--probabilities has the classes 'owl'"):
        with_classes(unused, ["cat", "dog", "fox"])


def test_random_gold_needs_twenty_items():
    table = frame([(item, "ann", item % 2) for item in range(30)])
    gold = pd.Series(np.arange(20) % 2)
    assert not read_labels(table, gold=gold).random_gold
    assert read_labels(read_labels(table, gold=gold), random_gold=True).random_gold
    assert "20 gold items or more, and there are 19" in refusal(
        table, gold=gold[1:], random_gold=True
    )


def test_marks_on_gold_follow_their_items_when_others_are_added():
    labels = read(frame(), gold=pd.DataFrame({"item": ["p2"], "truth": "cat", "random": False}))
    more = read(labels, probabilities=TABLE.rename({"p1": "a new item"}))
    assert list(more.item_ids[more.picked]) == ["p2"]
