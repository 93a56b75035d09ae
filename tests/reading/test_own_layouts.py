"""Surveys, a column for each class, and answers listed in a cell."""

import io
import json

import pandas as pd
import pytest

from tests.reading.helpers import (
    ROWS,
    as_csv,
    as_jsonl,
    as_xlsx,
    read,
    read_form,
    refusal,
    rows_of,
    ticks_of,
    wide_frame,
)

CLASSES = ("cat", "dog", "fox")
BY_WORKER = wide_frame().T.fillna("")
BY_ITEM = {item: row.dropna().to_dict() for item, row in wide_frame().iterrows()}


def qualtrics(n_header_rows=3):
    own = ["StartDate", "EndDate", "Progress", "Finished", "ResponseId", "DistributionChannel"]
    names = [*own, "Q1", *BY_WORKER.columns, "Q9_Click Count", "Q10"]
    ids = [*own, "QID1", *(f"{n}_QID2" for n in range(6)), "QID9_CLICK_COUNT", "QID10_TEXT"]
    header = [
        names,
        [f"Frage zu {name}" for name in names],
        [json.dumps({"ImportId": i}) for i in ids],
    ]
    times = ["2024-03-01 10:00:00"] * 2
    rows = [
        [*times, 100, 1, w, "email", "Ja", *row, 1, f"von {w}"] for w, row in BY_WORKER.iterrows()
    ]
    return [*header[:n_header_rows], *rows]


@pytest.mark.parametrize(
    "make",
    [
        lambda: as_csv(qualtrics()),
        lambda: as_csv(qualtrics(), delimiter="\t").encode("utf-16"),
        lambda: as_xlsx({"Sheet0": qualtrics(2)}),
        lambda: pd.read_csv(io.StringIO(as_csv(qualtrics()))),
        lambda: as_csv(qualtrics(1)),
    ],
    ids=["csv", "tsv", "workbook", "frame", "one header row"],
)
def test_qualtrics(make):
    for options in ({}, {"layout": "wide-by-worker"}, {"worker": "ResponseId"}):
        assert rows_of(read(make(), **options)) == ROWS
    assert read(make(), item="p1,p2").n_items == 2


def test_a_preview_of_a_survey_is_left_out():
    labels = read(as_csv(qualtrics()).replace("email", "preview", 1))
    assert list(labels.worker_ids) == ["bob", "cy", "di"]
    assert labels.account.left_out["response marked as preview or test"] == 1


@pytest.mark.parametrize(
    ("headings", "question", "time"),
    [
        (("Timestamp", "Username"), "Which animal? [{}]", "2024/03/01 10:0{}:00 AM GMT+1"),
        (("Zeitstempel", "E-Mail-Adresse"), "Bitte benennen Sie Tier {}", "01.03.2024 10:0{}:00"),
        (
            ("タイムスタンプ", "メールアドレス"),
            "{}の動物は何ですか",
            "2024/03/01 10:0{}:00 午前 GMT+9",
        ),
        (("타임스탬프", "이메일 주소"), "{} 동물은?", "2024. 3. 1 오후 3:0{}:00"),
        (("Marca temporal", "Correo"), "¿Qué es {}?", "1/3/2024 9:0{}:00"),
    ],
    ids=range(5),
)
def test_google_forms_in_any_language(headings, question, time):
    header = [*headings, *map(question.format, BY_WORKER.columns)]
    rows = [
        [time.format(n), f"{w}@example.org", *r] for n, (w, r) in enumerate(BY_WORKER.iterrows())
    ]
    expected = [(question.format(item), f"{w}@example.org", label) for item, w, label in ROWS]
    assert rows_of(read(as_csv([header, *rows]))) == expected
    anonymous = read(as_csv([row[0], *row[2:]] for row in [header, *rows]))
    assert (list(anonymous.worker_ids), anonymous.n_labels) == (list("1234"), len(ROWS))


def test_times_above_bare_names_are_read_two_ways():
    rows = [[f"01.03.2024 10:0{n}:00", *row] for n, row in enumerate(BY_WORKER.to_numpy())]
    text = as_csv([["Zeitstempel", *"abcdef"], *rows])
    assert "wide-by-worker" in refusal(text)
    assert list(read(text, layout="wide-by-worker").worker_ids) == list("1234")


def ticked(heading, on=1, off=0, **more):
    columns = {heading.format(c): [on if c == row[2] else off for row in ROWS] for c in CLASSES}
    ids = {"instance_id": [row[0] for row in ROWS], "user": [row[1] for row in ROWS]}
    return pd.DataFrame(ids | columns | more)


@pytest.mark.parametrize(
    ("heading", "on", "off"),
    [
        ("pet:::{}", "true", ""),
        ("pet:::{}", 3, ""),
        ("pet.{}", 1, 0),
        ("pet_{}", 1.0, 0.0),
        ("{}", "x", ""),
    ],
)
def test_a_column_for_each_class(heading, on, off):
    text = ticked(heading, on, off, topic="animals").to_csv(index=False)
    assert rows_of(read(text)) == ROWS
    assert rows_of(read(text, label="pet" if "pet" in heading else "cat,dog,fox")) == ROWS


