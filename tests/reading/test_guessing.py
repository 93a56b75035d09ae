"""A table has to show that it is wide, and each doubt comes with a flag that works."""

import random
import re

import numpy as np
import pandas as pd
import pytest

from bayescrowd.errors import InputError
from bayescrowd.reading.api import read_labels
from tests.reading import helpers
from tests.reading.helpers import (
    as_csv,
    as_zip,
    read,
    read_form,
    readings,
    refusal,
    rows_of,
    stream,
)


def ratings(n_items, n_workers, classes=(0, 1, 2), seed=0, filled=1.0):
    """A row for each item, from workers who mostly agree."""
    rng = random.Random(seed)

    def label(truth):
        return "" if rng.random() > filled else truth if rng.random() < 0.8 else rng.choice(classes)

    truths = [rng.choice(classes) for _ in range(n_items)]
    return [[label(truth) for _ in range(n_workers)] for truth in truths]


def with_ids(rows, *names, corner="item"):
    return [[corner, *names], *([f"p{number}", *row] for number, row in enumerate(rows))]


def n_cells(rows):
    return sum(cell != "" for row in rows for cell in row)


UNRELATED = {
    "wording": lambda rng, row: f"sentence {row} of the set",
    "language": lambda rng, row: rng.choice(["en", "de"]),
    "locale": lambda rng, row: rng.choice(["en", "de", "fr"]),
    "length": lambda rng, row: rng.randrange(1, 40),
    "depth": lambda rng, row: rng.randrange(12),
    "height": lambda rng, row: rng.randrange(12),
    "entropy": lambda rng, row: round(rng.random(), 2),
    "var": lambda rng, row: rng.choice([0, 0.25, 0.33, 1]),
    "feature1": lambda rng, row: rng.randrange(9),
    "feature2": lambda rng, row: rng.randrange(9),
    "version": lambda rng, row: 1,
    "checked": lambda rng, row: rng.choice([True, False]),
    "seen": lambda rng, row: f"2024-03-{row % 28 + 1:02} 10:{row % 60:02}:00",
    "user": lambda rng, row: rng.choice(["kim", "lee", "max"]),
    "category": lambda rng, row: rng.choice(["news", "blog"]),
}


@pytest.mark.parametrize("seed", range(6))
def test_a_wide_table_with_unrelated_columns_is_read_right_or_refused(seed):
    rng, n_read = random.Random(seed), 0
    for _ in range(15):
        names = rng.choice([["ann", "bob", "cy", "di", "ed"], [f"rater{n}" for n in range(5)]])
        names = names[: rng.randrange(2, 6)]
        classes = rng.choice([(0, 1), (1, 2, 3, 4, 5), ("cat", "dog", "fox")])
        rows = ratings(
            rng.choice([30, 80]), len(names), classes, rng.random(), rng.choice([0.8, 1])
        )
        table = pd.DataFrame(rows, columns=names).rename_axis("item").reset_index()
        expected = rows_of(read(table))
        for name in rng.sample(sorted(UNRELATED), rng.randrange(1, 5)):
            values = [UNRELATED[name](rng, row) for row in range(len(rows))]
            table.insert(rng.randrange(table.shape[1] + 1), name, values)
        text = table.to_csv(index=False)
        try:
            labels, n_read = read(text), n_read + 1
        except InputError as error:
            assert re.search("--worker|--layout wide", str(error))
            labels = read(text, worker=",".join(names))
        assert rows_of(labels) == expected, text
    assert n_read > 1


def test_a_column_that_agrees_by_chance_is_a_worker_only_if_it_is_named_like_them():
    rows = ratings(80, 4)
    assert read_labels(stream(as_csv(with_ids(rows, "ann", "bob", "cy", "di")))).n_workers == 4
    guesses = [[*row, *own] for row, own in zip(rows, ratings(80, 1, seed=1), strict=True)]
    found = readings(as_csv(with_ids(guesses, "ann", "bob", "cy", "di", "ed")))
    assert [labels.n_workers for labels in found] == [4, 5]
    assert (
        read_labels(stream(as_csv(with_ids(guesses, *(f"w{n}" for n in range(5)))))).n_workers == 5
    )


@pytest.mark.parametrize("classes", [(0, 1), (0, 1, 2, 3), ("question", "answer", "other")])
@pytest.mark.parametrize(("n_workers", "filled"), [(5, 0.6), (60, 0.1)])
def test_a_matrix_with_gaps_and_no_header_keeps_every_row(classes, n_workers, filled):
    for seed in range(4):
        rows = [row for row in ratings(230, n_workers, classes, seed, filled) if n_cells([row])]
        for row in rows[:205]:  # a worker who joined late
            row[-1] = ""
        rows = [row for row in rows if n_cells([row])]
        for content in (as_csv(rows), "Round 2\n" + as_csv(rows, delimiter="\t")):
            labels = read(content)
            assert (labels.n_labels, labels.n_items) == (n_cells(rows), len(rows))
    assert rows_of(read(helpers.as_xlsx({"a": rows}))) == rows_of(labels)


def test_a_sparse_matrix_with_ids_and_no_header():
    rows = with_ids([row for row in ratings(40, 12, filled=0.3) if n_cells([row])])[1:]
    labels = read(as_csv(rows))
    assert (labels.n_labels, labels.n_items) == (n_cells(rows) - len(rows), len(rows))


