"""Whatever is added to a clean table, the result is the same labels or a refusal."""

import random

import pandas as pd
import pytest

from bayescrowd.errors import InputError
from tests.reading.helpers import as_zip, offered, read, read_form, readings, refusal, rows_of
from tests.reading.test_guessing import UNRELATED, ratings

HEADERS = [
    ("item", "worker", "label"),
    ("task", "annotator", "answer"),
    ("pair_id", "judge", "picked"),
    ("conv_id", "rater_id", "score"),
    ("image", "user", "class"),
    ("thing", "coder", "pet"),
]
PANELS = [["ann", "bob", "cy", "di", "ed"], [f"rater{n}" for n in range(5)]]
CLASSES = [(0, 1), (1, 2, 3, 4, 5), ("cat", "dog", "fox")]
KEYS = ["label", "answer", "gold", "target", "key", "solution", "expected", "true_label"]
NUMBERS = ["id", "idx", "example_no", "row", "", "No.", "n"]


def clean_table(rng, is_wide):
    """A table, each row's true class, and its labels."""
    workers = rng.choice(PANELS)[: rng.randrange(2, 6)]
    n_items, classes = rng.choice([30, 80, 200]), rng.choice(CLASSES)
    truth, *cells = zip(*ratings(n_items, len(workers) + 1, classes, rng.random()), strict=True)
    items = pd.Index([f"p{n}" for n in range(n_items)], name="item")
    wide = pd.DataFrame(dict(zip(workers, cells, strict=True)), items).astype(str)
    long = wide.reset_index().melt("item").sample(frac=rng.choice([0.8, 1]), random_state=0)
    header, truth = rng.choice(HEADERS), pd.Series(truth, items)
    table = long.pivot(index="item", columns="variable", values="value").reset_index()
    table = table if is_wide else long.reset_index(drop=True)
    names = [header[0], *workers] if is_wide else header
    return table.set_axis(names, axis=1), table["item"].map(truth), sorted(map(tuple, long.values))


def with_additions(table, truth, rng):
    n_rows, added = len(table), {}
    for name in rng.sample(sorted(UNRELATED), rng.randrange(3)):
        added[name] = [UNRELATED[name](rng, row) for row in range(n_rows)]
    added |= {rng.choice(KEYS): truth} if rng.random() < 0.5 else {}
    table = table.assign(**{name: own for name, own in added.items() if name not in table})
    table = table.sample(frac=1, random_state=rng.randrange(100))
    if rng.random() < 0.5:
        table.insert(0, rng.choice(NUMBERS), range(1, n_rows + 1))
    return table[rng.sample(list(table), table.shape[1])] if rng.random() < 0.5 else table


def by_item(rows):
    """A row number that is called id may well name the items of a wide table."""
    return sorted(pd.DataFrame(rows).groupby(0)[[1, 2]].apply(lambda own: own.values.tolist()))


def outcome(seed, is_wide):
    rng = random.Random(seed)
    table, truth, expected = clean_table(rng, is_wide)
    table = with_additions(table, truth, rng)
    text, same = table.to_csv(index=False), by_item if is_wide and "id" in table else sorted
    try:
        return "right" if same(rows_of(read(text))) == same(expected) else "wrong"
    except InputError as error:
        choices = offered(str(error))
    single = [own for own in choices if not {"questions", "question_column"} & set(own)]
    found = [same(rows_of(read(text, **own))) for own in single]
    return "asked" if same(expected) in found else "refused"


@pytest.mark.parametrize("is_wide", [False, True])
def test_additions_never_give_other_labels(is_wide):
    found = pd.Series({seed: outcome(seed, is_wide) for seed in range(120)})
    assert not found[found == "wrong"].index.tolist()
    assert (found == "right").mean() > 0.6 and (found == "refused").mean() < 0.05


@pytest.mark.parametrize("is_wide", [False, True])
def test_clean_tables_need_no_flag(is_wide):
    n_refused = 0
    for seed in range(40):
        table, _, expected = clean_table(random.Random(seed), is_wide)
        try:
            assert rows_of(read(table.to_csv(index=False))) == expected
        except InputError:
            n_refused += 1
    assert n_refused <= 2 * is_wide  # A few rows may not show that a worker beats chance.


def judged(n_items=40):
    """Three judges' picks beside the answer key, which is called label."""
    rows = [
        (f"p{n}", f"m{k}", own[3], own[k])
        for n, own in enumerate(ratings(n_items, 4, ("left", "right")))
        for k in range(3)
    ]
    return pd.DataFrame(rows, columns=["pair_id", "judge", "label", "picked"])


def test_an_answer_key_is_never_the_label_whoever_proposes_it():
    table = judged()
    expected = sorted(map(tuple, table.drop(columns="label").values))
    assert rows_of(read(table)) == expected
    assert [rows_of(own) for own in readings(table, label="label")] == [expected]
    assert read(table, label="label", classes="left,right").n_labels == 120
    logs = {f"{w}.csv": own.drop(columns="judge").to_csv() for w, own in table.groupby("judge")}
    assert [rows_of(own) for own in readings(as_zip(logs))] == [expected]
    wordy = table.assign(picked=[f"I would say it is number {n}" for n in range(120)])
    assert "never differs" in refusal(wordy)


def test_unanimous_labels_do_not_give_way_to_noise():
    table = judged().drop(columns="picked")
    noise = random.Random(0).choices(["left", "right"], k=len(table))
    assert read(table).n_labels == 120
    for name in ("label", "pet"):
        assert "--label" in refusal(table.rename(columns={"label": name}).assign(side=noise))


def test_a_column_that_tells_repeats_apart_unless_it_counts_them():
    table = judged().drop(columns="label")
    for name, is_refused in [("modality", True), ("run_index", False), ("round", False)]:
        twice = pd.concat([table.assign(**{name: n}) for n in range(2)], ignore_index=True)
        flags = {"item": "pair_id", "worker": "judge", "label": "picked"}
        if is_refused:
            assert [own.n_items for own in readings(twice, **flags)[::2]] == [80, 40]
        else:
            assert read(twice).n_labels == 240
    assert read(twice.assign(took=range(240), round=0), label="picked").n_items == 40


def test_one_judge_of_several_systems_is_asked_about():
    table = judged().drop(columns="label").rename(columns={"judge": "system"}).assign(judge="m")
    assert {"item": "pair_id,system"} in offered(refusal(table))


def test_a_column_that_only_orders_the_ratings_is_no_question():
    table = judged().drop(columns="label").assign(turn=[1, 2, 3] * 40)
    form = read_form(table.assign(judge=[f"m{n % 7}" for n in range(120)]), questions="all")
    assert list(form.labels) == ["picked"] and "'turn' (never the same" in form.account.doubts[0]
