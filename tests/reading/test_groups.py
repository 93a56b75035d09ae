"""Groups of items and kinds of worker."""

import json

import pandas as pd
import pytest

from bayescrowd import InputError
from bayescrowd.errors import BayescrowdWarning
from bayescrowd.reading.api import read_labels
from tests.reading.helpers import (
    ROWS,
    as_jsonl,
    frame,
    notes_of,
    read,
    refusal,
    rows_of,
    stream,
    wide_frame,
)

GROUPS = {"p1": "s10", "p2": "s2", "p3": "s10", "p4": "s2", "p5": "s2", "p6": "s2"}
KINDS = {"ann": "person", "bob": "person", "cy": "model", "di": "model"}


def groups_of(labels):
    return dict(zip(labels.item_ids, labels.groups.ids[labels.groups.codes], strict=True))


def kinds_of(labels):
    return dict(zip(labels.worker_ids, labels.kinds.ids[labels.kinds.codes], strict=True))


def with_column(name="system"):
    return frame().assign(**{name: frame()["item"].map(GROUPS)})


def lines(pairs):
    return "".join(f"{key},{value}\n" for key, value in pairs.items())


@pytest.mark.parametrize("name", ["system", "category", "expert", "task", "source"])
def test_a_group_column_is_never_a_worker_or_a_label(name):
    for table in (with_column(name), wide_frame().assign(**{name: pd.Series(GROUPS)})):
        labels = read_labels(stream(table.to_csv()), groups=name)
        assert groups_of(labels) == GROUPS
        assert rows_of(labels) == sorted(ROWS)
        assert list(labels.groups.ids) == ["s2", "s10"]


@pytest.mark.parametrize(
    "form",
    [
        dict,
        pd.Series,
        lambda pairs: pd.Series(pairs).to_frame("split"),
        lambda pairs: stream(lines(pairs)),
        lambda pairs: stream("id,source\n" + lines(pairs)),
    ],
)
def test_groups_and_kinds_in_each_form_apply_to_labels_already_read(form):
    labels = read_labels(read_labels(frame()), groups=form(GROUPS), worker_kinds=form(KINDS))
    assert (groups_of(labels), kinds_of(labels)) == (GROUPS, KINDS)


def test_a_file_of_groups_may_cover_other_items(tmp_path):
    (path := tmp_path / "g.csv").write_text("item,group\n" + lines(GROUPS | {"p9": "s3"}))
    labels = read_labels(frame(), groups=str(path))
    assert list(labels.groups.ids) == ["s2", "s10"]
    assert "Skipped 1 id" in notes_of(labels)


def test_patterns_keep_their_populations_in_any_order_of_rows():
    rows = [(p, a, b, 3 + 5 * p + 2 * a + b) for p in (0, 1) for a in (0, 1) for b in (0, 1)]
    table = pd.DataFrame(rows, columns=["population", "mantoux", "tine", "n"])
    labels = read_labels(table, groups="population")
    assert list(labels.worker_ids) == ["mantoux", "tine"]
    found = labels.to_frame().pivot(index="item", columns="worker", values="label")
    counts = found.assign(p=pd.Series(groups_of(labels))).value_counts(["p", "mantoux", "tine"])
    assert counts.sort_index().tolist() == table["n"].tolist()
    backwards = read_labels(table[::-1].reset_index(drop=True), groups="population")
    assert groups_of(backwards) == groups_of(labels)


def test_ids_shared_by_groups_need_both_columns_as_the_item():
    table = pd.concat([frame().assign(system=name) for name in "ab"], ignore_index=True)
    for repeats in ("all", "first"):
        message = refusal(table, groups="system", repeats=repeats)
        assert "'p1' has more than one group: 'a', 'b'" in message and "--item" in message
    labels = read_labels(table, item="item,system", groups="system")
    assert labels.n_items == 12
    assert all(item.endswith(group) for item, group in groups_of(labels).items())


def test_numbered_rows_of_several_files_keep_their_groups():
    tables = [wide_frame().reset_index(drop=True).assign(system=name) for name in "ab"]
    labels = read_labels(tables, groups="system", layout="wide")
    assert labels.groups.codes.tolist() == [0] * 6 + [1] * 6


def _label_studio():
    def annotation(worker, label):
        return {"completed_by": worker, "result": [{"value": {"choices": [label]}}]}

    tasks = [
        {
            "id": item,
            "data": {"text": "t", "system": group},
            "annotations": [annotation(w, label) for i, w, label in ROWS if i == item],
        }
        for item, group in GROUPS.items()
    ]
    return json.dumps(tasks)


def _prodigy():
    return as_jsonl(
        {"_task_hash": i, "_session_id": w, "accept": [label], "answer": "accept"}
        | {"meta": {"system": GROUPS[i]}}
        for i, w, label in ROWS
    )


def _named(*names):
    return with_column().set_axis(names, axis=1).to_csv(index=False)


@pytest.mark.parametrize(
    "export",
    [_label_studio(), _prodigy(), _named("HITId", "WorkerId", "Answer.pet", "Input.system")],
    ids=["label-studio", "prodigy", "mturk"],
)
def test_groups_from_the_fields_of_an_export(export):
    labels = read(export, groups="system")
    assert groups_of(labels) == GROUPS and rows_of(labels) == sorted(ROWS)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"groups": "sistem"}, "neither a file nor a column"),
        ({"groups": "worker"}, "'worker' holds the groups"),
        ({"groups": "system", "label": "system"}, "both name"),
        ({"groups": {"p1": "a", "p2": "b", "p3": None}}, "No group is given for 4 items"),
        ({"groups": {"1": "a", "2": "b"}}, "None of its ids"),
        ({"groups": pd.Series(["a", "b"], ["p1", "p1"])}, "more than one group"),
        ({"groups": pd.DataFrame({"item": ["p1"], "a": 1, "b": 2})}, "item and group"),
        ({"worker_kinds": pd.Series(["a", "b"], ["cy", "cy"])}, "'cy' has more than one kind"),
        ({"worker_kinds": {"Zed": "model"}}, "matches a worker"),
    ],
)
def test_refusals_name_the_cause_and_the_flag(options, cause):
    message = refusal(with_column(), **options)
    assert cause in message and "--" + next(iter(options)).replace("_", "-") in message


def test_labels_already_read_have_no_column_to_name():
    assert "no columns left" in refusal(read(with_column()), groups="system")


def test_unlisted_workers_are_of_another_kind():
    with pytest.warns(BayescrowdWarning, match="No kind is given for 3 workers"):
        labels = read_labels(frame(), worker_kinds={"cy": "model"})
    assert kinds_of(labels) == dict.fromkeys(KINDS, "other") | {"cy": "model"}


@pytest.mark.parametrize("keyword", ["gold", "groups", "worker_kinds"])
def test_a_column_of_the_labels_is_not_looked_up_by_its_row_numbers(keyword):
    frame = pd.DataFrame({"item": [0, 0, 1, 1], "worker": [0, 1, 0, 1], "label": list("aabb")})
    with pytest.raises(InputError, match="a value for each row of the labels"):
        read_labels(frame, **{keyword: frame["label"]})


def test_kinds_that_map_to_lists_of_workers_are_refused():
    frame = pd.DataFrame({"item": [0, 0], "worker": [0, 1], "label": list("ab")})
    with pytest.raises(InputError, match="map each worker to a kind"):
        read_labels(frame, worker_kinds={"person": [0], "model": [1]})
