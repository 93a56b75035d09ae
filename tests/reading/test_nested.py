"""Evaluation logs, whose roles lie in records within records."""

import json

import pytest

from tests.reading.helpers import ROWS, as_jsonl, read, read_form, readings, refusal, rows_of

BY_ITEM = {item: {w: c for i, w, c in ROWS if i == item} for item, _, _ in ROWS}
BY_WORKER = {worker: {i: c for i, w, c in ROWS if w == worker} for _, worker, _ in ROWS}
DEEP = [
    {"sample": {"id": i, "text": f"about {i}"}, "config": {"judge": w}, "output": {"verdict": c}}
    for i, w, c in ROWS
]
LOGS = {
    "objects": (DEEP, {}),
    "objects, by path": (
        DEEP,
        {"item": "sample.id", "worker": "config.judge", "label": "output.verdict"},
    ),
    "objects, by name": (DEEP, {"item": "id", "worker": "judge", "label": "verdict"}),
    "a key beside an inner answer": (
        [
            {"id": i, "judge": w, "label": BY_ITEM[i][min(BY_ITEM[i])], "output": {"picked": c}}
            for i, w, c in ROWS
        ],
        {},
    ),
    "a list in a list": (
        [
            {
                "story": "one",
                "claims": [
                    {"id": i, "votes": [{"rater": w, "vote": c} for w, c in own.items()]}
                    for i, own in BY_ITEM.items()
                ],
            }
        ],
        {},
    ),
    "unusual names in a list": (
        [
            {"q": i, "evals": [{"by": w, "out": {"pet": c}} for w, c in own.items()]}
            for i, own in BY_ITEM.items()
        ],
        {"item": "q", "worker": "by", "label": "pet"},
    ),
    "a record for each worker": (
        [
            {"judge": w, "answers": [{"item": i, "label": c} for i, c in own.items()]}
            for w, own in BY_WORKER.items()
        ],
        {},
    ),
    "a map of items": (
        [{"judge": w, "picks": own} for w, own in BY_WORKER.items()],
        {"item": "picks"},
    ),
    "a map of judges to records": (
        [
            {"id": i, "judges": {w: {"verdict": c, "reason": "I think so"} for w, c in own.items()}}
            for i, own in BY_ITEM.items()
        ],
        {},
    ),
    "a wrapper with several lists": (
        [
            {
                "models": [{"size": 7}],
                "results": [{"id": i, "judge": w, "verdict": c} for i, w, c in ROWS],
            }
        ],
        {},
    ),
}


@pytest.mark.parametrize("name", LOGS)
def test_the_roles_are_reached_at_any_depth(name):
    records, options = LOGS[name]
    assert rows_of(read(as_jsonl(records), **options)) == ROWS


def test_runs_are_repeat_ratings_and_criteria_are_not():
    def log(key, entries):
        return [{"id": i, "judge": w, key: entries(c)} for i, w, c in ROWS]

    runs = log("runs", lambda c: [{"winner": c, "n": n} for n in range(2)])
    assert rows_of(read(runs, label="winner")) == sorted(ROWS * 2)
    criteria = log("scores", lambda c: [{"aspect": a, "score": c} for a in ("tone", "size")])
    by_item, form, _ = readings(criteria)
    assert by_item.n_items == 12 and rows_of(form.labels["tone"]) == ROWS


def test_a_list_for_each_judge_is_in_the_order_of_the_items():
    scores = {w: [own.get(item) for item in BY_ITEM] for w, own in BY_WORKER.items()}
    log = {"name": "run 1", "scores": scores, "counts": {w: {"n": 6} for w in scores}}
    expected = [(str(int(item[1]) - 1), worker, label) for item, worker, label in ROWS]
    assert rows_of(read(json.dumps(log), worker="scores")) == expected
    scores["ann"].pop()
    assert "differ in length" in refusal(json.dumps(log), worker="scores")


def test_a_map_for_each_question():
    records = [{"id": i, "pet": own, "kind": dict.fromkeys(own, i)} for i, own in BY_ITEM.items()]
    form = read_form(records, questions="pet,kind")
    assert rows_of(form.labels["pet"]) == ROWS and form.labels["kind"].n_classes == 6


def test_what_cannot_be_paired_is_refused():
    votes = [{"id": i, "labels": list(own.values()), "topic": i[0]} for i, own in BY_ITEM.items()]
    assert "names no workers" in refusal(votes)
    assert "worker ids are needed" in refusal(votes, worker="labels")
    twice = [{"id": i, "a": {"judge": w}, "b": {"judge": w}, "label": c} for i, w, c in ROWS]
    assert "'a.judge', 'b.judge'" in refusal(twice, worker="judge")
    apart = [{"id": 1, "who": [{"rater": "u"}, {"rater": "v"}], "said": [{"pet": "cat"}]}]
    assert "cannot be paired" in refusal(apart, worker="rater", label="pet")


def test_a_record_for_each_judge_with_lists_of_items_and_labels():
    log = [
        {"id": list(own), "judge": worker, "results": list(own.values())}
        for worker, own in BY_WORKER.items()
    ]
    assert rows_of(read(log)) == ROWS


def test_a_list_is_one_id_if_it_is_named_beside_a_single_label():
    log = [{"id": item, "judge": [worker, "v1"], "score": label} for item, worker, label in ROWS]
    assert "no list of labels matches" in refusal(log)
    labels = read(log, worker="judge", label="score")
    assert (labels.n_labels, labels.n_workers) == (len(ROWS), len(BY_WORKER))


def test_the_only_list_left_is_opened_for_its_label():
    log = [{"id": item, "judge": worker, "runs": [{"won": c}] * 2} for item, worker, c in ROWS]
    assert rows_of(read(log)) == sorted(ROWS * 2)
