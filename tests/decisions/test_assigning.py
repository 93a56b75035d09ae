import tracemalloc
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.decisions import market, worth
from bayescrowd.errors import quietly
from bayescrowd.results.record import History
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit
from tests.reference import fit_quietly

MIXED = even_confusion([0.95, 0.9, 0.85, 0.8, 0.8, 0.75, 0.7, 0.7, 0.65, 1 / 3, 0.05], 3)
GUESSER, CONTRARY = "9", "10"


@pytest.fixture(scope="module")
def fit():
    labels, truth = draw_crowd(MIXED, 600, 3)
    gold = np.where(np.arange(600) % 10 == 0, truth, -1).astype(np.int32)
    return oracle_fit(replace(labels, gold=gold), MIXED)


@pytest.fixture
def independent(monkeypatch):
    monkeypatch.setattr(worth, "error_correlation", lambda *_: 0.0)


def pairs(table):
    return set(zip(table["item"], table["worker"], strict=True))


def random_crowd(n_items, n_workers):
    confusion = np.random.default_rng(1).gamma(1 + 6 * np.eye(3), size=(n_workers, 3, 3))
    confusion /= confusion.sum(2, keepdims=True)
    return oracle_fit(draw_crowd(confusion, n_items, 3)[0], confusion)


def brier_gain(fit, item, worker):
    """By going through each answer that the worker could give."""

    def loss(p):
        return sum(p[k] * ((p - np.eye(len(p))[k]) ** 2).sum() for k in range(len(p))) / 2

    p = fit.estimate.item_probabilities[int(item)]
    joints = p * fit.estimate.confusion_mean[int(worker)].T
    return loss(p) - sum(joint.sum() * loss(joint / joint.sum()) for joint in joints)


@pytest.mark.parametrize("as_candidates", [False, True])
def test_the_first_row_is_the_best_pair_by_brute_force(independent, as_candidates):
    fit = random_crowd(150, 8)
    free = set(product(fit.labels.item_ids, fit.labels.worker_ids)) - pairs(fit.labels.to_frame())
    gains = {pair: brier_gain(fit, *pair) for pair in free}
    allowed = pd.DataFrame(sorted(free), columns=["item", "worker"]) if as_candidates else None
    rows = bc.assign(fit, 12, candidates=allowed).drop_duplicates("item")
    assert rows["gain"][0] == pytest.approx(max(gains.values()), rel=1e-3)
    assert list(rows["gain"]) == pytest.approx([gains[i, w] for i, w, _ in rows.values], rel=1e-3)


def test_the_shortlist_loses_little(monkeypatch):
    fit, everyone = random_crowd(3000, 200), dict.fromkeys(range(200), 30)
    some = bc.assign(fit, 1500, capacity=everyone)
    monkeypatch.setattr(market, "SHORTLIST", 200)
    assert some["gain"].sum() > 0.97 * bc.assign(fit, 1500, capacity=everyone)["gain"].sum()


@pytest.mark.parametrize("seed", range(12))
def test_every_limit_is_kept_and_nothing_worth_buying_is_left(fit, seed):
    rng, workers = np.random.default_rng(seed), [*fit.labels.worker_ids, "new"]
    capacity = dict(zip(workers[1:], rng.integers(0, 60, 11).tolist(), strict=True))
    items = [*fit.labels.item_ids, "x", "y"]
    allowed = pd.DataFrame({"item": rng.choice(items, 900), "worker": rng.choice(workers, 900)})
    limits = {"capacity": capacity} if seed % 3 else {}
    limits |= {"candidates": allowed} if seed % 2 else {}
    n = int(rng.choice([5, 150, 10_000]))
    rows = bc.assign(fit, n, blocked=["2"], min_gain=0, **limits)

    free = pairs(allowed) if seed % 2 else set(product(items[:-2], workers))
    free -= pairs(fit.labels.to_frame())
    free = {(i, w) for i, w in free if w not in ("2", GUESSER, CONTRARY) and not i.endswith("0")}
    assert len(pairs(rows)) == len(rows) <= n and pairs(rows) <= free
    assert rows["gain"].is_monotonic_decreasing
    room = capacity if seed % 3 else dict.fromkeys(workers if seed % 2 else workers[:-1], n)
    load = rows["worker"].value_counts()
    assert all(size <= room.get(worker, 0) for worker, size in load.items())
    if len(rows) < n:
        assert all(load.get(w, 0) >= room.get(w, 0) for _, w in free - pairs(rows))


def test_the_load_is_spread_unless_a_capacity_allows_more(fit):
    assert bc.assign(fit, 100)["worker"].value_counts().max() <= 20
    roomy = bc.assign(fit, 100, capacity=dict.fromkeys(fit.labels.worker_ids, 100))
    assert (roomy["worker"] == "0").sum() > 60


def test_it_stops_when_labels_are_not_worth_buying(fit):
    many, few = bc.assign(fit, 10_000), bc.assign(fit, 10_000, min_gain=0.05)
    assert 0 < len(few) < len(many) < 1500
    assert many["gain"].min() >= 0.005 and few["gain"].min() >= 0.05
    assert many["item"].value_counts().max() > 1
    experts = even_confusion([0.999] * 9, 2)
    nothing = bc.assign(oracle_fit(draw_crowd(experts, 100, 5)[0], experts), 50)
    assert nothing.empty and list(nothing) == ["item", "worker", "gain"]


def test_less_is_worth_buying_where_errors_are_shared():
    equals = even_confusion([0.75] * 12, 2)
    apart, shared = (oracle_fit(draw_crowd(equals, 900, 6, rho=r)[0], equals) for r in (0, 0.3))
    assert bc.assign(shared, 9)["gain"].max() < bc.assign(apart, 9)["gain"].max() / 2


