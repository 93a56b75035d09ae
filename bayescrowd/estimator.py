"""crowd-kit's `DawidSkene` interface, so that its users can switch by changing an import."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd import api
from bayescrowd.data.classes import match_classes
from bayescrowd.data.columns import Column
from bayescrowd.data.reading import read_labels
from bayescrowd.inference.em import EM
from bayescrowd.models.base import Model
from bayescrowd.results.fit import Fit

__all__ = ["DawidSkene"]


@dataclass(eq=False)
class DawidSkene:
    """Aggregates a frame of task, worker and label by EM. Results keep the frame's own types.

    n_iter: the most iterations.
    tol: stop when an iteration gains less than this for each label. With 0 or less, never.
    model: a bayescrowd model or its name, which holds the prior.
    restarts: starts to try; 1 is the vote alone, as in crowd-kit.

    After `fit` it has crowd-kit's `labels_`, `probas_`, `priors_`, `errors_` and `loss_history_`,
    and the whole bayescrowd fit as `fit_`.
    """

    n_iter: int = EM.max_iter
    tol: float = EM.tol
    _: KW_ONLY
    model: Model | str = "dawid-skene"
    restarts: int | None = None
    seed: int = 0

    def fit(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> Self:
        """Fit to `data`. `true_labels` holds the known classes of some tasks."""
        gold = None if true_labels is None or len(true_labels) == 0 else true_labels
        labels = read_labels(data, item="task", worker="worker", label="label", gold=gold)
        method = EM(restarts=self.restarts, max_iter=self.n_iter, tol=max(self.tol, 0))
        self.fit_: Fit = api.fit(labels, self.model, method, seed=self.seed, progress=False)

        frame = data if isinstance(data, pd.DataFrame) else data.to_pandas()
        tasks = _as_given(labels.item_ids, frame["task"]).rename("task")
        workers = _as_given(labels.worker_ids, frame["worker"])
        classes = _classes_as_given(labels.classes, frame["label"], gold).rename("label")
        estimate = self.fit_.estimate
        self.probas_ = pd.DataFrame(estimate.item_probabilities, tasks, classes)
        likeliest = classes.take(estimate.item_probabilities.argmax(1))
        self.labels_ = pd.Series(likeliest, tasks, name="agg_label")
        self.priors_ = pd.Series(estimate.draws["class_prior"][0, 0], classes, name="prior")
        self.errors_ = pd.DataFrame(
            estimate.confusion_mean.transpose(0, 2, 1).reshape(-1, len(classes)),
            pd.MultiIndex.from_product([workers, classes], names=["worker", "label"]),
            classes.rename(None),
        )
        self.loss_history_: list[float] = (np.asarray(estimate.trace) / labels.n_labels).tolist()
        return self

    def fit_predict(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> pd.Series:
        """Each task's likeliest class."""
        return self.fit(data, true_labels).labels_

    def fit_predict_proba(
        self, data: pd.DataFrame, true_labels: pd.Series | None = None
    ) -> pd.DataFrame:
        """The probability of each class, with a row for each task."""
        return self.fit(data, true_labels).probas_


def _distinct(column: Any) -> pd.Index:
    return pd.Index(pd.Series(column).dropna().drop_duplicates(), tupleize_cols=False)


def _as_given(ids: pd.Index, column: pd.Series) -> pd.Index:
    """The column's own value for each of `ids`, which reading turned into text."""
    values = _distinct(column)
    texts = pd.Index(Column.of(values.array).tolist())
    is_first = ~texts.duplicated()
    return values[is_first].take(texts[is_first].get_indexer(ids))


def _classes_as_given(classes: pd.Index, column: pd.Series, gold: Any) -> pd.Index:
    values = _distinct(column)
    texts = Column.of(values.array).tolist()
    if gold is not None and len(set(match_classes(texts, list(classes))) - {-1}) < len(classes):
        values = _distinct([*values, *pd.Series(gold)])  # gold has a class that no worker used
        texts = Column.of(values.array).tolist()
    codes = match_classes(texts, list(classes))
    # Of a class's spellings, the one that names it.
    position = {code: n for n, code in enumerate(codes)}
    position |= {codes[n]: n for n, text in enumerate(texts) if text in classes}
    return values.take([position[code] for code in range(len(classes))])
