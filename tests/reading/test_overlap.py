import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st

from bayescrowd.checks.observed_agreement import agreement
from bayescrowd.checks.overlap import overlap_findings, worker_groups
from bayescrowd.data.labels import from_codes
from tests.reading.helpers import frame, read


def overlap_warnings(labels):
    return [str(each) for each in overlap_findings(labels)]


def crowd(pairs, **options):
    """Each word is an item and a worker."""
    return read(frame([(*pair, "ab"[n % 2]) for n, pair in enumerate(pairs.split())]), **options)


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        ("1u 2u 2u", "only one worker"),
        ("1u 2v 3v", "only one label"),
        ("1u 1u 2v", "No two workers"),
        ("1u 1v 2w 2x", "2 groups"),
        ("1u 1v 2w", "('w')"),
    ],
)
def test_what_cannot_be_learned_is_said(pairs, words):
    (warning,) = overlap_warnings(crowd(pairs))
    assert words in warning
    assert "cannot be learned" in warning


def test_a_chain_of_shared_items_or_gold_is_enough():
    assert overlap_warnings(crowd("1u 1v 2v 2w 3w")) == []
    assert overlap_warnings(crowd("1u 1v 2w", gold={2: "a"})) == []
    chain = from_codes(
        np.arange(200) // 2, (np.arange(200) + 1) // 2, np.zeros(200, int), (100, 101, 2)
    )
    assert overlap_warnings(chain) == []


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 7), st.integers(0, 2)), min_size=1))
def test_groups_and_raw_agreement_against_brute_force(rows):
    labels = from_codes(*np.array(rows).T, (10, 8, 3))
    pairs = [(a, b) for a, b in itertools.product(rows, rows) if a[0] == b[0]]
    joined = np.zeros((8, 8))
    joined[[a[1] for a, _ in pairs], [b[1] for _, b in pairs]] = 1
    group = worker_groups(labels)
    same = (group[:, None] == group) & (group >= 0)
    assert (same == (np.linalg.matrix_power(joined, 8) > 0)).all()
    agree = [a[2] == b[2] for a, b in itertools.combinations(rows, 2) if a[0] == b[0]]
    assert agreement(labels).raw == (pytest.approx(np.mean(agree)) if agree else None)


def test_alpha_on_krippendorffs_own_example():
    # Four observers and twelve units with gaps, for which he gives a nominal alpha of 0.743.
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    labels = read(np.array([list(row) for row in observers]).T)
    assert agreement(labels).alpha == pytest.approx(0.743, abs=5e-4)


def test_alpha_says_why_it_is_undefined():
    assert "two labels" in agreement(crowd("1u 2v")).why_undefined
    found = agreement(read(frame([(1, "u", "a"), (1, "v", "a"), (2, "u", "b")])))
    assert (found.raw, found.alpha) == (1, None)
    assert "same class" in found.why_undefined
