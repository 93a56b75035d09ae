import json

import pandas as pd
import pytest

from tests.data.helpers import (
    as_csv,
    as_jsonl,
    as_zip,
    gold_of,
    notes_of,
    read,
    refusal,
    rows_of,
)

TWO = [("1", "u", "cat"), ("1", "v", "dog")]


def mturk(columns, *answers):
    rows = [("1", w, f"A{w}", "Approved", *a) for w, a in zip("uv", answers, strict=True)]
    return as_csv([("HITId", "WorkerId", "AssignmentId", "AssignmentStatus", *columns), *rows])


def task_answers(*values):
    return mturk(["Answer.taskAnswers"], *([json.dumps([value])] for value in values))


@pytest.mark.parametrize(
    "content",
    [
        mturk(["Answer.pet.label", "Answer.comments", "Answer.unused"], ["cat", "fun"], ["dog"]),
        mturk(["Answer.cat.on", "Answer.dog.on"], ["true", "false"], ["false", "true"]),
        task_answers({"pet": {"label": "cat"}}, {"pet": {"label": "dog"}}),
        task_answers({"pet": {"cat": True, "dog": False}}, {"pet": {"cat": False, "dog": True}}),
    ],
    ids=range(4),
)
def test_mturk_answers(content):
    labels = read(content)
    assert (labels.account.layout, rows_of(labels)) == ("MTurk", TWO)


def test_mturk_questions_and_overlapping_downloads():
    both = task_answers({"pet": {"label": "cat"}, "age": 1}, {"pet": {"label": "dog"}, "age": 2})
    assert "'Answer.age', 'Answer.pet.label'" in refusal(both)
    assert "no question 'size'" in refusal(both, label="size")
    labels = read(as_zip({"monday.csv": both, "tuesday.csv": both}), label="pet")
    assert (rows_of(labels), labels.account.left_out) == (TWO, {"exported twice": 2})
    assert "item '1' several labels" in refusal(mturk(["Answer.pet"], ["cat|dog"], ["cat"]))


def annotation(number, person, answers, **more):
    result = [{"from_name": name, "value": value} for name, value in answers.items()]
    return {"id": number, "completed_by": person, "result": result, **more}


def test_label_studio_json():
    notes = {"why": {"text": ["whiskers"]}}
    task = {
        "id": 1,
        "data": {"image": "a.jpg"},
        "drafts": [{"result": []}],
        "completions": [
            annotation(
                1, {"id": 5, "email": "u"}, {"pet": {"choices": ["cat"]}} | notes, ground_truth=True
            ),
            annotation(2, "v", {"pet": {"choices": ["dog"]}}),
            annotation(3, "w", {"pet": {"choices": ["fox"]}}, skipped=True),
            annotation(4, "x", notes),
        ],
    }
    tasks = [task, {"id": 2, "data": {}, "completions": []}]
    labels = read(json.dumps(tasks))
    assert (labels.account.layout, rows_of(labels)) == ("Label Studio", TWO)
    assert gold_of(labels) == {"1": "cat"}
    assert labels.account.left_out == {
        "draft": 1,
        "empty label": 1,
        "skipped (was_cancelled)": 1,
        "task with no annotation": 1,
    }
    assert list(read(tasks, item="image").item_ids) == ["a.jpg"]


def test_label_studio_kinds_of_question():
    answers = {"stars": {"rating": 4}, "kind": {"taxonomy": [["pet", "cat"]]}}
    tasks = json.dumps([{"id": 1, "annotations": [annotation(1, 7, answers)]}])
    assert "'kind', 'stars'" in refusal(tasks)
    assert list(read(tasks, label="stars").classes) == ["4"]
    assert list(read(tasks, label="kind").classes) == ["pet > cat"]
    boxes = {"box": {"x": 1, "rectanglelabels": ["cat"]}}
    assert "no question" in refusal([{"id": 1, "annotations": [annotation(1, 7, boxes)]}])


def test_label_studio_flat():
    rows = [
        {
            "id": 1,
            "annotator": w,
            "annotation_id": n,
            "image": "a.jpg",
            "pet": c,
            "was_cancelled": w == "w",
        }
        for n, (_, w, c) in enumerate([*TWO, ("1", "w", "fox")])
    ]
    for content in (json.dumps(rows), pd.DataFrame(rows).to_csv(index=False)):
        assert rows_of(read(content)) == TWO
    assert "'image', 'pet'" in refusal(json.dumps(rows[:1]))
    rows[0]["pet"] = json.dumps({"choices": ["cat", "dog"]})
    assert "several labels" in refusal(pd.DataFrame(rows).to_csv(index=False))


