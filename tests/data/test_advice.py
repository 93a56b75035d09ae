"""Refusals offer only flags that could be right, and warnings spare plain tables."""

import numpy as np
import pandas as pd
import pytest

from tests.data.helpers import as_jsonl, form_refusal, notes_of, read, refusal


def marks(seed, n_rows=80):
    random = np.random.default_rng(seed)
    cells = random.integers(1, 6, (n_rows, 1)) + random.integers(-1, 2, (n_rows, 4))
    table = pd.DataFrame(cells.clip(1, 5), columns=["ann", "bob", "cy", "di"])
    return table.rename_axis("item").reset_index()


def test_a_long_table_is_not_offered_a_wide_layout():
    rows = [(f"i{n}", who, n % 5, (n + 1) % 5) for n in range(10) for who in "abc"]
    table = pd.DataFrame(rows, columns=["doc", "person", "fluency", "coherence"])
    assert "--questions a,b" in refusal(table)
    for message in (refusal(table), form_refusal(table, questions="all")):
        assert "--layout" not in message
        assert "'doc' and 'person' together" in message
    assert "leave out --questions and use --layout wide" in form_refusal(marks(0), questions="all")


def test_lists_of_labels_with_no_workers():
    records = as_jsonl(
        {"pairID": f"i{n}", "annotator_labels": ["abc"[n % 3]] * 3, "sentence1": f"x y {n}"}
        for n in range(40)
    )
    assert "--layout wide" not in refusal(records)
    assert refusal(records, layout="wide").count("sentence1") == 1


@pytest.mark.parametrize("name", ["median", "vote"])
def test_a_column_that_sums_up_the_others(name):
    table = marks(0, 200).drop(columns="di")
    if name == "vote":
        table[["ann", "bob", "cy"]] = table[["ann", "bob", "cy"]].map("-abcde".__getitem__)
        table["di"] = table["ann"].where(table["bob"] != table["cy"], table["bob"])
    else:
        table["di"] = table[["ann", "bob", "cy"]].median(axis=1)
    assert f"'di' as a worker, though it always equals the {name}" in notes_of(read(table))
    assert not read(table, worker="ann,bob,cy,di").account.doubts
    assert not any(read(marks(seed)).account.doubts for seed in range(10))


def test_a_question_about_consent():
    asked = {f"Is picture {n} a cat?": ["Yes", "No" if n else "Yes"] * 4 for n in range(4)}
    table = pd.DataFrame({"Timestamp": "3/1/2024 10:11:12", "Do you consent?": "Yes", **asked})
    assert "Read 'Do you consent?' among the items" in notes_of(read(table))
    assert not read(table.drop(columns="Do you consent?")).account.doubts
