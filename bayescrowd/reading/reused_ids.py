"""Notice files that use the same item ids for different items, as numbering each batch from 1 does.

Labels of one item agree beyond chance, whichever files they are in. Labels of two items that only
share an id do not. Poor workers also agree by chance, so they have to be ruled out first.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.arrays import Floats
from bayescrowd.data.classes import folded
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.limits import MAX_CLASSES
from bayescrowd.reading.answers import Answers, Part, combined
from bayescrowd.reading.options import EACH_FILE, Options, Unclear
from bayescrowd.text import listed, quoted

_FEWEST_ITEMS, _MOST_ITEMS = 30, 5_000
_MOST_FILES = 50
_USEFUL_KAPPA = 0.2  # what any crowd worth fitting should reach
_ERRORS = 3  # standard errors


class Kappa(NamedTuple):
    value: float
    error: float


def check_reused_ids(parts: list[Part], names: list[str], options: Options, ledger: Ledger) -> None:
    """Compare each file with the earlier one that first had most of its ids, on one question."""
    answers = combined([part.answers for part in parts])
    file = np.repeat(np.arange(len(parts), dtype=np.int32), [part.answers.size for part in parts])
    rows = ~(answers.item.is_empty() | answers.label.is_empty())
    if not options.is_one_question and answers.question is not None and answers.size:
        rows &= answers.question.codes == answers.question.codes[0]
    answers, file = answers.rows(rows), file[rows]
    item = answers.item.codes
    first = np.full(len(answers.item.values), len(names), np.int32)
    np.minimum.at(first, item, file)
    earliest = first[item]
    for later in np.unique(file[file != earliest])[:_MOST_FILES]:
        again = (file == later) & (earliest != later)
        earlier = np.bincount(earliest[again]).argmax()
        shared = np.unique(item[again & (earliest == earlier)])
        if len(shared) < _FEWEST_ITEMS:
            continue
        sampled = np.zeros(len(first), bool)
        sampled[shared[:: -(-len(shared) // _MOST_ITEMS)]] = True
        rows = sampled[item] & ((file == earlier) | (file == later))
        if _look_unrelated(answers.rows(rows), file[rows] == later):
            cause = (
                f"The files {listed([names[earlier], names[later]])} share {len(shared):,} item "
                f"ids, such as {quoted(answers.item.values[shared[0]].as_py())}, but their labels "
                "for them agree only by chance. Each may number its own items, or the workers may "
                "be near guessing."
            )
            name = parts[later].item_name
            if name and options.item is None:
                raise Unclear(cause, [{"item": f"{name},{EACH_FILE}"}, {"item": name}])
            ledger.warn(f"{cause} To keep the files' items apart, add {EACH_FILE} to --item.")
            return


def _look_unrelated(answers: Answers, is_later: np.ndarray) -> bool:
    label = answers.label.compact()
    if len(label.values) > MAX_CLASSES:
        return False
    classes, keys = pd.factorize(pd.Series(map(folded, label.values.to_pylist()), dtype=object))
    item = answers.item.compact()
    columns = {"file": is_later.astype(int), "item": item.codes, "worker": answers.worker.codes}
    # A worker's repeats would agree with each other.
    rows = pd.DataFrame(columns | {"label": classes[label.codes]}).drop_duplicates(list(columns))
    votes = np.zeros((2, len(item.values), len(keys)))
    np.add.at(votes, (rows["file"], rows["item"], rows["label"]), 1)
    across = _across(*votes)
    if across is None or abs(across.value) > _ERRORS * across.error:
        return False
    within = [_within(each) for each in votes]
    expected = [kappa.value - 2 * kappa.error for kappa in within if kappa is not None]
    if None in within:
        # Nothing shows that a file's workers do better than guess, unless they serve in both.
        in_both = rows.groupby("worker")["file"].transform("nunique") == 2
        if in_both.groupby(rows["file"]).mean().min() < 0.5:
            return False
        expected.append(_USEFUL_KAPPA)
    return min(expected) >= _USEFUL_KAPPA and across.value + _ERRORS * across.error < min(expected)


def _across(first: Floats, second: Floats) -> Kappa | None:
    """From each file's votes as [item, class]."""
    first, second = (votes / votes.sum(1, keepdims=True) for votes in (first, second))
    shares = first.mean(0), second.mean(0)
    if np.minimum(*shares).sum() < 0.5:  # The files may name their classes differently.
        return None
    return _kappa(((first - shares[0]) * (second - shares[1])).sum(1), float(shares[0] @ shares[1]))


def _within(votes: Floats) -> Kappa | None:
    votes = votes[votes.sum(1) > 1]
    if len(votes) < _FEWEST_ITEMS:
        return None
    n_labels = votes.sum(1)
    own = votes / n_labels[:, None]
    shares = own.mean(0)
    chance = float(shares @ shares)
    agreement = (votes * (votes - 1)).sum(1) / (n_labels * (n_labels - 1))
    return _kappa(agreement - 2 * own @ shares + chance, chance)


def _kappa(beyond_chance: Floats, chance: float) -> Kappa:
    room = max(1 - chance, 1e-9)
    return Kappa(
        beyond_chance.mean() / room, beyond_chance.std() / room / len(beyond_chance) ** 0.5
    )
