"""Exports as the tools' source writes them, and files that are each one person's."""

import json
import re

import pandas as pd
import pytest

from tests.reading.helpers import (
    as_csv,
    as_jsonl,
    as_zip,
    notes_of,
    read,
    read_form,
    readings,
    refusal,
    rows_of,
)

VOTES = {"kim": ["owl", "bat", "owl"], "lee": ["owl", "bat", "bat"], "mo": ["bat", "bat", "owl"]}
ROWS = sorted((str(n), who, c) for who, own in VOTES.items() for n, c in enumerate(own, 1))


def following(content, message, flag, **options):
    """Read again with the flag as the message spells it."""
    value = re.search(rf"--{flag} (?:'(.*?)'|([\w-]+))", message)
    return read(content, **options, **{flag: value[1] or value[2]})


def saved_in_other_ways(rows):
    header, *body = rows
    yield as_csv(rows)
    yield as_csv(rows, delimiter=";", lineterminator="\n")
    yield as_csv([[name.upper() for name in header], *body], delimiter="\t")
    yield as_csv([["Night survey"], [], *rows])


def result(value, name="bird", **more):
    return {"from_name": name, "value": value, **more}


def task(number, *annotations, **data):
    return {"id": number, "data": data, "annotations": list(annotations)}


def annotation(number, user, *results, **more):
    return {"id": number, "completed_by": user, "result": list(results), **more}


def install(who, order=(1, 2, 3), upload="", **more):
    """One person's project, with the pictures imported in some order."""
    return json.dumps(
        [
            task(
                n,
                annotation(n, 1, result({"choices": [VOTES[who][picture - 1]]}), **more),
                image=f"{upload}{picture}",
            )
            for n, picture in enumerate(order, 1)
        ]
    )


def flat(rows, *more):
    header = ("annotation_id", "annotator", "id", "bird", *more)
    return [header, *((n, w, i, *rest) for n, (i, w, *rest) in enumerate(rows))]


def test_an_edited_answer_is_not_exported_twice():
    edited = [("1", "kim", "bat"), *ROWS[1:]]
    both = as_zip({"a.csv": as_csv(flat(ROWS)), "b.csv": as_csv(flat(edited))})
    labels = read(both, label="bird")
    assert (labels.n_labels, labels.account.left_out) == (10, {"exported twice": 8})
    assert rows_of(following(both, notes_of(labels), "repeats", label="bird")) == edited


def test_tags_in_another_order_are_the_same_answer():
    tags = [("1", "kim", json.dumps({"choices": c})) for c in (["a", "b"], ["b", "a"])]
    both = as_zip({f"{n}.csv": as_csv(flat([row])) for n, row in enumerate(tags)})
    assert read_form(both, several="split").account.left_out == {"exported twice": 1}


def test_own_installs():
    assert rows_of(read(as_zip({f"{who}.json": install(who) for who in VOTES}))) == ROWS
    own = {who: flat([(i, 1, c) for i, w, c in ROWS if w == who]) for who in VOTES}
    for files in zip(*map(saved_in_other_ways, own.values()), strict=True):
        content = as_zip({f"{who}.csv": text for who, text in zip(own, files, strict=True)})
        assert rows_of(read(content)) == ROWS
    agreeing = {f"{day}.json": install("kim", created_at=day) for day in ("mon", "tue")}
    assert read(as_zip(agreeing)).n_workers == 2
    assert "named after" in refusal(as_zip({f"{who}/all.json": install(who) for who in VOTES}))


def test_one_persons_downloads_are_not_two_people():
    same = {"mon.json": install("kim", order=(1, 2)), "tue.json": install("kim")}
    assert read(as_zip(same)).account.left_out == {"exported twice": 2}
    assert read(as_zip(same), worker="each-file").n_workers == 2
    edited = {f"{who}.json": install(who, created_at="mon", updated_at=who) for who in VOTES}
    assert read(as_zip(edited)).n_workers == 1


def test_own_installs_that_number_their_tasks_differently():
    orders = zip(VOTES, [(1, 2, 3), (3, 1, 2), (2, 3, 1)], "abc", strict=True)
    content = as_zip(
        {f"{w}.json": install(w, order, f"/data/upload/1/{c * 8}-") for w, order, c in orders}
    )
    assert rows_of(readings(content)[0]) == ROWS
    apart = as_zip({f"{who}.json": install(who, upload=who) for who in VOTES})
    assert readings(apart)[0].n_items == 9