def test_potato_with_several_questions():
    more = {
        "size:::big": ["true" * (c == "dog") for *_, c in ROWS],
        "size:::small": ["true" * (c != "dog") for *_, c in ROWS],
        "why:::text_box": list(map(str, ROWS)),
    }
    table = ticked("pet:::{}", "true", "", **more)
    assert "'pet', 'size'" in refusal(table)
    assert rows_of(read(table, label="pet")) == ROWS
    assert list(read_form(table, questions="pet,size").labels) == ["pet", "size"]
    records = [
        {"id": i, "user_id": w, "label_annotations": {"pet": {c: "true"}}} for i, w, c in ROWS
    ]
    assert rows_of(read(as_jsonl(records))) == ROWS


def test_several_ticks_in_a_row_are_never_cut_down():
    table = ticked("{}", very_unclear=False)
    table.loc[0, list(CLASSES)] = [1, 1, 0]
    assert "--several" in refusal(table)
    assert rows_of(read(table, several="skip")) == ROWS[1:]
    assert ticks_of(read_form(table, several="split"))[ROWS[0][:2]] == "cat+dog"
    assert list(read(table, label="dog").classes) == ["0", "1"]
    assert set(CLASSES) <= set(read_form(table, questions="all").labels)


def test_separate_yes_or_no_questions_are_not_classes():
    table = ticked("{}").drop(columns="fox")
    assert "--questions" in refusal(table)
    assert "--label" in refusal(ticked("is_{}", pet=["big", "small"] * 9))


@pytest.mark.parametrize(
    "record",
    [
        lambda own: {"annotators": ",".join(own), "annotations": ",".join(own.values())},
        lambda own: {"annotator": "; ".join(own), "label": "; ".join(own.values())},
        lambda own: {"annotators": ",".join(own), "annotations": own, "soft_label": {"cat": 1}},
        lambda own: {"worker_ids": list(own), "labels": list(own.values()), "label": "cat"},
        lambda own: {"raters": list(own), "pet": list(own.values())},
        lambda own: {"labels": own},
        lambda own: {"coders": " ".join(own), "codes": " ".join(own.values())},
        lambda own: {"annotators": [{"annotator_id": w, "label": c} for w, c in own.items()]},
        lambda own: {"annotators": {"annotator_id": list(own), "label": list(own.values())}},
    ],
    ids=range(9),
)
def test_a_record_lists_its_workers_and_labels(record):
    records = {item: {"text": "the same", **record(own)} for item, own in BY_ITEM.items()}
    assert rows_of(read(json.dumps(records))) == ROWS
    with_ids = [{"id": item, **own} for item, own in records.items()]
    assert rows_of(read(as_jsonl(with_ids), item="id")) == ROWS
    assert rows_of(read(pd.DataFrame(with_ids).drop(columns="text").to_csv(index=False))) == ROWS


def test_parallel_lists_with_flags_questions_and_faults():
    records = [
        {
            "id": item,
            "who": list(own),
            "pet": list(own.values()),
            "size": [c.title() for c in own.values()],
        }
        for item, own in BY_ITEM.items()
    ]
    assert "--label" in refusal(records, worker="who")
    assert rows_of(read(records, worker="who", label="pet")) == ROWS
    assert rows_of(read_form(records, worker="who", questions="all").labels["pet"]) == ROWS
    records[2]["pet"].pop()
    assert "Record 3 lists 3 under 'who' and 2" in refusal(records, worker="who", label="pet")


def test_text_with_commas_is_not_a_list_unless_it_pairs_up():
    rows = [(n, w, c) for n in "12" for w, c in (("Lee, A", "Yes, often"), ("Wu, B", "No, never"))]
    assert rows_of(read(as_csv([("item", "annotator", "label"), *rows]))) == rows
    assert "one length" in refusal('item,annotators,label\n1,"a,b",0\n', worker="annotators")


def test_votes_for_each_class_are_not_a_map_of_workers():
    records = [{"id": n, "votes": {"cat": n % 4, "dog": 3 - n % 4}} for n in range(9)]
    assert "Worker ids are needed" in refusal(records)


def test_a_list_with_a_class_twice_holds_repeat_ratings():
    text = json.dumps({"p": {"u": [1, 1, 2], "v": []}, "q": {"u": [2], "v": 1}})
    expected = [("p", "u", "1"), ("p", "u", "1"), ("p", "u", "2"), ("q", "u", "2"), ("q", "v", "1")]
    assert rows_of(read(text, layout="wide")) == expected
    assert read(text, layout="wide").account.left_out == {"empty label": 1}
    assert rows_of(read(text, layout="wide", repeats="last")) == expected[2:]
    assert rows_of(read('item,u,v\np,"[1, 1, 2]",\nq,[2],[1]\n')) == expected
    assert "--several" in refusal('{"p": {"u": ["a", "b"], "v": ["a"]}}', layout="wide")