def test_a_newcomer_gets_a_trial_on_items_that_can_show_who_is_right(fit):
    capacity = dict.fromkeys([*fit.labels.worker_ids, "ann", "bob"], 200)
    rows = bc.assign(fit, 200, capacity=capacity).merge(fit.items(), on="item")
    trials = rows.groupby("worker")["confidence"].agg(["size", "median"])
    assert (trials["size"][["ann", "bob"]] == 20).all()
    assert trials["median"]["ann"] > 0.9 > trials["median"]["0"]
    assert (bc.assign(fit, 20, capacity=capacity)["worker"] == "bob").sum() == 5


@pytest.mark.parametrize("names_workers", [False, True])
def test_items_with_no_label_are_covered_first(fit, names_workers):
    new = [f"new-{n}" for n in range(30)]
    allowed = pd.DataFrame({"item": [*fit.labels.item_ids, *new]})
    if names_workers:
        allowed = allowed.merge(pd.DataFrame({"worker": ["7", "8"]}), how="cross")
    assert set(bc.assign(fit, 30, candidates=allowed, min_gain=0.5)["item"]) == set(new)


def test_buying_by_it_beats_buying_evenly():
    confusion = even_confusion(np.linspace(0.5, 0.9, 12), 3)
    labels, truth = draw_crowd(confusion, 1500, 12)
    frame = labels.to_frame().sample(frac=1, random_state=0)
    place = frame.groupby("item").cumcount()

    def fitted(keep):
        return oracle_fit(bc.read_labels(frame[keep]), confusion)

    keep = place < 2
    for _ in range(3):
        bought = pd.MultiIndex.from_frame(bc.assign(fitted(keep), 500)[["item", "worker"]])
        keep |= pd.MultiIndex.from_frame(frame[["item", "worker"]]).isin(bought)
    own, even = (
        (fitted(k).items()["label"].astype(int) == truth).mean() for k in (keep, place < 5)
    )
    assert keep.sum() == 4500 and own > even


def test_memory_does_not_follow_items_times_workers():
    crowd = bc.simulate(items=20_000, workers=2000, classes=2, per_item=2)
    fit = oracle_fit(crowd.labels, even_confusion([0.8] * crowd.labels.n_workers, 2))
    tracemalloc.start()
    rows = bc.assign(fit, 4000, capacity=dict.fromkeys(fit.labels.worker_ids, 2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(rows) == 4000 and peak < 20_000 * 2000  # under a byte for each pair


def test_a_form_is_assigned_by_its_questions_together():
    rows = draw_crowd(MIXED[:8], 200, 3)[0].to_frame().rename(columns={"label": "topic"})
    rows["tone"] = draw_crowd(even_confusion([0.8] * 8, 2), 200, 3)[0].label
    with quietly():
        fits = bc.fit_questions(rows, questions=["topic", "tone"], method="em")
        both = bc.assign(fits, 20).drop_duplicates("item")
        only = both[["item", "worker"]]
        parts = [
            bc.assign(fits[q], 20, candidates=only, min_gain=0).set_index("item") for q in fits
        ]
    summed = (parts[0]["gain"] + parts[1]["gain"])[both["item"]]
    assert len(both) > 10 and list(both["gain"]) == pytest.approx(list(summed), rel=0.15)
    assert pairs(both).isdisjoint(pairs(rows))


def test_ratings_go_to_the_least_noisy_raters():
    rng, noise = np.random.default_rng(0), np.array([0.3, 0.3, 0.9, 0.9, 0.9, 0.9])
    item, worker = np.arange(200).repeat(3), rng.random((200, 6)).argsort()[:, :3].ravel()
    rating = rng.normal(rng.uniform(1, 5, 200)[item], noise[worker]).round().clip(1, 5)
    frame = pd.DataFrame({"item": item, "worker": worker, "label": rating.astype(int)})
    fit = fit_quietly(frame, "ordinal", "em")
    rows = bc.assign(fit, 30, capacity=dict.fromkeys(range(6), 30))
    assert len(rows) == 30 and set(rows["worker"]) <= {"0", "1"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"n": 0}, "n must be a whole number"),
        ({"min_gain": -1}, "min_gain must be"),
        ({"blocked": ["zed"]}, "no worker 'zed'"),
        ({"capacity": {"1": -3}}, "Worker '1' has '-3'"),
        ({"capacity": {"01": 9, "2": 9}}, "worker '01', where the fit has '1'"),
        ({"candidates": pd.DataFrame({"item": ["7.0"]})}, "item '7.0', where the fit has '7'"),
        ({"capacity": {"1": 2.5}}, "whole number of items"),
        ({"capacity": {"1": None, "2": 4}}, "Worker '1' has ''"),
        ({"capacity": pd.Series([1, 2], ["1", "1"])}, "several rows"),
        ({"candidates": pd.DataFrame({"item": ["1", "2"], "worker": ["1", None]})}, "on 1 row"),
        ({"candidates": pd.DataFrame({"item": ["1"], "team": ["a"]})}, "columns item and worker"),
    ],
)
def test_bad_input_is_named(fit, options, words):
    with pytest.raises(bc.InputError, match=words):
        bc.assign(fit, **{"n": 5} | options)


def test_a_guesser_who_skipped_this_batch_still_gets_no_work(fit):
    counts = 60 * MIXED[[0, int(GUESSER)]]
    returning = replace(fit, history=History(pd.Index(["good", "bad"]), counts))
    assert set(bc.assign(returning, 40, capacity={"good": 9, "bad": 9})["worker"]) == {"good"}


def test_it_says_when_nobody_is_left_to_ask(caplog):
    caplog.set_level("INFO", "bayescrowd")
    assert bc.assign(random_crowd(50, 3), 5).empty
    assert "Add workers with --capacity" in caplog.text