@pytest.mark.parametrize(
    "region",
    [{"points": [[1, 2]]}, {"rle": [1], "format": "rle"}, {"start": 0}, {"ranges": []}, {"x": 1}],
    ids=lambda region: next(iter(region)),
)
def test_a_choice_on_a_region_is_no_label(region):
    on_region = [result({"choices": ["owl"], **region}), result({"taxonomy": [["a"]], **region})]
    assert "regions" in refusal([task(1, annotation(1, 7, *on_region))])
    tasks = [task(1, annotation(1, 7, *on_region, result({"choices": ["dusk"]}, "time")))]
    assert rows_of(read(tasks)) == [("1", "7", "dusk")]
    assert "'time'" in refusal(tasks, label="bird")


def test_each_image_of_a_task_is_an_item():
    def answers(user, *birds):
        results = [result({"choices": [c]}, item_index=n) for n, c in enumerate(birds)]
        return annotation(user, user, result({"rating": 5}, "stars"), *results)

    tasks = [task(1, answers(7, "owl", "owl"), answers(8, "bat"), site="a")]
    form = read_form(tasks, questions="all")
    birds = [("1 | 0", "7", "owl"), ("1 | 0", "8", "bat"), ("1 | 1", "7", "owl")]
    assert rows_of(form.labels["bird"]) == birds
    assert rows_of(form.labels["stars"]) == [("1", "7", "5"), ("1", "8", "5")]
    assert form.account.left_out == {"empty label": 1}
    lone = task(2, answers(7, "bat"), site="b")
    assert read([*tasks, lone], label="bird", groups="site").groups.codes.tolist() == [0, 0, 1]
    assert list(read([lone], label="bird").item_ids) == ["2"]


@pytest.mark.parametrize(
    ("value", "cell", "label"),
    [
        ({"choices": [["flies", "owl"]]}, ["flies", "owl"], "flies > owl"),
        ({"choices": [["flies"], ["flies", "owl"]]}, None, "flies > owl"),
        ({"selected": "left"}, [{"selected": "left"}], "left"),
    ],
)
def test_nested_choices_and_pairwise(value, cell, label):
    in_csv = as_csv(flat([(1, 7, json.dumps(cell or value))]))
    for content in ([task(1, annotation(1, 7, result(value)))], in_csv):
        assert rows_of(read(content)) == [("1", "7", label)]


def test_the_flat_export_hides_what_a_choice_is_about():
    def table(cell, other):
        return as_csv(flat([(1, 7, cell, json.dumps(other))], "other"))

    box = {"x": 1, "y": 2}
    for cell, other in [
        (["owl", "bat"], [box, box]),
        (["owl", "bat"], ["a.jpg", "b.jpg"]),
        (["owl", "owl"], ""),
        ([{"rating": 1}, {"rating": 2}], ""),
    ]:
        assert "as JSON" in refusal(table(json.dumps(cell), other), label="bird", several="skip")
    assert "region" in notes_of(read(table("owl", [box]), label="bird"))
    assert not notes_of(read(table("owl", [box, box]), label="bird"))


def test_the_converters_own_columns():
    rows = [(*row, json.dumps([{"by": row[1]}]), 50.5, "a" + row[0]) for row in ROWS]
    table = [*flat(rows, "history", "agreement", "_data_bird"), ("", "", 4, "", "", "", "a4")]
    for content in saved_in_other_ways(table):
        labels = read(content)
        assert (rows_of(labels), labels.account.left_out) == (ROWS, {"task with no annotation": 1})
    for name in ("history", "agreement"):
        assert rows_of(read(as_csv(flat(ROWS)).replace("bird", name))) == ROWS


@pytest.mark.parametrize(
    "rows",
    [
        [(1, "new", "2024-03-01T10:00:00.5Z"), (2, "old", "2024-03-01T10:00:00Z")],
        [(10, "new", "1/4/24"), (9, "old", "31/3/24")],
        [(9, "old", ""), (10, "new", "")],
    ],
)
def test_repeats_follow_the_time_in_a_flat_export(rows):
    header = ("id", "annotator", "annotation_id", "bird", "created_at")
    content = as_csv([header, *((1, 7, *row) for row in rows)])
    kept = [read(content, repeats=which).classes[0] for which in ("first", "last")]
    assert kept == ["old", "new"]


def zooniverse(rows):
    header = ("classification_id", "user_name", "annotations", "subject_ids")
    body = [
        (n, who, json.dumps([{"task": f"T{t}", "value": v} for t, v in enumerate(values)]), item)
        for n, (item, who, *values) in enumerate(rows)
    ]
    return [header, *body]


