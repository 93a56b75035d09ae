import io

import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.errors import quietly
from tests.crowds import arena

PAIRS = "first", "second"
ROWS = arena(4, 40, per_item=2, judges=3, orders="both", ties=0.3)[0]


def read(rows, **options):
    with quietly():
        return bc.read_labels(rows, **{"pairs": PAIRS} | options)


def as_given(rows):
    return sorted(map(tuple, rows[["item", *PAIRS, "worker", "label"]].astype(str).to_numpy()))


def test_both_orders_are_one_item_and_every_row_comes_back_as_it_was():
    labels = read(ROWS)
    assert (labels.n_items, list(labels.classes)) == (40, ["first", "second", "tie"])
    assert labels.swapped.mean() == 0.5 and not any("repeat" in n for n in labels.account.notes)
    assert as_given(labels.to_frame()) == as_given(ROWS)


@pytest.mark.parametrize(
    "words",
    [
        ("A", "B", "Tie"),
        ("model_a", "model_b", "tie (bothbad)"),
        ("Left", "Right", "both"),
        ("1.0", "2.0", "1.5"),
        ("[[A]]", "[[B]]", "[[C]]"),
        ("A>>B", "B>A", "A=B"),
        None,
    ],
)
def test_usual_words_and_names_are_read_alike(words):
    names = (
        ROWS["first"]
        .where(ROWS["label"] == "first", ROWS["second"])
        .where(ROWS["label"] != "tie", "tie")
    )
    label = ROWS["label"].map(dict(zip((*PAIRS, "tie"), words, strict=True))) if words else names
    renamed = {"item": "question_id", "first": "model_a", "second": "model_b", "label": "winner"}
    text = (
        ROWS.assign(label=label).rename(columns=renamed | {"worker": "judge"}).to_csv(index=False)
    )
    labels = read(io.StringIO(text), pairs="model_a,model_b")
    assert as_given(labels.to_frame()) == as_given(ROWS)


def test_systems_named_like_positions_are_told_from_them():
    rows = ROWS.query("label != 'tie'").replace({"s0": "A", "s1": "B", "s2": "C", "s3": "D"})
    by_name = rows["first"].where(rows["label"] == "first", rows["second"])
    by_place = rows["label"].map({"first": "A", "second": "B"})
    for label in by_name, by_place:
        assert as_given(read(rows.assign(label=label)).to_frame()) == as_given(rows)


def test_names_that_differ_in_case_are_kept_apart():
    rows = ROWS.query("label != 'tie'").replace({"s0": "GPT", "s1": "gpt"})
    with pytest.warns(bc.BayescrowdWarning, match="are different systems"):
        labels = bc.read_labels(rows.assign(label=rows["second"]), pairs=PAIRS)
    assert set(labels.to_frame()["label"]) == {"second"}


def test_a_table_of_pairs_read_without_the_flag_points_to_it():
    notes = bc.read_labels(ROWS.drop_duplicates(["item", "worker"])[:80]).account.notes
    assert any("--pairs first,second" in note for note in notes)


@pytest.mark.parametrize("options", [{}, {"item": "prompt,first,second"}, {"paired": "prompt"}])
def test_a_prompt_with_several_pairs_has_an_item_for_each(options):
    rows = ROWS.assign(item=ROWS["item"] % 5).rename(columns={"item": "prompt"})
    keys = {(p, *sorted(pair)) for p, *pair in rows[["prompt", *PAIRS]].to_numpy()}
    assert set(read(rows, **options).item_ids) == {" | ".join(map(str, key)) for key in keys}


def test_a_file_for_each_order_or_a_column_for_each_judge_is_read_alike():
    half = len(ROWS) // 2
    assert as_given(read([ROWS[:half], ROWS[half:]]).to_frame()) == as_given(ROWS)
    wide = ROWS.pivot(index=["item", *PAIRS], columns="worker", values="label").add_prefix("judge")
    expected = ROWS.assign(worker="judge" + ROWS["worker"].astype(str))
    assert as_given(read(wide.reset_index()).to_frame()) == as_given(expected)


def test_with_no_id_each_row_is_a_comparison():
    rows = ROWS.drop(columns="item")
    assert bc.read_labels(rows, pairs=PAIRS).n_items == len(rows)
    with pytest.warns(bc.BayescrowdWarning, match="name their id with"):
        bc.read_labels(rows.assign(battle=ROWS["item"]), pairs=PAIRS)


def test_gold_may_name_the_winner_or_show_either_order():
    shown = ROWS.drop_duplicates("item")[["item", *PAIRS]]
    turned = shown.rename(columns={"first": "second", "second": "first"})
    forms = shown.assign(truth="first"), turned.assign(truth="B"), shown.set_index("item")["first"]
    for gold in forms:
        assert (bc.read_labels(ROWS, pairs=PAIRS, gold=gold).gold == 0).all()
    with pytest.warns(bc.BayescrowdWarning, match="in both orders"):
        bc.read_labels(ROWS, pairs=PAIRS, gold={0: "first"})
    by_prompt = ROWS.assign(item=ROWS["item"] % 5).drop_duplicates(["item", *PAIRS, "worker"])
    gold = by_prompt[["item", *PAIRS]][:1].assign(truth="second")
    labels = read(by_prompt, gold=gold.rename(columns={"first": "second", "second": "first"}))
    assert labels.gold.tolist().count(0) == 1 and labels.gold.max() == 0


def first_set(**cells):
    return pd.concat([ROWS[:1].assign(**cells), ROWS[1:]])


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (first_set(label="s9"), {}, "'s9' names neither"),
        (first_set(label=0), {}, "'0' names neither"),
        (first_set(label=-1), {}, "'-1' names neither"),
        (ROWS[:2].assign(first=["A", "B"], second=["B", "A"], label="A"), {}, "or its place"),
        (first_set(first=None), {}, "A system is missing on 1 row"),
        (ROWS, {"pairs": "first"}, "takes two columns"),
        (ROWS, {"pairs": "first,other"}, "no column 'other'"),
        (ROWS, {"gold": {0: "s9"}}, "'s9' names neither"),
        (ROWS, {"groups": {n: n % 2 for n in range(40)}}, "Drop --groups"),
        (ROWS.assign(topic=range(len(ROWS))), {"paired": "topic"}, "one value for --paired"),
    ],
)
def test_bad_input_is_named(rows, options, words):
    with pytest.raises(bc.InputError, match=words):
        read(rows, **options)
