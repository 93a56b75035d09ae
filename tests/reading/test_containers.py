import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bayescrowd.reading import columns
from bayescrowd.reading.api import read_labels
from bayescrowd.reading.containers import csv_blocks, delimited
from tests.reading.helpers import (
    HEADER,
    ROWS,
    as_csv,
    as_jsonl,
    as_xlsx,
    as_zip,
    frame,
    long_csv,
    notes_of,
    read,
    refusal,
    rows_of,
    wide_frame,
)

CSV = long_csv(lineterminator="\n")
RECORDS = frame().to_dict("records")


def as_tar(name, content):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        entry = tarfile.TarInfo(name)
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def as_npy(array):
    data = io.BytesIO()
    np.save(data, array)
    return data.getvalue()


FILES = {
    **{f"separator {mark!r}": long_csv(delimiter=mark) for mark in ",;\t| "},
    "aligned columns": frame().to_string(index=False),
    "declared separator": "sep=:\n" + long_csv(delimiter=":"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "no final line end": CSV.rstrip(),
    "all quoted, with spaces": long_csv(quoting=1).replace(",", ", "),
    "space after a closing quote": long_csv(quoting=1).replace('",', '" ,'),
    "blank lines": "\n" + CSV.replace("\n", "\n  \n\n"),
    "title and details": "Pets, March\nExported,2026-01-05\n\n" + CSV,
    "comment": "# item and worker are ids\n" + CSV,
    "code fence": f"```csv\n{CSV}```\n",
    "markdown": as_csv([("", *row, "") for row in (HEADER, ["---"] * 3, *ROWS)], delimiter="|"),
    "units": long_csv([("(id)", "(name)", "(class)"), *ROWS]),
    "files joined end to end": long_csv(ROWS[:5]) + "\ufeff" + long_csv(ROWS[5:]),
    "trailing separators": CSV.replace("\n", ",\n").replace("label,", "label"),
    "pandas index": frame().to_csv(),
    "a cell past the csv module's limit": long_csv(
        [(*ROWS[0], "x\n" * 80_000), *ROWS[1:]], (*HEADER, "notes")
    ),
    **{
        name: CSV.encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zstd": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "zip": as_zip({"x/a.csv": CSV, "__MACOSX/._a.csv": "\0", "README.md": "Pets"}),
    "zip of batches": as_zip({"a.csv": long_csv(ROWS[:5]), "b.jsonl": as_jsonl(RECORDS[5:])}),
    "tar": as_tar("a.csv", CSV.encode()),
    "xlsx": as_xlsx({"a": [["Pets"], [], *([None, *row] for row in (HEADER, *ROWS))]}),
    "parquet": frame().to_parquet(),
    "parquet of categories": frame().astype("category").to_parquet(),
    "parquet with ids in its index": frame().set_index(["item", "worker"]).to_parquet(),
    "npy": as_npy(np.array(ROWS)),
    "json lines": as_jsonl(RECORDS),
    "json lines, indented": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "json lists joined": f"{json.dumps(RECORDS[:5])}\n\ufeff{json.dumps(RECORDS[5:])}",
    "json in a code fence": f"```json\n// pets\n{json.dumps(RECORDS, indent=1)}\n```\n",
    "json wrapped": json.dumps({"version": 2, "rows": RECORDS}),
    "json by column": json.dumps(frame().to_dict("list")),
    "json rows": json.dumps([HEADER, *ROWS]),
    "json in utf-16": json.dumps(RECORDS, indent=2).encode("utf-16"),
    **{
        f"json {orient}": frame().to_json(orient=orient)
        for orient in ("records", "columns", "index", "split", "table")
    },
}
IN_MEMORY = {
    "pandas": frame(),
    "crowd-kit": frame().rename(columns={"item": "task"}),
    "categorical": frame().astype(pd.CategoricalDtype(["owl", *np.unique(ROWS)])),
    "objects": frame().astype(object),
    "arrow-backed": frame().convert_dtypes(dtype_backend="pyarrow"),
    "shuffled index": frame().iloc[::-1],
    "series": frame().set_index(["item", "worker"])["label"],
    "pivot": wide_frame(),
    "pivot with two levels": frame().pivot(index="item", columns="worker"),
    "polars": pl.from_pandas(frame()),
    "polars categorical": pl.from_pandas(frame()).cast(pl.Categorical),
    "polars lazy": pl.from_pandas(frame()).lazy(),
    "arrow": pa.Table.from_pandas(frame()),
    "three lists": tuple(map(list, zip(*ROWS, strict=True))),
    "three arrays": list(np.array(ROWS).T),
    "array": np.array(ROWS),
    "structured array": frame().to_records(index=False),
    "rows": ROWS,
    "records": RECORDS,
    "dict of columns": frame().to_dict("list"),
    "several frames": [frame(ROWS[:5]), pl.from_pandas(frame(ROWS[5:]))],
    "text stream": io.StringIO(CSV),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_read_by_its_content(name):
    assert rows_of(read(FILES[name])) == ROWS


@pytest.mark.parametrize("name", IN_MEMORY)
def test_clean_data_in_memory_is_read_without_a_warning(name):
    assert rows_of(read_labels(IN_MEMORY[name])) == ROWS


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "café Größe niño"),
        ("cp1252", "café thé crème"),
        ("cp1252", "niño b c"),
        ("latin-1", "é b c"),
        ("cp1251", "кошка собака Лиса"),
        ("shift_jis", "猫 犬 きつね"),
        ("gbk", "正面 负面 中性"),
        ("euc_kr", "고양이 개 여우"),
        ("big5", "正面 負面 中性"),
    ],
)
def test_an_older_encoding_is_detected_and_noted(encoding, words):
    text = frame().replace(["cat", "dog", "fox"], words.split()).to_csv(index=False)
    labels = read(text.encode(encoding))
    assert set(labels.classes) == set(words.split())
    assert "--encoding" in notes_of(labels)