@pytest.mark.parametrize(
    "table",
    [
        list(zip(*ratings(40, 4), strict=True)),
        [[f"V{n}" for n in range(40)], *zip(*ratings(40, 4), strict=True)],
        list(zip(*with_ids(ratings(40, 4), "ann", "bob", "cy", "di", corner=""), strict=True)),
        [
            ["", "a", "b", "c"],
            *([f"Coder {n}", *row] for n, row in zip("ABCD", ratings(4, 3), strict=True)),
        ],
        with_ids(ratings(4, 3), "img1.png", "img2.png", "img3.png", corner="id"),
    ],
    ids=range(5),
)
def test_workers_in_rows_are_refused_with_the_flag_that_reads_them(table):
    assert "--layout wide-by-worker" in refusal(as_csv(table))
    assert read(as_csv(table), layout="wide-by-worker").n_workers == 4


def test_few_items_and_many_workers_are_plain_if_the_names_say_so():
    rows = ratings(5, 30)
    assert read_labels(stream(as_csv(with_ids(rows, *range(100, 130))))).n_workers == 30
    assert read(as_csv([[f"rater{n}" for n in range(30)], *rows])).n_workers == 30


@pytest.mark.parametrize("heading", ["score", "label", "Rater", "Punkte"])
def test_workers_under_one_heading_are_told_apart(heading):
    text = as_csv(with_ids(ratings(12, 4), heading, heading, heading, f"true {heading}"))
    assert list(read(text).worker_ids) == [f"{heading} {n}" for n in (1, 2, 3)]
    assert rows_of(read(text, worker=heading)) == rows_of(read(text))


def test_a_repeated_name_may_be_one_worker_or_two():
    found = readings(as_csv(with_ids(ratings(12, 3), "Ann", "Ann", "Bob")))
    assert [labels.per_worker().tolist() for labels in found] == [[24, 12], [12, 12, 12]]


@pytest.mark.parametrize("workers", [("ann", "bob"), ("rater1", "rater2")])
def test_a_file_for_each_worker_with_a_column_for_each_question(workers):
    questions = ("sweet", "sour", "salty")
    files = {f"{w}.csv": as_csv(with_ids(ratings(9, 3, seed=w), *questions)) for w in workers}
    assert "--label" in refusal(as_zip(files))
    assert tuple(read(as_zip(files), label="sour").worker_ids) == workers
    assert tuple(read_form(as_zip(files), questions="all").labels) == questions


def test_files_that_all_name_one_worker():
    files = as_zip({f"{name}.csv": "item,user,label\n1,admin,a\n2,admin,b\n" for name in "uv"})
    assert [list(labels.worker_ids) for labels in readings(files)] == [["u", "v"], ["admin"]]


def test_wide_batches_are_read_together():
    header, *rows = with_ids(ratings(20, 3), "ann", "bob", "cy")
    files = {"a.csv": as_csv([header, *rows[:10]]), "b.csv": as_csv([header, *rows[10:]])}
    assert read_labels(stream(as_zip(files))).n_labels == 60


@pytest.mark.parametrize("code", [-1, -9, 99])
def test_a_code_that_fills_much_of_a_table_may_be_a_gap(code):
    rows = ratings(30, 5, filled=0.5)
    text = as_csv(with_ids([[code if c == "" else c for c in row] for row in rows], *"abcde"))
    assert [labels.n_labels for labels in readings(text)] == [n_cells(rows), 150]


@pytest.mark.parametrize("classes", [(-1, 1), (-1, 0, 1), (-2, -1, 0, 1, 2), (0, 50, 100)])
def test_signed_classes_are_plain(classes):
    assert not read_labels(stream(as_csv(with_ids(ratings(90, 3, classes), *"abc")))).account.notes


TIMES = [f"2024-03-01 10:{minute:02}:00" for minute in range(12)]


@pytest.mark.parametrize(
    ("table", "doubt"),
    [
        ([("cat", "dog", "fox"), *ratings(12, 3, ("cat", "dog", "fox"))[::-1]], "first row"),
        ([(1, 2, 3), *ratings(12, 3, (1, 2, 3))], "first row"),
        ([("item", "ann", "bob"), ("", "mark", "mark"), *with_ids(ratings(9, 2))[1:]], "header"),
        ([("Zeit", "rater", "label"), *((t, n % 2, n % 3) for n, t in enumerate(TIMES))], "times"),
        ([("task", "r1", "r2"), *((n % 2, *r) for n, r in enumerate(ratings(9, 2)))], "repeat"),
    ],
    ids=range(5),
)
def test_doubts_are_refusals(table, doubt):
    layout = "wide" if len(table) == 13 and "rater" not in table[0] else None
    assert doubt in refusal(as_csv(table), layout=layout)
    assert readings(as_csv(table), layout=layout)


def test_a_group_of_items_is_not_taken_for_their_id():
    rows = [(n % 2, f"{n}.jpg", *row) for n, row in enumerate(ratings(12, 2))]
    text = as_csv([("task", "picture", "rater1", "rater2"), *rows])
    assert [labels.n_items for labels in readings(text)] == [12, 2]


def test_a_long_table_is_not_read_as_wide_when_told_to():
    rows = [(item, worker, item % 2) for item in range(9) for worker in "abc"]
    assert "not clear which columns are workers" in refusal(
        as_csv([("q", "who", "said"), *rows]), layout="wide"
    )


def test_measurements_are_not_labels():
    sizes = np.random.default_rng(0).integers(100, 140, (200, 2)).tolist()
    assert "not clear" in refusal(as_csv(with_ids(sizes, "width", "height")))
    assert "Not read as labels" not in helpers.notes_of(
        read(as_csv(with_ids(sizes, "rater1", "rater2")))
    )
