import csv
import io

import numpy as np
import pandas as pd
import pytest

from bayescrowd import writing
from bayescrowd.writing import write_csv
from tests.reading.helpers import frame, read, rows_of

FORMULAS = ["=1+1", "+A1", "-x", "@SUM(A1)", "-1+1", "＝1", "'=1", "-"]


def written(frames):
    data = io.BytesIO()
    write_csv(frames, data)
    return data.getvalue().decode()


def cells(frames):
    return list(csv.reader(io.StringIO(written(frames), newline="")))


def test_quotes_only_where_needed_and_gaps_are_empty():
    table = pd.DataFrame(
        {"item": ["a b", 'say "x", y', None], "n": [1, 2, 3], "p": [0.5, np.nan, 1]}
    )
    assert written(table) == 'item,n,p\na b,1,0.5\n"say ""x"", y",2,\n,3,1\n'
    assert written(table[:0]) == "item,n,p\n"


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_formulas_are_guarded_and_numbers_are_not(dtype):
    safe = ["-1", "+1.5", "-1e-3", "a=b", "'tis"]
    risky = [*FORMULAS, "\t1", " =1"]
    table = pd.DataFrame({"=name": risky + safe}, dtype=dtype)
    assert [row[0] for row in cells(table)] == [f"'{text}" for text in ["=name", *risky]] + safe


def test_our_own_files_read_back_exactly():
    rows = sorted((text, text, text) for text in [*FORMULAS, "-1", "a\nb", "x;=y", "'tis"])
    assert rows_of(read(written(frame(rows)), exact_labels=True)) == rows


def test_floats_keep_their_digits_at_any_size():
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.linspace(-310, 300, 500)
    back = [float(row[0]) for row in cells(pd.DataFrame({"p": values}))[1:]]
    np.testing.assert_allclose(back, values, rtol=1e-7)


def test_chunks_and_pieces_join_up(tmp_path):
    table = frame().sample(400_000, replace=True, random_state=0, ignore_index=True)
    table = table.astype({"item": "category"})
    table.loc[3, "item"] = None
    assert table[5:].size > writing._CHUNK_CELLS
    write_csv(iter([table[:5], table[5:]]), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().split("\n") == table.to_csv(index=False).split("\n")