def late(*lines):
    """A file whose last lines come after more than a megabyte of ASCII."""
    return b"item,worker,label\n" + (b"1" * 100 + b",u,a\n") * 12_000 + b"".join(lines)


def test_the_first_accent_may_come_late():
    labels = read(late("2,u,café\n".encode()))
    assert list(labels.classes) == ["a", "café"]
    assert "--encoding" not in notes_of(labels)
    labels = read(late("2,u,café\n".encode("cp1252")))
    assert list(labels.classes) == ["a", "café"]
    assert "'café'" in notes_of(labels)


@pytest.mark.parametrize("word", ["é", "猫", "Ã©", "🦊", "\x1b$B", "a\0b", "é\0b", "~{"])
def test_valid_utf8_is_never_guessed_at(word):
    assert list(read_labels(io.BytesIO(long_csv([(1, "u", word)]).encode())).classes) == [word]


def test_mixed_encodings_are_refused_or_shown():
    old, new = "2,u,café\n".encode("cp1252"), "3,u,thé\n".encode()
    assert "not valid utf-8 throughout" in refusal(late(new) + late(old))
    assert "thÃ©" in notes_of(read(late(old, "4,u,crème\n".encode("cp1252"), new)))


def test_the_encoding_can_be_named():
    data = "item,worker,label\n1,u,γάτα\n".encode("cp1253")
    assert list(read(data, encoding="cp1253").classes) == ["γάτα"]
    assert "not valid utf-8" in refusal(data, encoding="utf-8")
    assert "unknown" in refusal(data, encoding="klingon")