def toloka(*rows):
    header = "INPUT:a INPUT:b OUTPUT:pet GOLDEN:pet ASSIGNMENT:worker_id ASSIGNMENT:status"
    return as_csv([header.split(), *rows], delimiter="\t")


def test_toloka_joins_its_inputs_and_carries_gold():
    labels = read(
        toloka(
            ("x | y", "z", "cat", "", "u", "APPROVED"),
            ("x", "y | z", "dog", "cat", "u", "SUBMITTED"),
            ("",) * 6,
            ("x", "y | z", "fox", "cat", "v", "REJECTED"),
        )
    )
    assert labels.n_items == 2
    assert gold_of(labels) == {r"x | y \| z": "cat"}
    assert labels.account.left_out == {"empty row": 1, "rejected": 1}


def test_flawed_gold_in_an_export_is_set_aside():
    labels = read(toloka(("x", "y", "cat", "cat", "u", ""), ("x", "y", "dog", "dog", "v", "")))
    assert not labels.has_gold
    assert "more than one known class" in notes_of(labels)


def test_prodigy():
    def task(worker, answer, **more):
        return {"_task_hash": 1, "_annotator_id": worker, "answer": answer, **more}

    tasks = [task(w, "accept", accept=[c]) for _, w, c in TWO] + [
        task("w", "reject", accept=["fox"])
    ]
    labels = read(as_jsonl(tasks))
    assert (rows_of(labels), labels.account.left_out) == (TWO, {"rejected": 1})
    binary = [task(w, a, _view_id="classification") for w, a in (("u", "accept"), ("v", "reject"))]
    assert list(read(as_jsonl(binary)).classes) == ["accept", "reject"]
    assert "mixes" in refusal(as_jsonl(tasks + binary))
    assert "spans" in refusal(as_jsonl([task("u", "accept", _view_id="ner_manual")]))
    assert "worker ids" in refusal(as_jsonl([task(None, "accept")]))


def test_argilla_in_every_container():
    record = {
        "id": "1",
        "pet.responses": ["cat", "dog", "fox"],
        "pet.responses.users": ["u", "v", "w"],
        "pet.responses.status": ["submitted", "submitted", "draft"],
    }
    table = pd.DataFrame([record, {"id": "2"}])
    as_arrays = table.map(
        lambda cell: pd.Series(cell).to_numpy(object) if type(cell) is list else cell
    )
    parts = zip(*list(record.values())[1:], strict=True)
    responses = [{"value": c, "user_id": w, "status": status} for c, w, status in parts]
    nested = [{"id": "1", "fields": {}, "responses": {"pet": responses}}, {"id": "2"}]
    for content in (
        table,
        table.to_parquet(),
        table.to_csv(),
        as_arrays.to_csv(),
        as_jsonl(nested),
    ):
        labels = read(content)
        assert rows_of(labels) == TWO
        assert labels.account.left_out == {"not submitted (draft)": 1, "record with no response": 1}
    assert "cannot be paired" in refusal(as_jsonl([record | {"pet.responses.users": ["u"]}]))


def zooniverse(*rows):
    header = ("user_name", "workflow_id", "gold_standard", "annotations", "subject_ids")
    return as_csv([header, *((*row[:3], json.dumps(row[3]), "1") for row in rows)])


def test_zooniverse():
    drawing = {"task": "T1", "value": [{"x": 1, "y": 2}]}
    survey = {"task": "T0", "task_label": "Which pet?", "value": [{"choice": "cat", "answers": {}}]}
    combo = {"task": "T9", "value": [{"task": "T0", "task_label": "Which pet?", "value": "dog"}]}
    rows = [("u", 7, "true", [survey, drawing]), ("v", 7, "", [combo])]
    labels = read(zooniverse(*rows))
    assert (rows_of(labels), gold_of(labels)) == (TWO, {"1": "cat"})
    assert rows_of(read(zooniverse(*rows), label="Which pet?")) == TWO
    mixed = zooniverse(*rows, ("w", 8, "", [{"task": "T0", "value": "red"}]))
    assert "'7/T0', '8/T0'" in refusal(mixed)
    assert rows_of(read(mixed, label="7/T0")) == TWO


def test_doccano(tmp_path):
    files = {f"{w}.jsonl": as_jsonl([{"id": 1, "text": "a", "label": [c]}]) for _, w, c in TWO}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert rows_of(read(sorted(tmp_path.iterdir()))) == TWO
    assert rows_of(read(as_zip(files | {"idle.jsonl": ""}))) == TWO
    for lone in (as_zip({"all.jsonl": files["u.jsonl"]}), files["u.jsonl"]):
        assert "worker ids" in refusal(lone)
    assert "several labels" in refusal(
        as_zip({"u.csv": "id,text,label,Comments\n1,a,cat#dog,[]\n"})
    )
