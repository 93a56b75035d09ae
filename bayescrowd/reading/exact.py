"""A frame taken exactly as it is, for the estimators. No value is trimmed, merged or left out."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayescrowd.data.labels import NO_GOLD, Account, Codes, Labels, in_order, text_index
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import text_array
from bayescrowd.reading.ordering import natural_order
from bayescrowd.text import counted, listed


class Exact(NamedTuple):
    labels: Labels
    values: list[pd.Index]  # the frame's own items, workers and classes, in the labels' order


def read_exactly(frame: pd.DataFrame, gold: pd.Series | None) -> Exact:
    """The columns are item, worker and label. Only a missing value, such as NaN, is no answer."""
    ledger, is_missing = Ledger(), frame.isna().any(axis=1).to_numpy()
    ledger.leave_out("missing value", int(is_missing.sum()))
    if is_missing.all():
        raise InputError("There are no labels to fit. Give rows of task, worker and label.")
    coded = [_coded(column[~is_missing]) for _, column in frame.items()]
    (item, worker, label), values = zip(*coded, strict=True)
    items, workers, classes = values
    known = np.full(len(items), NO_GOLD, np.int32)
    if gold is not None and len(gold := pd.Series(gold).dropna()):
        classes = _with_gold(known, gold, items, classes, ledger)
    shape = len(items), len(workers), len(classes)
    ids = _as_text(items), _as_text(workers), _as_text(classes)
    ledger.emit()
    labels = Labels(*in_order(item, worker, label, shape), *ids, known, ledger.added_to(Account()))
    return Exact(labels, [items, workers, classes])


def _coded(column: pd.Series) -> tuple[Codes, pd.Index]:
    try:
        codes, values = pd.factorize(column)
    except TypeError:
        raise InputError(f"Each {column.name} must be one value, and not a list.") from None
    own = pd.Index(np.asarray(values), tupleize_cols=False).infer_objects()
    is_ordered = own.dtype.kind in "iufbmM"
    order = (
        own.argsort() if is_ordered else natural_order(text_array(str(v).casefold() for v in own))
    )
    return np.argsort(order).astype(np.int32)[codes], values.take(order)


def _with_gold(
    known: Codes, gold: pd.Series, items: pd.Index, classes: pd.Index, ledger: Ledger
) -> pd.Index:
    """Fills `known` in, and returns the classes with any that only the gold has."""
    place = pd.Index(items.astype(object), tupleize_cols=False).get_indexer(
        gold.index.to_flat_index()
    )
    if (place < 0).all():
        raise InputError(
            f"None of the tasks of true_labels, such as {listed(gold.index, 3)}, is in the frame. "
            "Give both the same type."
        )
    if (place < 0).any():
        ledger.warn(
            f"true_labels has {counted(int((place < 0).sum()), 'task')} that the frame lacks."
        )
    gold, place = gold[place >= 0].astype(object), place[place >= 0]
    if len(new := gold[classes.get_indexer(gold) < 0]):
        if 2 * len(new) > len(gold):
            raise InputError(
                f"true_labels has {listed(new.unique())}, but the labels are {listed(classes)}. "
                "Give both the same type and spelling."
            )
        ledger.warn(f"No worker used {listed(new.unique())} of true_labels, now among the classes.")
        classes = pd.Index([*classes, *new.unique()], tupleize_cols=False)
    known[place] = classes.get_indexer(gold)
    if (differs := known[place] != classes.get_indexer(gold)).any():
        raise InputError(f"true_labels gives {listed(gold.index[differs])} two classes. Keep one.")
    return classes


def _as_text(values: pd.Index) -> pd.Index:
    """Where two values are spelled alike, as 1 and "1" are, each is spelled as Python would."""
    texts = text_index(text_array(values))
    return texts if texts.is_unique else text_index(map(repr, values))
