"""Any table reads back the same from any generic layout, and no damage gives a traceback."""

import gzip
import json
import random

import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from bayescrowd.data.classes import folded, looks_missing
from bayescrowd.data.columns import SPACES
from bayescrowd.errors import InputError
from tests.data.helpers import HEADER, as_csv, as_jsonl, as_xlsx, long_csv, notes_of, read, rows_of
from tests.data.test_containers import FILES

AWKWARD = 'ab1 0.,;|\t"\n-#é猫🦊'
TEXT = st.text(AWKWARD, min_size=1, max_size=5).filter(lambda text: text == text.strip(SPACES))
NAMES = TEXT.filter(lambda text: not looks_missing(text) and any(map(str.isalnum, text)))


@st.composite
def tables(draw):
    items, workers = (draw(st.lists(NAMES, min_size=2, max_size=6, unique=True)) for _ in "iw")
    classes = draw(st.lists(NAMES, min_size=2, max_size=4, unique_by=folded))
    pairs = st.tuples(st.sampled_from(items), st.sampled_from(workers))
    cells = draw(st.dictionaries(pairs, st.sampled_from(classes), min_size=1))
    return [(item, worker, label) for (item, worker), label in cells.items()]


def grid(rows, corner):
    cells = {(a, b): label for a, b, label in rows}
    down, across = (list(dict.fromkeys(key[n] for key in cells)) for n in (0, 1))
    return [[corner, *across], *([a, *(cells.get((a, b), "") for b in across)] for a in down)]


LAYOUTS = {
    "long": lambda rows: [HEADER, *rows],
    "wide": lambda rows: grid(rows, "item"),
    "wide-by-worker": lambda rows: grid([(w, i, c) for i, w, c in rows], "worker"),
}
CONTAINERS = {
    "csv": as_csv,
    "semicolons": lambda table: as_csv(table, delimiter=";", quoting=1),
    "utf-16 tsv": lambda table: as_csv(table, delimiter="\t").encode("utf-16"),
    "gzip": lambda table: gzip.compress(as_csv(table).encode()),
    "xlsx": lambda table: as_xlsx({"a": table}),
    "jsonl": lambda table: as_jsonl(dict(zip(table[0], row, strict=True)) for row in table[1:]),
    "frame": lambda table: pd.DataFrame(table[1:], columns=table[0]),
    "parquet": lambda table: pd.DataFrame(table[1:], columns=table[0]).to_parquet(),
}


@settings(max_examples=200)
@given(tables(), st.sampled_from(sorted(LAYOUTS)), st.sampled_from(sorted(CONTAINERS)))
def test_any_table_reads_back_the_same(rows, layout, container):
    content = CONTAINERS[container](LAYOUTS[layout](rows))
    try:
        labels = read(content)
    except InputError as error:  # a few cells may not show that a table is wide
        assert layout != "long" and "--" in str(error)
        labels = read(content, layout=layout)
    if "Not read as labels" in notes_of(labels):  # a column shares no class with the others
        labels = read(content, layout=layout, classes={label for _, _, label in rows})
    assert rows_of(labels) == sorted(rows)
    assert not labels.account.left_out


@settings(max_examples=30)
@given(st.dictionaries(st.tuples(*[st.sampled_from("xyz")] * 3), st.integers(1, 5), min_size=1))
def test_any_patterns_read_back_the_same(counts):
    text = as_csv([("a", "b", "c", "count"), *((*key, n) for key, n in counts.items())])
    table = read(text, layout="patterns").to_frame().pivot(index="item", columns="worker")
    assert table.value_counts().to_dict() == counts


@settings(max_examples=50)
@given(
    st.lists(st.tuples(NAMES, NAMES, st.sampled_from(["a", "A", "1", "1.0", "b"])), min_size=1),
    st.randoms(),
)
def test_row_order_changes_nothing(rows, rng):
    first, second = read(long_csv(rows)), read(long_csv(rng.sample(rows, len(rows))))
    for name in ("item", "worker", "label", "item_ids", "worker_ids", "classes"):
        assert list(getattr(first, name)) == list(getattr(second, name))
    assert first.account == second.account


def mangled(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end = rng.choice([start, start + 1, start + 1, start + rng.randrange(30), len(data)])
        junk = [
            b"",
            b'"',
            b"\n",
            b",",
            b"\0",
            b"[",
            b"}",
            b"null",
            rng.randbytes(1),
            data[start:end] * 2,
        ]
        data[start:end] = rng.choice(junk)
    return bytes(data)


def with_a_wrong_type(value, rng):
    """Valid JSON with one part replaced."""
    if isinstance(value, list | dict) and value and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = with_a_wrong_type(value[key], rng)
        return value
    return rng.choice([None, True, 0, 1.5, "", "x", [], {}, [None], [[]], [{}], {"a": [1]}])


def is_read_or_refused(content):
    try:
        return read(content).n_labels > 0
    except InputError as error:
        return len(str(error)) > 20 and str(error).isprintable()


@pytest.mark.parametrize("name", [name for name in FILES if len(FILES[name]) < 20_000])
def test_mangled_files_never_give_a_traceback(name):
    data = FILES[name].encode() if isinstance(FILES[name], str) else FILES[name]
    rng = random.Random(name)
    assert all(is_read_or_refused(mangled(data, rng)) for _ in range(12))


def test_mangled_exports_never_give_a_traceback(shared):
    rng = random.Random(0)
    for case in json.loads((shared / "inputs/cases.json").read_text()):
        data = (shared / "inputs" / case["file"]).read_bytes()
        assert all(is_read_or_refused(mangled(data, rng)) for _ in range(10))
        if "json" in case["file"] and "error" not in case:
            lines = b"[%s]" % b",".join(data.splitlines()) if case["file"].endswith("l") else data
            wrong = (json.dumps(with_a_wrong_type(json.loads(lines), rng)) for _ in range(25))
            assert all(map(is_read_or_refused, wrong))