def test_typed_cells_become_the_text_that_a_file_would_hold():
    typed = pd.DataFrame(
        {
            "item": [1.0, 1.0, 2e15, 2e15, np.nan],
            "worker": pd.to_datetime(["2026-01-05", "2026-01-06"] * 2 + [None]),
            "label": [1, "1", np.float32(0.1), True, None],
        }
    )
    labels = read(typed)
    assert list(labels.item_ids) == ["1", "2000000000000000"]
    assert list(labels.worker_ids) == ["2026-01-05", "2026-01-06"]
    assert list(labels.classes) == ["0.1", "1", "True"]
    assert labels.account.left_out == {"empty row": 1}


def test_parquet_keeps_an_index_of_consecutive_ids():
    table = wide_frame().set_axis(pd.RangeIndex(11, 17, name="item"))
    assert list(read(table.to_parquet()).item_ids) == [str(n) for n in range(11, 17)]


@pytest.mark.parametrize("size", [1, 37, 400])
def test_blocks_of_any_size_hold_whole_rows(size):
    rows = [[f'say "{n}",\nthen' if n % 9 == 0 else f"i{n}", "u", "a"] for n in range(150)]
    found, next_line = [], 2
    for line, block in csv_blocks.blocks(io.StringIO(long_csv(rows)), ",", size, skip=1):
        assert line == next_line
        found += csv.reader(io.StringIO(block), strict=True)
        next_line += block.count("\n")
    assert found == rows


def test_a_file_of_several_blocks_is_read_whole():
    rows = [(f'say "{n}",' + "\nand so on" * 30, f"w{n % 11}", "ab"[n % 2]) for n in range(15_000)]
    text = long_csv(rows[:7000]) + "\n99,short\n" + long_csv(rows[7000:])
    assert len(text) > 2 * delimited.BLOCK_CHARACTERS
    labels = read(text)
    assert rows_of(labels) == sorted(rows)
    assert labels.account.left_out == {"empty label": 1, "repeated header": 1}
    assert f"Line {text.count(chr(10)) + 1:,} has 4 cells" in refusal(text + "1,u,a,b\n")


def test_a_column_keeps_its_codes_when_its_values_are_merged_on_the_way():
    long, builder = "x" * columns._MERGE_AFTER_BYTES, columns.ColumnBuilder()
    for piece in (["a", "b"], ["b", long], ["c", "a"]):
        builder.add(pa.array(piece))
    column = builder.finish()
    assert [value[0] for value in column.values.take(column.codes).to_pylist()] == list("abbxca")


def test_rows_of_different_lengths_keep_their_order():
    text = "item,worker,label,notes\n1,u,a,x\n1,u,b\n2,u,a\n2,u,b,x\n3,u,a,x,\n3,u,b,x\n"
    assert list(read(text, repeats="first").classes) == ["a"]
    assert list(read(text, repeats="last").classes) == ["b"]


def test_a_repeated_json_key_is_reported():
    assert "a key twice" in notes_of(read('{"1": {"u": "a"}, "1": {"v": "b"}}', layout="wide"))


def test_brackets_in_json_text_do_not_end_the_document():
    record = {"item": "[1]//x }\n{", "worker": "u", "label": "a"}
    assert list(read(json.dumps([record])).item_ids) == [record["item"]]


def test_parquet_checksums_are_checked():
    data = frame().to_parquet(compression=None, write_page_checksum=True)
    assert "damaged" in refusal(data.replace(b"bob", b"rob", 1))


@pytest.mark.parametrize(("offset", "byte"), [(24, 0), (32, 255), (46, ord("."))])
def test_damage_to_the_list_in_a_zip_hides_no_file(offset, byte):
    data = bytearray(FILES["zip of batches"])
    data[data.index(b"PK\x01\x02") + offset] = byte  # the size, the comment's length, the name
    assert "damaged" in refusal(bytes(data))


def test_tsv_needs_no_quoting():
    text = 'text\tworker\tlabel\n"Hi there\tu\ta\n5" nail\tv\tb\n'
    assert list(read(text).item_ids) == ['5" nail', '"Hi there']
    by_line, whole = (csv_blocks.blocks(io.StringIO(text), "\t", size) for size in (1, 1000))
    assert "".join(block for _, block in by_line) == "".join(block for _, block in whole)


