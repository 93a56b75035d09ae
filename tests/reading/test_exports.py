import json
import re
from pathlib import Path

import pandas as pd
import pytest

from bayescrowd.reading.formats import FORMATS
from tests.reading.helpers import (
    as_csv,
    as_jsonl,
    as_zip,
    gold_of,
    notes_of,
    read,
    read_form,
    readings,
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


def test_mturk_values_with_dots_and_buttons_with_names_of_their_own():
    names = ("gpt-3.5", "gpt-4.1")
    answers = [{"best": {name: name == own for name in names}} for own in names]
    flat = mturk([f"Answer.best.{name}" for name in names], ["true", "false"], ["false", "true"])
    for content in (task_answers(*answers), flat):
        assert [label for *_, label in rows_of(read(content))] == list(names)
    radios = [{name: {name: name == own} for name in ("cat", "dog")} for *_, own in TWO]
    assert rows_of(read(task_answers(*radios))) == TWO
    boxes = task_answers(*({"cat": {"on": on}, "blur": {"on": False}} for on in (True, False)))
    assert [list(own.classes) for own in readings(boxes)[:2]] == [["False"], ["False", "True"]]


def test_a_column_named_ground_truth_in_label_studios_csv_is_the_users():
    rows = [(1, w, n, "true", c) for n, (_, w, c) in enumerate(TWO)]
    labels = read(as_csv([("id", "annotator", "annotation_id", "ground_truth", "pet"), *rows]))
    assert rows_of(labels) == TWO and not labels.has_gold


def test_label_studio_work_that_a_review_rejected():
    own = [annotation(n, w, {"pet": {"choices": [c]}}) for n, (_, w, c) in enumerate(TWO)]
    own.append(annotation(9, "w", {"pet": {"choices": ["fox"]}}, last_action="rejected"))
    labels = read([{"id": 1, "annotations": own}])
    assert (rows_of(labels), labels.account.left_out) == (TWO, {"rejected": 1})


def test_an_answer_for_each_zooniverse_mark_is_no_label():
    marks = [{"task": "T1.0.0", "markIndex": n, "value": n} for n in range(2)]
    content = zooniverse(*((w, 7, "", [{"task": "T0", "value": c}, *marks]) for _, w, c in TWO))
    assert rows_of(read(content)) == TWO
    assert "'T1.0.0' are about regions or marks" in refusal(content, label="T1.0.0")


def test_doccano_cats_beat_an_imported_label():
    rows = {w: {"id": 1, "text": "a", "label": "fox", "cats": [c]} for _, w, c in TWO}
    assert rows_of(read(as_zip({f"{w}.jsonl": as_jsonl([rows[w]]) for w in rows}))) == TWO


def test_prodigy_downloads_that_overlap_and_options_in_any_order():
    def task(number, worker, label, *offered):
        own = {"_input_hash": 5, "_task_hash": number, "_session_id": worker, "_timestamp": 9}
        return own | {
            "options": [{"id": o} for o in offered],
            "accept": [label],
            "answer": "accept",
        }

    tasks = [task(1, "u", "cat", "cat", "dog"), task(2, "v", "dog", "dog", "cat")]
    labels = read(as_zip({"may.jsonl": as_jsonl(tasks[:1]), "june.jsonl": as_jsonl(tasks)}))
    assert (rows_of(labels), labels.account.left_out) == (TWO, {"exported twice": 1})
    assert read(as_jsonl([*tasks, task(3, "u", "big", "big", "small")])).n_items == 2


def test_labelbox():
    def label(worker, answer, **more):
        tags = {"name": "tags", "checklist_answers": [{"name": "a"}, {"name": "b"}]}
        asked = [{"name": "pet", "radio_answer": {"name": answer, "classifications": [tags]}}]
        own = {"id": worker, "label_details": {"created_by": worker}}
        return own | {"annotations": {"classifications": asked}, **more}

    labels = [label(w, c) for _, w, c in TWO] + [
        label("w", "fox", performance_details={"skipped": True})
    ]
    content = as_jsonl(
        [{"data_row": {"id": "1", "global_key": "a.jpg"}, "projects": {"p": {"labels": labels}}}]
        * 2
    )
    found = read(content, label="pet")
    assert (rows_of(found), found.account.left_out) == (TWO, {"exported twice": 2, "skipped": 2})
    assert list(read(content, label="pet", item="global_key").item_ids) == ["a.jpg"]
    assert list(read_form(content, questions="all", several="split").labels) == [
        "pet",
        "tags/a",
        "tags/b",
    ]


def test_sagemaker_as_a_folder_or_an_archive(tmp_path):
    answers = [
        {"workerId": w, "answerContent": {"crowd-classifier": {"label": c}}} for _, w, c in TWO
    ]
    path = "annotations/worker-response/iteration-1/1/2024.json"
    files = {path: json.dumps({"answers": answers}), "manifests/output.manifest": "{}"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert rows_of(read(tmp_path)) == rows_of(read(as_zip(files))) == TWO
    jobs = as_zip({f"{job}/{path}": files[path] for job in "ab"})
    assert (read(jobs).n_items, read(jobs, item="folder").n_items) == (2, 1)
    assert "Only its folder" in refusal(files[path])


def test_labelbox_work_counts_unless_its_last_review_rejects_it():
    def label(worker, *actions):
        reviews = [{"review_action": action} for action in actions]
        asked = [
            {"name": "b\u00eate" if actions else "be\u0302te ", "radio_answer": {"name": "cat"}}
        ]
        details = {"created_by": worker, "reviews": reviews}
        return {"label_details": details, "annotations": {"classifications": asked}}

    labels = [label("u"), label("v", "Reject", "Approve"), label("w", "Approve", "Reject")]
    found = read([{"data_row": {"id": "1"}, "projects": {"p": {"labels": labels}}}])
    assert (list(found.worker_ids), found.account.left_out) == (["u", "v"], {"rejected": 1})


def test_sagemaker_buttons_with_a_name_each():
    def job(buttons):
        answers = [
            {"workerId": w, "answerContent": {name: {"on": name == c} for name in buttons}}
            for _, w, c in TWO
        ]
        return as_zip({"worker-response/iteration-1/1/a.json": json.dumps({"answers": answers})})

    assert rows_of(read(job(["cat", "dog", "fox"]))) == TWO
    assert [row[2] for row in rows_of(read(job(["cat"])))] == ["true", "false"]


def test_mturk_radio_buttons_beside_a_checkbox():
    content = (
        "HITId,WorkerId,Answer.cat.on,Answer.dog.on,Answer.broken.on\n"
        "1,u,true,false,true\n1,v,false,true,false\n"
    )
    assert rows_of(read(content, label="Answer")) == TWO


def test_a_prodigy_review_says_whose_labels_it_holds():
    task = {"_task_hash": 1, "accept": ["cat"], "answer": "accept", "_session_id": "set-boss"}
    assert "reviewer's label" in read([task | {"_view_id": "review"}]).account.doubts[0]


def test_the_help_names_every_format():
    reference = Path(__file__).parents[2] / "docs" / "reference"
    for page in ("commands.md", "python.md"):
        assert set(FORMATS) <= set(re.findall(r"[\w-]+", (reference / page).read_text()))
