"""Probabilities given as labels, columns that go unused, and ids that files reuse."""

import numpy as np
import pandas as pd
import pytest

from bayescrowd.reading.api import read_labels
from tests.reading.helpers import frame, notes_of, read, readings, refusal, stream, wide_frame

SHARES = np.random.default_rng(0).random(60).round(3)
IDS = [f"q{number}" for number in range(60)]


@pytest.mark.parametrize(
    "columns",
    [
        {"worker": "judge", "label": SHARES},
        {"worker": ["ann", "judge"] * 30, "label": np.where(np.arange(60) % 2, SHARES, "yes")},
        {"p_no": 1 - SHARES, "p_yes": SHARES},
        {"p_no": [0.25, 0.5] * 30, "p_yes": [0.75, 0.5] * 30},
        {"p_yes": SHARES},
        {"label": "yes", "p_no": 1 - SHARES, "p_yes": SHARES},
        {"judge1": SHARES, "judge2": SHARES[::-1]},
        {"gpt": SHARES, "llama": SHARES / 3},
    ],
)
def test_probabilities_given_as_labels_name_the_flag(columns):
    table = pd.DataFrame({"item": IDS} | columns)
    assert "--probabilities" in refusal(table.to_csv(index=False))


def test_ratings_from_zero_to_one_are_still_labels():
    scale = pd.DataFrame({"item": IDS, "worker": "ann", "label": np.arange(60) % 21 / 20})
    assert read_labels(scale).n_classes == 21
    assert read(scale.assign(label=SHARES), classes=sorted(set(SHARES))).n_labels == 60
    raters = pd.DataFrame({"item": IDS, "p_1": [0, 0.5, 1] * 20, "p_2": [0, 0.5, 0.5] * 20})
    assert list(read_labels(raters).worker_ids) == ["p_1", "p_2"]


def test_unused_columns_are_noted_without_a_warning():
    for table, options in ((frame(), {}), (wide_frame(), {"worker": "ann,bob,cy,di"})):
        table = table.assign(system="a", topic="b")
        notes = notes_of(read_labels(stream(table.to_csv()), **options))
        assert "Not used: the columns 'system', 'topic'." in notes and "--groups" in notes
    assert read_labels(stream(frame().to_csv())).account.notes == ()


def batch(truth, workers, per_item, rng, accuracy=0.85, classes=(0, 1, 2)):
    item = np.repeat(np.arange(len(truth)), per_item)
    worker = rng.random((len(truth), len(workers))).argsort(1)[:, :per_item].ravel()
    label = np.where(rng.random(len(item)) < accuracy, truth[item], rng.integers(3, size=len(item)))
    columns = {"worker": np.array(list(workers))[worker], "label": np.array(classes)[label]}
    return pd.DataFrame({"item": item} | columns)


@pytest.mark.parametrize(
    ("workers", "per_item", "n_items"), [("abcde", 3, 60), ("vwxyz", 2, 100), ("abcde", 1, 400)]
)
def test_files_that_number_different_items_alike_are_refused(workers, per_item, n_items):
    rng = np.random.default_rng(1)
    files = [batch(rng.integers(3, size=n_items), w, per_item, rng) for w in ("abcde", workers)]
    assert f"share {n_items} item ids" in refusal(files)
    assert [labels.n_items for labels in readings(files)] == [2 * n_items, n_items]
    apart = [file.assign(batch=number) for number, file in enumerate(files)]
    assert read_labels(apart, item="item,batch").n_items == 2 * n_items


@pytest.mark.parametrize(
    "second",
    [
        {"workers": "vwxyz", "per_item": 3},
        {"workers": "vwxyz", "per_item": 3, "accuracy": 0},
        {"workers": "vwxyz", "per_item": 3, "classes": (3, 4, 5)},
        {"workers": "vwxyz", "per_item": 3, "classes": (1, 2, 0)},
        {"workers": "z", "per_item": 1, "accuracy": 0},
        {"workers": "abcde", "per_item": 1, "accuracy": 0.5},
    ],
)
@pytest.mark.parametrize("per_item", [1, 3])
def test_files_of_the_same_items_are_joined(second, per_item):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        truth = rng.integers(3, size=300)
        files = [batch(truth, "abcde", per_item, rng), batch(truth, rng=rng, **second)]
        assert read(files).n_items == 300