def test_a_shortcut_answers_an_empty_survey():
    def tasks(label):
        return ([{"choice": "owl"}], []) if label == "owl" else ([], ["bat"])

    rows = [(item, who, *tasks(label)) for item, who, label in ROWS]
    for content in saved_in_other_ways(zooniverse(rows)):
        assert rows_of(read(content)) == ROWS
    assert read(content, label="T1").n_labels == 5
    asked_of_all = as_csv(zooniverse([(*row[:3], ["rain"]) for row in rows]))
    assert read(asked_of_all, label="T0").account.left_out == {"empty label": 5}
    remark = as_csv(zooniverse([(*row[:3], "dark" * (n == 2)) for n, row in enumerate(rows)]))
    assert list(read(remark, label="T0").classes) == ["owl"]


@pytest.mark.parametrize(
    ("answer", "gap", "reason"),
    [
        ("owl", "unknown answer label", "unknown answer label"),
        (["owl"], ["bat", "unknown answer label"], "unknown answer label"),
        (
            [{"select_label": "Bird", "option": True, "value": "5e1", "label": "owl"}],
            [{"select_label": "Bird"}],
            "unanswered dropdown",
        ),
        (
            {"value": "owl", "option": False},
            {"value": None, "option": False},
            "unanswered dropdown",
        ),
    ],
)
def test_zooniverse_gaps(answer, gap, reason):
    content = as_csv(zooniverse([(1, "kim", answer), (1, "lee", gap)]))
    labels = read(content)
    assert (rows_of(labels), labels.account.left_out) == ([("1", "kim", "owl")], {reason: 1})
    assert rows_of(read_form(content, several="split").labels["owl"]) == [("1", "kim", "1")]


def test_each_list_of_a_dropdown_is_a_question():
    selects = [{"select_label": "Bird", "label": "owl"}, {"select_label": "Age", "value": 0}]
    content = as_csv(zooniverse([(1, "kim", selects)]))
    assert "'T0.Age', 'T0.Bird'" in refusal(content)
    assert list(read(content, label="Age").classes) == ["0"]


def test_anonymous_names_are_linked_across_exports():
    def download(name, n_rows):
        return as_csv(zooniverse([(i, w.replace("mo", name), c) for i, w, c in ROWS[:n_rows]]))

    files = {"may.csv": download("not-logged-in-b", 6), "june.csv": download("not-logged-in-a", 9)}
    for content in (as_zip(files), "".join(files.values())):
        labels = read(content)
        assert rows_of(labels) == [(i, w.replace("mo", "not-logged-in-a"), c) for i, w, c in ROWS]
        assert labels.account.left_out["exported twice"] == 6


def test_argilla_to_disk_and_to_dict(tmp_path):
    records = [
        {
            "id": item,
            "fields": {"text": "a call"},
            "suggestions": {"bird": {"value": "owl"}} if item == "1" else {},
            "responses": {"bird": [{"value": c, "user_id": w} for i, w, c in ROWS if i == item]},
        }
        for item in "123"
    ]
    folder = {"records.json": json.dumps(records), ".argilla/settings.json": '{"questions": []}'}
    (tmp_path / ".argilla").mkdir()
    for name, text in folder.items():
        (tmp_path / name).write_text(text)
    by_name, by_id = pd.DataFrame(records).to_dict("list"), {r["id"]: r for r in records}
    for content in (as_zip(folder), tmp_path, by_name, by_id, *map(json.dumps, (by_name, by_id))):
        labels = read(content)
        assert (rows_of(labels), labels.account.left_out) == (ROWS, {"model suggestion": 1})
        assert "drafts" in notes_of(labels)
    lists = {"": "owl", ".users": "kim", ".status": "submitted"}
    with_status = {"id": ["1"], "chat": [{"role": "user"}]}
    with_status |= {f"bird.responses{name}": [[value]] for name, value in lists.items()}
    assert not notes_of(read(json.dumps(with_status)))


def member(who, **metadata):
    return [
        {"id": i, "text": "a call", **{k: v(i) for k, v in metadata.items()}}
        | {"label": [c], "Comments": []}
        for i, w, c in ROWS
        if w == who
    ]


@pytest.mark.parametrize("name", ["user", "annotator"])
def test_doccano_metadata_is_not_the_worker(name):
    files = {who: member(who, **{name: lambda item: f"author {item}"}) for who in VOTES}
    assert rows_of(read(as_zip({f"{w}.jsonl": as_jsonl(own) for w, own in files.items()}))) == ROWS
    tables = [
        [list(own[0]), *([*list(row.values())[:3], *row["label"], ""] for row in own)]
        for own in files.values()
    ]
    for texts in zip(*map(saved_in_other_ways, tables), strict=True):
        content = as_zip({f"{who}.csv": text for who, text in zip(files, texts, strict=True)})
        assert rows_of(read(content)) == ROWS
    assert "worker ids" in refusal(as_zip({"all.jsonl": as_jsonl(files["kim"])}))
    real = [member(who, **{name: lambda _, who=who: who}) for who in VOTES]
    assert (
        rows_of(read(as_zip({f"{n}.jsonl": as_jsonl(own) for n, own in enumerate(real)}))) == ROWS
    )


