from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.checks.scale_evidence import defies_order, scale_order
from bayescrowd.data.classes import with_classes
from bayescrowd.data.labels import from_codes
from bayescrowd.reading.api import read_questions
from tests.reading.helpers import read


def raters(n_levels, n_items=400, spammers=0, bias=0.3):
    """Twenty workers who round a noisy score, five to an item."""
    rng = np.random.default_rng(0)
    item = np.repeat(np.arange(n_items), 5)
    worker = rng.random((n_items, 20)).argsort(1)[:, :5].ravel()
    seen = rng.normal(size=n_items)[item] + rng.normal(0, bias, 20)[worker]
    label = np.digitize(rng.normal(seen, 0.5), np.linspace(-2, 2, n_levels + 1)[1:-1])
    label = np.where(worker < spammers, rng.integers(n_levels, size=len(item)), label)
    return from_codes(item, worker, label, (n_items, 20, n_levels))


@pytest.mark.parametrize("n_levels", [3, 5, 101])
@pytest.mark.parametrize("crowd", [{}, {"spammers": 12}, {"bias": 1}], ids=str)
def test_ratings_behave_like_a_scale(n_levels, crowd):
    labels = raters(n_levels, **crowd)
    assert scale_order(labels) == list(labels.classes)
    assert not defies_order(labels)


def test_too_little_shows_nothing():
    for labels in (raters(5, n_items=8), raters(2)):
        assert scale_order(labels) is None
        assert not defies_order(labels)


@pytest.mark.parametrize("names", [["low", "mid", "high"], ["poor", "fair", "ok", "good", "top"]])
def test_the_order_of_names_is_found(names):
    ordered = replace(raters(len(names), 1000), classes=pd.Index(names, dtype="str"))
    alphabetical = with_classes(ordered, sorted(names))
    assert scale_order(alphabetical) in (names, names[::-1])
    assert defies_order(alphabetical)
    assert scale_order(read(alphabetical, classes=sorted(names))) is None


@pytest.mark.parametrize("classes", [3, 4, 7])
def test_nominal_crowds_are_no_scale(classes):
    labels = bc.simulate(items=1000, workers=40, classes=classes).labels
    assert scale_order(labels) is None
    assert defies_order(labels) == (classes > 3)


def test_public_data(shared):
    data = shared / "data"
    scales = [read(path) for path in data.glob("ratings/*/label.csv")]
    scales += [read(data / "crowd/web/label.csv"), read(data / "raters/anesthesia.csv")]
    form = read_questions(data / "questions/summeval/label.csv", question_column="question")
    for labels in [*scales, *form.labels.values()]:
        assert scale_order(labels)
        assert not defies_order(labels)
    nominal = [data / "crowd" / name / "label.csv" for name in ("dog", "ms", "cf")]
    for path in [*nominal, *data.glob("more_crowds/*/label.csv")]:
        assert scale_order(read(path)) is None, path
