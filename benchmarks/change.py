"""Workers who change between batches: how often they are flagged, and how often others are.

It is a part of `what_else_is_known.py`.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from harness import CROWDS

import bayescrowd as bc
from bayescrowd.arrays import pick
from bayescrowd.auxiliary.change import detect_change
from bayescrowd.data.labels import from_codes
from bayescrowd.models.priors import confusion_concentration
from bayescrowd.results.history import carry_over

MIN_ACCURACY = 0.7
REAL_SETS = ("bluebird", "cf", "ms", "dog", "rte", "zencrowd_us", "web")
BUSY = 50  # labels in the second batch


@dataclass(frozen=True)
class Case:
    """The first `n_changed` workers go from `before` to `after`. The rest are 0.7 to 0.92."""

    n_classes: int = 2
    n_workers: int = 20
    n_changed: int = 1
    before: float = 0.85
    after: float = 0.5
    per_worker: int = 100
    weeks: int = 4  # of history, fitted as one batch
    hard: float = 0.0  # the share of the new labels that are guesses, for everyone
    repeats: int = 10


CASES = {
    "0.85 to chance, 2 classes": Case(repeats=20),
    "0.85 to chance, 4 classes": Case(n_classes=4, after=0.25),
    "0.85 to chance, 2 classes, 5 workers of 20": Case(n_changed=5, repeats=5),
    "Retrained, 0.55 to 0.92": Case(before=0.55, after=0.92),
    "Steady, on harder items": Case(n_changed=0, hard=0.3, repeats=5),
    "Steady, 6 labels a week": Case(n_changed=0, n_workers=100, per_worker=6, weeks=1, repeats=5),
}


def measure() -> list[dict]:
    """Shares of workers. The real sets are left out when they are not there."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bc.BayescrowdWarning)
        rows = [{"case": name} | _simulated(case) for name, case in CASES.items()]
        return rows + (_real() if CROWDS.is_dir() else [])


def _simulated(case: Case) -> dict:
    tables = []
    for seed in range(case.repeats):
        rng = np.random.default_rng(seed)
        accuracy = rng.uniform(0.7, 0.92, case.n_workers)
        changed = np.arange(case.n_workers) < case.n_changed
        old = _batch(case, np.where(changed, case.before, accuracy), case.weeks, rng)
        now = np.where(changed, case.after, accuracy) * (1 - case.hard) + case.hard / case.n_classes
        new = _batch(case, now, 1, rng)
        new = replace(new, item_ids="new" + new.item_ids)
        fit = bc.fit(
            new, "dawid-skene", method="em", history=bc.fit(old, "dawid-skene", method="em")
        )
        table = fit.workers().assign(changed=changed)
        if case.n_changed:
            table = table.merge(bc.decide(fit, min_accuracy=MIN_ACCURACY).workers(), on="worker")
        tables.append(table)
    table = pd.concat(tables)
    flagged, changed = table["p_changed"] > 0.5, table["changed"]
    blocked = (table["verdict"][changed] == "block").mean() if case.n_changed else np.nan
    return _row(flagged[~changed], flagged[changed].mean(), blocked)


def _batch(case: Case, accuracy: np.ndarray, weeks: int, rng: np.random.Generator) -> bc.Labels:
    """Three labels on each item."""
    n_items, size = weeks * case.per_worker * case.n_workers // 3, case.n_classes
    confusion = np.array(
        [confusion_concentration(each, (1 - each) / (size - 1), size) for each in accuracy]
    )
    item = np.repeat(np.arange(n_items), 3)
    worker = rng.random((n_items, case.n_workers)).argsort(1)[:, :3].ravel()
    label = pick(confusion[worker, rng.integers(size, size=n_items)[item]], rng)
    return from_codes(item, worker, label, (n_items, case.n_workers, size))


def _real() -> list[dict]:
    """Each set's items are split in two without regard to time, so no worker has changed."""
    tables: dict[str, list[pd.DataFrame]] = {}
    for name in REAL_SETS:
        frame = pd.read_csv(CROWDS / name / "label.csv", dtype=str)
        votes = pd.crosstab(frame["item"], frame["label"])
        vote, chance = votes.idxmax(axis=1), np.random.default_rng(0).random(len(votes))
        agreed = (votes.max(axis=1) / votes.sum(axis=1)).groupby(vote).rank(pct=True) > 0.5
        splits = {
            "at random": 0.5,
            "with other class shares": np.where(vote == vote.mode()[0], 0.75, 0.25),
            "with more disputed items second": np.where(agreed, 0.75, 0.25),
        }
        for split, share in splits.items():
            first = frame["item"].isin(votes.index[chance < share])
            earlier = bc.fit(frame[first], "auto", "em")
            labels, history, _ = carry_over(earlier, bc.read_labels(frame[~first]))
            change = detect_change(labels, history.for_workers(labels.worker_ids), seed=0)
            table = pd.DataFrame({"p_changed": change.probability, "n_labels": labels.per_worker()})
            tables.setdefault(split, []).append(table.dropna())
    rows = []
    for split, parts in tables.items():
        table, case = pd.concat(parts), f"{len(parts)} real crowds, split {split}"
        flagged, busy = table["p_changed"] > 0.5, table["n_labels"] >= BUSY
        rows.append({"case": case} | _row(flagged))
        rows.append({"case": f"The same, workers with {BUSY} labels or more"} | _row(flagged[busy]))
    return rows


def _row(steady_flagged: pd.Series, flagged: float = np.nan, blocked: float = np.nan) -> dict:
    return {
        "changed, flagged": float(flagged),
        "changed, blocked": float(blocked),
        "steady workers": len(steady_flagged),
        "steady, flagged": float(steady_flagged.mean()),
    }
