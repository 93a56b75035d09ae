"""Any table reads back the same from any generic layout, and damage never passes for data."""

import gzip
import json
import math
import random
import re
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from bayescrowd.data.classes import folded, looks_missing
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import SPACES
from bayescrowd.reading.options import with_commas
from bayescrowd.text import for_terminal
from tests.reading.helpers import (
    HEADER,
    ROWS,
    as_csv,
    as_jsonl,
    as_xlsx,
    long_csv,
    notes_of,
    read,
    rows_of,
)
from tests.reading.test_containers import FILES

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
        labels = None
    if labels is None or "Not read as labels" in notes_of(labels):  # no class is shared
        role, across = ("worker", 1) if layout == "wide" else ("item", 0)
        named = {role: with_commas(dict.fromkeys(row[across] for row in rows))}
        labels = read(content, layout=layout, **named)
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
    """The data with one stretch replaced, and where that stretch was."""
    start = rng.randrange(len(data) + 1)
    end = rng.choice([start, start + 1, start + 1, start + rng.randrange(30), len(data)])
    junk = [b"", b'"', b"\n", b",", b"\0", b"[", b"}", b"null", rng.randbytes(1)]
    return data[:start] + rng.choice([*junk, data[start:end] * 2]) + data[end:], start, end


def with_a_wrong_type(value, rng):
    """Valid JSON with one part replaced."""
    if isinstance(value, list | dict) and value and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = with_a_wrong_type(value[key], rng)
        return value
    return rng.choice([None, True, 0, 1.5, "", "x", [], {}, [None], [[]], [{}], {"a": [1]}])


def read_or_none(content):
    """The labels, or None after a readable refusal. Any other exception fails the test."""
    try:
        return read(content)
    except InputError as error:
        assert len(str(error)) > 20 and for_terminal(str(error)) == str(error)
        return None


def as_bytes(name):
    return FILES[name].encode() if isinstance(FILES[name], str) else FILES[name]


def cell_spans(name):
    """The row, start and end of each cell of ROWS, in the order of the file."""
    cells = [(row, column) for row in range(len(ROWS)) for column in range(3)]
    if name in ("json by column", "json columns"):
        cells.sort(key=lambda cell: cell[1])
    data, spans, end = as_bytes(name), [], 0
    for row, column in cells:
        forms = (ROWS[row][column].encode(codec) for codec in ("utf-8", "utf-16-le", "utf-32-le"))
        found = re.compile(b"|".join(forms)).search(data, end)
        spans.append((row, found.start(), end := found.end()))
    return spans


def touched_rows(spans, start, end):
    """The rows with a cell that the damage reached, or whose separators it reached."""
    starts = [0, *(cell_end for _, _, cell_end in spans[:-1])]
    ends = [*(cell_start for _, cell_start, _ in spans[1:]), math.inf]
    return {s[0] for s, a, b in zip(spans, starts, ends, strict=True) if start <= b and end >= a}


CHECKSUMMED = ["gzip", "bzip2", "xz", "zip", "zip of batches", "tar", "xlsx"]
# These are compressed and have no checksum, so no reader can tell damage from data.
UNCHECKED = ["zstd", "parquet", "parquet of categories", "parquet with ids in its index"]
SMALL = [name for name in FILES if len(FILES[name]) < 20_000]
TRIALS = 40


@pytest.mark.parametrize("name", CHECKSUMMED)
def test_a_damaged_file_with_a_checksum_is_read_the_same_or_refused(name):
    rng = random.Random(name)
    for _ in range(TRIALS):
        data, _, _ = mangled(FILES[name], rng)
        if (labels := read_or_none(data)) is not None:
            assert rows_of(labels) == ROWS, data


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SMALL if name not in CHECKSUMMED + UNCHECKED])
def test_damage_changes_only_the_rows_that_it_touches(name):
    rng, spans = random.Random(name), cell_spans(name)
    usual_notes = read(FILES[name]).account.notes
    for _ in range(TRIALS):
        data, start, end = mangled(as_bytes(name), rng)
        if (labels := read_or_none(data)) is None:
            continue
        if start <= spans[0][1] and labels.account.notes != usual_notes:
            continue  # the header has changed, and the notes say how it was understood
        if "a key twice" in notes_of(labels):
            continue
        touched = touched_rows(spans, start, end)
        intact = Counter(row for number, row in enumerate(ROWS) if number not in touched)
        found = Counter(rows_of(labels))
        assert not intact - found, data
        assert (found - intact).total() <= 2 * len(touched), data  # split in two, or doubled


@pytest.mark.parametrize("name", SMALL)
def test_repeated_damage_never_gives_a_traceback(name):
    rng = random.Random(name)
    for _ in range(4):
        data = as_bytes(name)
        for _ in range(3):
            data, _, _ = mangled(data, rng)
            read_or_none(data)


def test_damage_to_an_export_loses_no_other_line_silently(shared):
    rng = random.Random(0)
    for case in json.loads((shared / "inputs/cases.json").read_text()):
        whole = (shared / "inputs" / case["file"]).read_bytes()
        # In patterns.csv the items are numbered, so that one count changes the ids of the rest.
        is_lines = case["file"].endswith(("sv", "jsonl")) and case["file"] != "patterns.csv"
        for _ in range(10):
            data, start, end = mangled(whole, rng)
            if (labels := read_or_none(data)) is None or not is_lines:
                continue
            before, after = whole[:start].splitlines(True), whole[end:].splitlines(True)
            if (
                len(before) < 2
                or (intact := read_or_none(b"".join(before[:-1] + after[2:]))) is None
            ):
                continue
            if set(labels.account.notes) <= set(intact.account.notes):
                assert set(rows_of(intact)) <= set(rows_of(labels)), data


def test_exports_with_a_wrong_type_never_give_a_traceback(shared):
    rng = random.Random(0)
    for case in json.loads((shared / "inputs/cases.json").read_text()):
        if "json" in case["file"] and "error" not in case:
            data = (shared / "inputs" / case["file"]).read_bytes()
            lines = b"[%s]" % b",".join(data.splitlines()) if case["file"].endswith("l") else data
            for _ in range(25):
                read_or_none(json.dumps(with_a_wrong_type(json.loads(lines), rng)))
