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


def pooled(parts, n_workers, seed=0):
    """Each prompt has several parts, and each part goes to three of many workers."""
    rng = random.Random(seed)
    cases = [(f"q{n}", part) for n in range(40) for part in parts(n)]
    rows = [
        (prompt, *part, f"w{worker}", label)
        for (prompt, part), labels in zip(cases, ratings(len(cases), 3), strict=True)
        for worker, label in zip(rng.sample(range(n_workers), 3), labels, strict=True)
    ]
    return rows, len(cases)


@pytest.mark.parametrize("n_workers", [8, 60, 400])
@pytest.mark.parametrize(
    "names, parts",
    [
        (["topic_id"], lambda n: [(f"t{(n + k) % 9}",) for k in range(1 + n % 2)]),
        (["response"], lambda n: [(f"this is answer {k} to {n}",) for k in range(2)]),
    ],
)
def test_parts_of_an_item_are_not_merged_though_few_workers_meet_two(names, parts, n_workers):
    rows, n_items = pooled(parts, n_workers)
    table = pd.DataFrame(rows, columns=["doc_id", *names, "annotator", "rating"])
    try:
        found = [read(table)]
    except InputError:
        found = [own for own in readings(table) if hasattr(own, "gold")]
    assert n_items in [own.n_items for own in found]


def test_columns_may_tell_repeats_apart_only_together():
    pairs = [("m1", "m2"), ("m1", "m3"), ("m2", "m3")]
    rows, n_items = pooled(lambda n: [(*pair, turn) for pair in pairs for turn in (1, 2)], 60)
    table = pd.DataFrame(rows, columns=["question_id", "left", "right", "turn", "judge", "winner"])
    assert [own.n_items for own in readings(table, label="winner")] == [n_items, 40]


def test_stray_repeats_beside_unrelated_columns_stay_repeats():
    for seed in range(20):
        rng, table = random.Random(seed), judged().drop(columns="label")
        table = pd.concat([table, table.sample(4, random_state=seed)], ignore_index=True)
        table["mood"] = rng.choices(range(5), k=len(table))
        table["team_id"] = table["judge"].str[-1].astype(int) % 2
        assert read(table, label="picked").n_labels == 124


@pytest.mark.parametrize("name", ["Final decision", "Decision", "Reconciled code"])
def test_a_settled_label_is_no_worker(name):
    table = pd.DataFrame(ratings(60, 4), columns=["Anna", "Ben", "Chloe", name])
    table = table.rename_axis("study").reset_index()
    found = readings(table)[0] if name == "Decision" else read(table)
    assert list(found.worker_ids) == ["Anna", "Ben", "Chloe"]


def test_fail_beside_pass_is_a_class():
    table = judged().drop(columns="label").replace({"left": "pass", "right": "fail"})
    assert not read(table).account.doubts


def test_a_series_does_not_join_two_vocabularies():
    pets, sure = ratings(30, 6, ("cat", "dog", "fox")), ratings(30, 6, ("high", "low"), 1)
    names = [f"{n}_Q{question}" for question in (2, 3) for n in range(6)]
    table = pd.DataFrame([[*a, *b] for a, b in zip(pets, sure, strict=True)], columns=names)
    found = readings(table.rename_axis("item").reset_index())
    assert [list(own.classes) for own in found] == [["cat", "dog", "fox"], ["high", "low"]]


def test_a_code_among_names_may_be_a_gap():
    table = pd.DataFrame(ratings(30, 3, ("Cat", "Dog")), columns=PANELS[1][:3])
    table.iloc[::5, 1] = "-99"
    assert [own.n_labels for own in readings(table)] == [84, 90]


def test_copies_of_a_column_are_no_workers():
    table = judged().drop(columns="label").rename(columns={"judge": "made by", "picked": "pick"})
    table = table.assign(shown=table["pair_id"] + ".jpg", stored=table["pair_id"] + ".jpg")
    table.insert(0, "ID", [f"a{n}" for n in range(len(table))])
    assert (read(table).n_items, read(table).n_workers) == (40, 3)