def test_doccano_texts_imported_from_label_studio():
    files = {f"{who}.jsonl": as_jsonl(member(who, annotator=str, lead_time=str)) for who in VOTES}
    assert rows_of(read(as_zip(files))) == ROWS


def test_doccano_members_who_share_no_document():
    own = {w: member(w, user=str)[n : n + 1] for n, w in enumerate(VOTES)}
    content = as_zip({f"{who}.jsonl": as_jsonl(rows) for who, rows in own.items()})
    assert list(following(content, refusal(content), "layout").worker_ids) == list(VOTES)


@pytest.mark.parametrize("blank", ["", "\n", "\r\n", "[]", '""\n'])
def test_an_idle_members_file_is_blank(blank, tmp_path):
    files = {"admin.json": blank} | {f"{who}.json": json.dumps(member(who)) for who in VOTES}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for content in (as_zip(files), sorted(tmp_path.iterdir())):
        labels = read(content)
        assert rows_of(labels) == ROWS and "admin" in notes_of(labels)
    assert "admin.json" in refusal([tmp_path / "admin.json", pd.DataFrame(ROWS)])


def prodigy(session, rows=ROWS):
    return as_jsonl(
        {"_task_hash": i, "_session_id": session(i, w), "accept": [c], "answer": "accept"}
        for i, w, c in rows
    )


@pytest.mark.parametrize("session", [None, "2024-03-0{}_09-30-00", "birds-default", "birds-me"])
def test_prodigy_files_without_named_sessions(session):
    files = {
        f"{who}.jsonl": prodigy(
            lambda i, _: session and session.format(i), [row for row in ROWS if row[1] == who]
        )
        for who in VOTES
    }
    assert rows_of(read(as_zip(files))) == ROWS


def test_start_times_are_not_people():
    def session(item, who):
        return f"2024-03-0{item}_09-30-0{len(who)}"

    assert "?session=" in notes_of(read(prodigy(session)))
    teams = {"a.jsonl": prodigy(session, ROWS[:3]), "b.jsonl": prodigy(session, ROWS[3:])}
    downloads = {"a.jsonl": prodigy(session, ROWS[:1]), "b.jsonl": prodigy(session, ROWS[::3])}
    for files in (teams, downloads):
        assert "not a person" in notes_of(read(as_zip(files)))


def test_one_person_in_several_datasets():
    for dataset in ("round{}", "night-birds-v{}"):
        files = {
            f"{item}.jsonl": prodigy(
                lambda i, w, dataset=dataset: f"{dataset.format(i)}-{w}",
                [row for row in ROWS if row[0] == item],
            )
            for item in "123"
        }
        assert rows_of(read(as_zip(files))) == rows_of(read("".join(files.values()))) == ROWS
    assert read(as_zip(files), worker="_session_id").n_workers == 9
    uneven = prodigy(lambda i, w: f"birds-{w}" if i == "1" else f"birds-v2-{w}")
    assert rows_of(following(uneven, notes_of(read(uneven)), "worker")) == ROWS


def test_sessions_of_one_dataset_keep_their_ids():
    labels = read(prodigy(lambda _, who: f"night-birds-{who}"))
    assert labels.worker_ids[0] == "night-birds-kim" and not notes_of(labels)
    assert read(prodigy(lambda _, who: f"birds-{who}-smith")).n_workers == 3


def test_a_republished_hit():
    def batch(rows, hit=lambda i, w: i + "x" * (w == "mo")):
        header = ("HITId", "WorkerId", "Input.clip", "Answer.bird")
        return [header, *((hit(i, w), w, i, c) for i, w, c in rows)]

    apart = {f"{who}.csv": as_csv(batch(r for r in ROWS if r[1] == who)) for who in VOTES}
    for content in (*saved_in_other_ways(batch(ROWS)), as_zip(apart)):
        assert rows_of(readings(content)[0]) == ROWS
    assert not notes_of(read(as_csv(batch(ROWS, lambda i, _: i))))
    one_setting = as_csv(batch([("1", str(n), "owl") for n in range(5)], lambda _, who: who))
    assert not notes_of(read(one_setting))
