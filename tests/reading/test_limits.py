import gzip
import io
import json
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest

from bayescrowd.data import limits
from bayescrowd.data.labels import from_codes
from bayescrowd.errors import InputError
from bayescrowd.reading.limits import MAX_COLUMNS, MAX_JSON_DEPTH
from tests.reading.helpers import HEADER, as_xlsx, as_zip, long_csv, read, refusal

MEGABYTE = b"1,1,1,1\n" * 2**17


def sized(n_items, n_workers, n_classes):
    return from_codes(*np.zeros((3, 1), int), (n_items, n_workers, n_classes))


def test_size_is_allowed_up_to_the_limit_and_the_refusal_says_what_would_fit():
    for shape in ((4_000, 500, 200), (2_000_000, 10_000, 10), (10, 10_000, 100)):
        limits.check_size(sized(*shape))
    with pytest.raises(InputError, match=r"fit with 100 classes, or these classes with 2,500 work"):
        limits.check_size(sized(10, 10_000, 200))
    with pytest.raises(InputError, match="1,000,000 items"):
        limits.check_size(sized(1_000_001, 5, 1_000))


@pytest.mark.parametrize("n", [limits.MAX_CLASSES + 1, 30_000])
def test_free_text_is_refused(n):
    message = refusal((range(n), [1] * n, [f"remark {number}" for number in range(n)]))
    assert f"{n:,} different labels" in message
    assert "--label" in message


def test_json_depth():
    def record(depth):
        return '[{"item": 1, "worker": 1, "label": "a", "more": %s}]' % ("[" * depth + "]" * depth)

    nests = ["[" * 101 + "]" * 101, '{"a":' * 101 + "1" + "}" * 101, "[" * 150]
    assert read(record(MAX_JSON_DEPTH)).n_labels == 1
    for content in (record(MAX_JSON_DEPTH + 1), record(200_000), "[" * 200_000, *nests):
        assert "levels deep" in refusal(content)
    assert "levels deep" in refusal(long_csv([(1, "u", "[" * 200_000)]))
    assert read(json.dumps([dict.fromkeys(HEADER, "a") | {"text": "[" * 500}])).n_labels == 1


def with_a_large_part(workbook):
    data = io.BytesIO(workbook)
    with zipfile.ZipFile(data, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", bytes(257 * 2**20))
    return data.getvalue()


@pytest.mark.parametrize(
    "pack",
    [
        lambda: gzip.compress(MEGABYTE) * 257,
        lambda: as_zip({f"{n}.csv": MEGABYTE for n in range(257)}),
        lambda: with_a_large_part(as_xlsx({"a": [HEADER, (1, 1, 1)]})),
        lambda: pd.DataFrame({"label": np.ones(23_000_000, np.int8)}).to_parquet(),
    ],
    ids=["gzip", "zip", "xlsx", "parquet"],
)
def test_unpacked_size(pack):
    assert "unpacks to more than 256 MB" in refusal(pack())


def test_huge_counts_are_refused_before_the_memory_is_taken():
    tracemalloc.start()
    message = refusal("a,b,n\n0,1,1e300\n1,1,40000000\n", layout="patterns")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "25,000,000 items would fit" in message
    assert peak < 20e6


@pytest.mark.slow
def test_a_cell_or_a_name_past_the_limit_names_it():
    for cell in ("a" * 53_000_000, ("a" * 999 + "\n") * 70_000):
        content = f'item,worker,label\n1,u,"{cell}"\n'
        assert "50,000,000 characters, which is the limit" in refusal(content)
    assert "which is the limit" in refusal(long_csv(), classes="a" * 200_000)


def test_too_many_columns():
    assert "long layout" in refusal("a," * (MAX_COLUMNS + 1) + "\n1\n")
