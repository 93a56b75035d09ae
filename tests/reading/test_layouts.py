import json

import numpy as np
import pandas as pd
import pytest

from tests.reading.helpers import (
    ROWS,
    as_csv,
    as_jsonl,
    as_xlsx,
    as_zip,
    frame,
    long_csv,
    notes_of,
    read,
    readings,
    refusal,
    rows_of,
    wide_frame,
)

NUMBERS = [(item, worker, (item * worker) % 3) for item in range(30) for worker in range(5)]
PATTERNS = "r1,r2,n\nno,no,3\nyes,no,0\nyes,yes,2\n"


@pytest.mark.parametrize(
    "header",
    [
        ("Task ID", "annotator_id", "Answer"),
        ("image", "workerId", "sentiment_label"),
        ("_unit_id", "_worker_id", "pet"),
        ("thing", "rater", "rating"),
    ],
)
def test_columns_are_found_by_name_in_any_order(header):
    labels = read(long_csv([("x", *row[::-1]) for row in ROWS], ("comment", *header[::-1])))
    assert rows_of(labels) == ROWS
    assert header[0] in notes_of(labels)


def test_a_row_id_is_not_taken_for_the_item():
    numbered = frame().assign(id=range(len(ROWS)))
    assert rows_of(read(numbered.rename(columns={"item": "text"}))) == ROWS
    assert "--item" in refusal(numbered.rename(columns={"item": "thing"}))


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (long_csv(NUMBERS, ("i", "j", "y")), ["--item ", "--worker "]),
        (long_csv(NUMBERS, ("V1", "V2", "V3")), ["--item ", "--worker "]),
        (as_csv(ROWS), ["--layout long", "--layout wide"]),
        (np.tile([[0, 1, 1], [1, 0, 0]], (9, 1)), ["--layout long", "--layout wide"]),
        ("item,worker,answer,vote\n1,u,a,b\n", ["'answer', 'vote'", "--label"]),
        ("item,worker,timestamp,text\n1,u,5,hello\n", ["--label"]),
        ("item,label,text\n1,a,hello\n", ["--worker"]),
        ("r1,r2,n\n0,1,1\n1,1,0\n", ["--layout patterns", "--layout wide"]),
        ("a,b,teeth\n0,0,15\n0,1,3\n1,0,7\n1,1,9\n", ["--layout patterns", "--layout wide"]),
        ('{"a": {"u": 1}, "b": {"u": 0}}', ["--layout wide`", "--layout wide-by-worker"]),
        (as_csv([("item", "cat", "dog"), *((n, n % 4, 3 - n % 4) for n in range(9))]), ["votes"]),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "",
)
def test_two_readings_are_listed_with_the_flag_that_decides(content, flags):
    message = refusal(content)
    assert all(flag in message for flag in flags), message


def test_flags_decide():
    assert rows_of(read(as_csv(ROWS), layout="long")) == ROWS
    assert rows_of(read(as_csv(row[::-1] for row in ROWS), item=3, worker=2, label=1)) == ROWS
    assert rows_of(read(long_csv(header="abc"), item="a", worker="B", label="c")) == ROWS
    by_item = json.dumps({item: row.dropna().to_dict() for item, row in wide_frame().iterrows()})
    assert rows_of(read(by_item, layout="wide")) == ROWS
    assert read(by_item, layout="wide-by-worker").n_workers == 6
    assert "no column 'x'" in refusal(frame(), label="x")
    assert "different columns" in refusal(frame(), item="worker", worker="worker")
    assert "mturk" in refusal(frame(), layout="tall")


def test_several_questions_in_one_long_table_are_pointed_out():
    both = pd.concat([frame().assign(question=name) for name in ("pet", "colour")])
    by_item, form, repeats = readings(both)
    assert (by_item.n_items, list(form.labels), repeats.n_items) == (12, ["pet", "colour"], 6)


def test_a_column_of_truth_is_used_only_when_asked():
    table = frame().assign(truth="cat")
    assert not read(table).has_gold
    assert "--gold" in notes_of(read(table))
    assert read(table, gold=table).has_gold


def test_work_marked_as_rejected_is_left_out_unless_that_describes_the_items():
    labels = read(frame().assign(status=["Rejected"] + ["ok"] * (len(ROWS) - 1)))
    assert (rows_of(labels), labels.account.left_out) == (ROWS[1:], {"rejected": 1})
    papers = read(frame().assign(status=np.where(frame()["item"] == "p1", "rejected", "ok")))
    assert rows_of(papers) == ROWS and "'rejected'" in papers.account.doubts[0]


