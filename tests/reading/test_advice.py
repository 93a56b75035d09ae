"""Refusals offer only flags that could be right, and warnings spare plain tables."""

import numpy as np
import pandas as pd
import pytest

from tests.reading.helpers import (
    as_jsonl,
    read,
    read_form,
    readings,
    refusal,
    rows_of,
)


def marks(seed, n_rows=80):
    random = np.random.default_rng(seed)
    cells = random.integers(1, 6, (n_rows, 1)) + random.integers(-1, 2, (n_rows, 4))
    table = pd.DataFrame(cells.clip(1, 5), columns=["ann", "bob", "cy", "di"])
    return table.rename_axis("item").reset_index()


def test_a_long_table_whose_questions_share_a_scale():
    rows = [(f"i{n}", who, n % 5, (n + 1) % 5) for n in range(10) for who in "abc"]
    table = pd.DataFrame(rows, columns=["doc", "person", "fluency", "coherence"])
    assert "--questions fluency,coherence" in refusal(table) and readings(table)
    assert rows_of(read_form(table, questions="all").labels["fluency"])[0] == ("i0", "a", "0")


def test_lists_of_labels_with_no_workers():
    records = as_jsonl(
        {"pairID": f"i{n}", "annotator_labels": ["abc"[n % 3]] * 3, "sentence1": f"x y {n}"}
        for n in range(40)
    )
    assert "--layout wide" not in refusal(records)
    assert "lists 120 votes, but names no workers" in refusal(records)


@pytest.mark.parametrize("name", ["median", "vote"])
def test_a_column_that_sums_up_the_others(name):
    table = marks(0, 200).drop(columns="di")
    if name == "vote":
        table[["ann", "bob", "cy"]] = table[["ann", "bob", "cy"]].map("-abcde".__getitem__)
        table["di"] = table["ann"].where(table["bob"] != table["cy"], table["bob"])
    else:
        table["di"] = table[["ann", "bob", "cy"]].median(axis=1)
    assert "'di' always equals the vote or the median" in refusal(table)
    assert not read(table, worker="ann,bob,cy,di").account.doubts
    assert not any(read(marks(seed)).account.doubts for seed in range(10))


def test_a_question_about_consent():
    asked = {f"Is picture {n} a cat?": ["Yes", "No" if n else "Yes"] * 4 for n in range(4)}
    table = pd.DataFrame({"Timestamp": "3/1/2024 10:11:12", "Do you consent?": "Yes", **asked})
    assert [labels.n_items for labels in readings(table)] == [4, 5]
    assert not read(table.drop(columns="Do you consent?")).account.doubts