def test_r_writes_no_name_for_its_row_names():
    labels = read('"ann" "bob"\n"x1" 1 2\n"x2" 2 2\n"x3" 1 NA\n')
    assert (list(labels.item_ids), list(labels.worker_ids)) == (["x1", "x2", "x3"], ["ann", "bob"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no labels"),
        ("[]", "no labels"),
        ('item,worker,label\n1,u,"cat\n2,v,dog\n3,u,cat\n', "Line 2 opens a quote"),
        ('item,worker,label\n1,u,"cat\n2,v,dog\n3,u,"cat\n4,v,dog\n', "Line 2 opens a quote"),
        ('"item","worker","label"\n"1,"u","cat"\n', "Line 2 opens a quote"),
        ("item,worker,label\n1,u,cat\n2,v,big, red\n", "Line 3 has 4 cells"),
        ("item,worker,label\n1,u,cat,x\n2,v,dog,y\n", "Line 2 has 4 cells"),
        (json.dumps(RECORDS)[:-30], "cut short"),
        (json.dumps(RECORDS)[:-1], "cut short"),
        (as_jsonl(RECORDS) + "oops\n", f"line {len(ROWS) + 1}"),
        (json.dumps(RECORDS)[:-1] + ",]", "not valid JSON at line 1"),
        ("sep=§\n" + long_csv(delimiter="§"), "separator '§'"),
        (FILES["npy"] * 2, "several arrays"),
        (FILES["utf-32"][:-2], "cut short"),
        (FILES["gzip"][:-20], "damaged"),
        (FILES["parquet"][:-20], "damaged"),
        (FILES["xlsx"][:-20], "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", ".xls"),
        ("<!DOCTYPE html><p>Sign in", "web page"),
        (bytes(range(256)), "not text"),
        (as_zip({"content.xml": "<a/>"}), "Save it as xlsx"),
        (([1, 2], [1, 2], [1]), "one length"),
        (np.arange(4), "two dimensions"),
        (None, "NoneType"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_explained(content, words):
    assert words in refusal(content)


def test_paths_that_cannot_be_read(tmp_path):
    assert "no such file" in refusal(tmp_path / "absent.csv")
    assert "folder" in refusal(tmp_path)


def test_several_files_are_joined_and_none_is_read_twice(tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.json"
    first.write_text(wide_frame(ROWS[:9]).to_csv())
    second.write_text(json.dumps(RECORDS[9:]))
    labels = read([first, str(second), str(first)])
    assert rows_of(labels) == ROWS
    assert labels.account.layout == "long and wide"
    assert "given twice" in notes_of(labels)


def test_the_one_sheet_with_labels_is_found():
    labels = read(as_xlsx({"About": [["Pets, by four people"]], "Data": [HEADER, *ROWS]}))
    assert rows_of(labels) == ROWS
    assert "'About'" in notes_of(labels)


def test_two_sheets_with_labels_need_a_choice():
    book = as_xlsx({"May": [HEADER, *ROWS[:5]], "June": [HEADER, *ROWS[5:]]})
    assert all(word in refusal(book) for word in ("May", "June", "--sheet"))
    assert rows_of(read(book, sheet="may")) == ROWS[:5]
    assert rows_of(read(book, sheet=["May", "June"])) == ROWS
    assert "no sheet 'July'" in refusal(book, sheet="July")


def test_a_sheet_is_read_as_it_is_shown():
    def dress(book):
        book["a"]["A2"].number_format = "000"
        book["a"].merge_cells("A2:A3")

    labels = read(as_xlsx({"a": [HEADER, (7, "u", 1.0), (None, "v", 2)]}, dress))
    assert rows_of(labels) == [("007", "u", "1"), ("007", "v", "2")]