def test_pairs_of_columns_and_nested_answers():
    expected = [("1", "u", "a"), ("1", "v", "b"), ("2", "v", "a")]
    assert rows_of(read("id,worker_1,label_1,worker_2,label_2\n1,u,a,v,b\n2,v,a,,\n")) == expected
    records = [
        {"id": item, "votes": [{"user": w, "label": c} for i, w, c in expected if i == item]}
        for item in "12"
    ]
    assert rows_of(read(as_jsonl(records))) == expected


def test_each_file_or_sheet_can_be_one_worker():
    own = {w: [("item", "label")] + [(i, c) for i, v, c in ROWS if v == w] for _, w, _ in ROWS}
    assert rows_of(read(as_zip({f"{w}.csv": as_csv(own[w]) for w in own}))) == ROWS
    assert rows_of(read(as_xlsx(own), sheet=list(own))) == ROWS


def test_batches_without_workers_are_not_taken_for_workers():
    assert "Worker ids" in refusal(
        as_zip({"a.csv": "item,label\n1,x\n", "b.csv": "item,label\n2,y\n"})
    )
    assert "--gold" in refusal(as_zip({"a.csv": long_csv(), "b.csv": "item,label\np1,cat\n"}))


@pytest.mark.parametrize(
    "content",
    [
        wide_frame().to_csv(na_rep="NA"),
        wide_frame().to_csv(na_rep="-"),
        wide_frame().to_csv(index_label=""),
        wide_frame().rename_axis("thing").reset_index().to_csv(),
        wide_frame().rename_axis("thing").reset_index().iloc[:, ::-1].to_csv(index=False),
        "Pets\n\n" + wide_frame().rename_axis("thing").to_csv(),
        ",Team A,,Team B,\n" + wide_frame().to_csv(),
        wide_frame().T.to_csv(),
        wide_frame().reset_index().to_json(orient="records"),
    ],
    ids=range(9),
)
def test_wide_tables(content):
    labels = read(content)
    assert rows_of(labels) == ROWS
    assert labels.account.layout.startswith("wide")


def test_sparse_wide_records():
    rows = [(f"i{n}", f"w{(n + k) % 20}", "ab"[n % 2]) for n in range(40) for k in range(2)]
    records = [
        {"item": a[0], a[1]: a[2], b[1]: b[2]} for a, b in zip(rows[::2], rows[1::2], strict=True)
    ]
    assert rows_of(read(as_jsonl(records))) == sorted(rows)


def test_other_columns_of_a_wide_table_are_named_and_not_read():
    table = wide_frame().assign(ward="north", pixels=range(6), majority="cat", gold="cat")
    labels = read(table)
    assert rows_of(labels) == ROWS
    assert all(name in notes_of(labels) for name in ("ward", "pixels", "majority", "gold"))
    assert list(read(table, worker="ann,majority").worker_ids) == ["ann", "majority"]
    assert "ward" in read(table, classes="cat,dog,fox,north").worker_ids


def test_a_row_of_totals_is_not_an_item():
    labels = read("item,a,b\n1,0,1\n2,1,1\n3,1,1\nTotal,2,3\n")
    assert list(labels.classes) == ["0", "1"]
    assert labels.account.left_out == {"row of totals": 2}


def test_gap_marks_give_way_to_classes():
    assert list(read("item,a,b\n1,+,-\n2,+,NA\n3,-,-\n").classes) == ["+", "-"]
    assert read("item,a,b\n1,x,NA\n2,x,x\n", classes=["x", "NA"]).n_labels == 4
    assert list(read("item,a,b\n1,Mild,None\n2,None,None\n").classes) == ["Mild", "None"]


def test_a_matrix_has_numbered_items():
    expected = [("1", "11", "0"), ("1", "12", "1"), ("2", "11", "0"), ("2", "12", "1")]
    assert rows_of(read("11,12\n0,1\n0,1\n", layout="wide")) == expected
    assert read("rater1,rater2,rater3\n1,2,1\n2,2,2\n3,3,1\n").n_labels == 9
    matrix = np.array([[0, 1, np.nan, 1], [1, 1, 0, np.nan]])
    assert read(matrix).per_worker().tolist() == [2, 2, 1, 1]
    assert read([pd.DataFrame(matrix), pd.DataFrame(1 - matrix)]).n_items == 4


def test_patterns_are_expanded():
    labels = read(PATTERNS)
    assert labels.account.layout == "patterns"
    assert labels.votes().tolist() == [[2, 0]] * 3 + [[0, 2]] * 2
    assert labels.account.left_out == {"pattern with a count of zero": 1}
    header, *lines = PATTERNS.splitlines()
    assert rows_of(read("\n".join([header, *lines[::-1]]))) == rows_of(labels)


@pytest.mark.parametrize("count", ["-1", "2.5", "1.000", "many", ""])
def test_a_bad_count_is_refused(count):
    assert "should count items" in refusal(f"{PATTERNS}no,yes,{count}\n", layout="patterns")
