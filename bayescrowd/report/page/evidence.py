"""What opening an item or a worker shows: the answers behind it. `evidence.js` reads this."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.report.page.contents import Contents
from bayescrowd.report.page.formats import chance, of_workers, rater_patterns, scores
from bayescrowd.report.page.lists import View
from bayescrowd.report.page.workers import VERDICTS, habits, kinds_of
from bayescrowd.text import counted, for_terminal, quoted

MOST_ANSWERS = 250_000  # about 8 MB
MISTAKES, CLASSES = 20, 6  # that are shown of a worker, and of an item
CHANCES = [chance(points / 100) for points in range(101)]


def view(contents: Contents) -> View:
    """The answers are in order of doubt, and refer to items, workers and classes by position."""
    fit, labels = contents.fit, contents.fit.labels
    wrong, most = fit.answers()["p_wrong"].to_numpy(), MOST_ANSWERS // contents.n_questions
    places, rows = contents.queue_places, np.argsort(-wrong, kind="stable")
    items = np.arange(labels.n_items)
    if labels.n_labels > most:
        # Half of the room at most goes to each worker's mistakes, and the rest to whole items.
        nth = pd.Series(rows).groupby(labels.worker[rows]).cumcount().to_numpy()
        is_mistake = nth < min(MISTAKES, most // 2 // labels.n_workers)
        urgency = np.where(is_mistake, -1, places[labels.item[rows]])
        rows = rows[np.sort(np.argsort(urgency, kind="stable")[:most])]
    if max(labels.n_labels, labels.n_items) > most:
        items = np.union1d(labels.item[rows], np.flatnonzero(places < most // labels.n_classes))
    answers = {
        "item": np.searchsorted(items, labels.item[rows]).tolist(),
        "worker": labels.worker[rows].tolist(),
        "label": labels.label[rows].tolist(),
        "wrong": _points(wrong[rows]),
    }
    return {
        "chances": CHANCES,
        "mistakes": MISTAKES,
        "classes": _texts(labels.classes),
        "items": _items(contents, items),
        "workers": _workers(contents),
        "answers": answers,
    }


def _items(contents: Contents, items: Integers) -> View:
    fit, labels = contents.fit, contents.fit.labels
    probabilities = fit.reported.item_probabilities[items]
    top = np.argsort(-probabilities, 1, kind="stable")[:, :CLASSES]
    notes: list[Iterable[str]] = [
        np.where(labels.gold[items] == NO_GOLD, "", "Its class is known from gold.")
    ]
    if fit.scores:
        table = scores(fit, contents.prob, items)
        notes.append(map("Its score is {} ({}).".format, *table))
    if labels.pairs:
        pair = (map(quoted, names) for names in labels.pairs.names(items).values())
        notes.append(map("In every answer here, {} is first and {} second.".format, *pair))
    return {
        "id": _texts(labels.item_ids[items]),
        "n": labels.per_item()[items].tolist(),
        "note": [" ".join(parts).strip() for parts in zip(*notes, strict=True)],
        "classes": top.T.tolist(),
        "points": _points(np.take_along_axis(probabilities, top, 1).T),
    }


def _workers(contents: Contents) -> View:
    fit = contents.fit
    table = contents.decisions.workers().set_index("worker", drop=False).loc[fit.labels.worker_ids]
    names = ["reliability"] if fit.scores else ["accuracy", "sensitivity", "specificity"]
    names = [name for name in names if name in table]
    shown = of_workers(table, kinds_of(fit), *names)
    figures = [
        map(f"{name} {{}} ({{}})".format, shown[f"{name}_text"], shown[f"{name}_interval"])
        for name in names
    ]
    if fit.scores:
        pattern = "bias {}, noise {}".format(*rater_patterns(table))
        figures.append(map(pattern.format, table["bias"], table["noise"]))
    return {
        "id": _texts(table["worker"]),
        "kind": _texts(shown["worker_kind"]),
        "tone": table["verdict"].tolist(),
        "verdict": table["verdict"].map(VERDICTS).tolist(),
        "habit": list(map(", ".join, habits(table))),
        "record": [
            f"{', '.join(own)} on {counted(n, 'label')}"
            for n, *own in zip(table["n_labels"], *figures, strict=True)
        ],
    }


def _points(probabilities: Floats) -> list[Any]:
    return np.rint(100 * probabilities).astype(int).tolist()


def _texts(ids: Iterable[str]) -> list[str]:
    return list(map(for_terminal, ids))
