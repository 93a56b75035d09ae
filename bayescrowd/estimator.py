"""crowd-kit's aggregators, so that its users can switch by changing an import."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bayescrowd import api
from bayescrowd.arrays import Floats
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.inference.em import EM
from bayescrowd.models.base import Model
from bayescrowd.models.spammer import Spammer
from bayescrowd.options import one_of
from bayescrowd.reading.exact import read_exactly
from bayescrowd.results.fit import Fit
from bayescrowd.text import listed

__all__ = ["MACE", "DawidSkene", "MajorityVote", "OneCoinDawidSkene"]

_COLUMNS = ["task", "worker", "label"]


class _Aggregator:
    """Reads a frame of task, worker and label. Results keep the frame's own types."""

    def _read(self, data: Any, gold: pd.Series | None = None) -> Labels:
        labels, values = read_exactly(_three_columns(data), gold)
        self._tasks, self._workers, self._classes = (
            own.rename(name) for own, name in zip(values, _COLUMNS, strict=True)
        )
        return labels

    def _keep(self, probabilities: Floats, skills: Floats) -> None:
        self.probas_ = pd.DataFrame(probabilities, self._tasks, self._classes)
        likeliest = self._classes.take(probabilities.argmax(1))
        self.labels_ = pd.Series(likeliest, self._tasks, name="agg_label")
        self.skills_ = pd.Series(skills, self._workers, name="skill")


class _ByEM(_Aggregator):
    def _run(self, labels: Labels) -> Fit:
        raise NotImplementedError

    def fit(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> Self:
        """Fit the model.

        Args:
            data: A frame of `task`, `worker` and `label`.
            true_labels: The known classes of some tasks, indexed by task.

        Returns:
            This object, with its attributes set.
        """
        labels = self._read(data, true_labels)
        self.fit_: Fit = self._run(labels)
        estimate, classes = self.fit_.reported, self._classes
        self._keep(estimate.item_probabilities, estimate.draws["accuracy"][0, 0])
        self.priors_ = pd.Series(estimate.draws["class_prior"][0, 0], classes, name="prior")
        self.errors_ = pd.DataFrame(
            estimate.confusion_mean.transpose(0, 2, 1).reshape(-1, len(classes)),
            pd.MultiIndex.from_product([self._workers, classes]),
            classes.rename(None),
        )
        self.loss_history_: list[float] = (self.fit_.trace() / labels.n_labels).tolist()
        return self

    def fit_predict(self, data: pd.DataFrame, true_labels: pd.Series | None = None) -> pd.Series:
        """Fit the model, and label the tasks.

        Args:
            data: A frame of `task`, `worker` and `label`.
            true_labels: The known classes of some tasks, indexed by task.

        Returns:
            Each task's likeliest class, which is `labels_`.
        """
        return self.fit(data, true_labels).labels_

    def fit_predict_proba(
        self, data: pd.DataFrame, true_labels: pd.Series | None = None
    ) -> pd.DataFrame:
        """Fit the model, and give each task's class probabilities.

        Args:
            data: A frame of `task`, `worker` and `label`.
            true_labels: The known classes of some tasks, indexed by task.

        Returns:
            A row for each task and a column for each class, which is `probas_`.
        """
        return self.fit(data, true_labels).probas_


@dataclass(eq=False)
class DawidSkene(_ByEM):
    """Aggregate labels by EM. The results keep the types of the frame's own ids and labels.

    Args:
        n_iter: The most iterations to run.
        tol: Stop when an iteration gains less than this in log posterior for each label. With 0 or
            less, run all the iterations.
        model: A bayescrowd model, which holds the prior, or its name.
        restarts: The number of starts to try. With 1, EM starts only from the vote, as in
            crowd-kit. The default is that of `EM`.
        seed: The random seed.

    Attributes:
        labels_: Each task's likeliest class.
        probas_: The probability of each class, with a row for each task.
        priors_: The share of each class.
        errors_: The confusion matrices, with a row for each worker and given label, and a column
            for each true class.
        loss_history_: The log posterior after each iteration, divided by the number of labels.
        skills_: Each worker's accuracy.
        fit_: The whole bayescrowd `Fit`.
    """

    n_iter: int = EM.max_iter
    tol: float = EM.tol
    _: KW_ONLY
    model: Model | str = "dawid-skene"
    restarts: int | None = None
    seed: int = 0

    def _run(self, labels: Labels) -> Fit:
        method = EM(restarts=self.restarts, max_iter=self.n_iter, tol=max(self.tol, 0))
        return api.fit(labels, self.model, method, seed=self.seed, progress=False)


@dataclass(eq=False)
class OneCoinDawidSkene(DawidSkene):
    """`estimator.DawidSkene` with one accuracy for each worker, which `skills_` holds."""

    _: KW_ONLY
    model: Model | str = "one-coin"


@dataclass(eq=False)
class MACE(_ByEM):
    """On each task, a worker either knows the class or guesses from a habit.

    It has the attributes of `estimator.DawidSkene`, but `skills_` has another meaning.

    Args:
        n_restarts: The number of starts to try. The default is that of `EM`.
        n_iter: The most iterations to run.
        tol: Stop when an iteration gains less than this in log posterior for each label.
        model: A `Spammer`, which holds the prior. By default the classes are equally likely.
        random_state: The random seed.
        verbose: Above 0, progress is shown.

    Attributes:
        skills_: The probability that each worker knows the class.
        spamming_: The probabilities of guessing and of knowing, with rows in the order of
            `skills_`.
        thetas_: Each worker's habit when guessing, with rows in the order of `skills_` and the
            columns of `probas_`.
    """

    n_restarts: int | None = None
    n_iter: int = EM.max_iter
    _: KW_ONLY
    tol: float = EM.tol
    model: Spammer = Spammer(uniform_classes=True)  # noqa: RUF009 (It is frozen.)
    random_state: int = 0
    verbose: int = 0

    def _keep(self, probabilities: Floats, skills: Floats) -> None:
        draws = self.fit_.estimate.draws
        self.spamming_, self.thetas_ = draws["knows"][0, 0, :, ::-1], draws["habit"][0, 0]
        super()._keep(probabilities, self.spamming_[:, 1])

    def _run(self, labels: Labels) -> Fit:
        if not isinstance(self.model, Spammer):
            raise InputError("MACE needs a Spammer as its model. Give others to DawidSkene.")
        method = EM(restarts=self.n_restarts, max_iter=self.n_iter, tol=max(self.tol, 0))
        seed, progress = self.random_state, self.verbose > 0
        return api.fit(labels, self.model, method, seed=seed, progress=progress)


@dataclass(eq=False)
class MajorityVote(_Aggregator):
    """The majority vote, which may be weighted. A tie goes to the first class in order.

    Args:
        default_skill: The weight of a worker who is not in `skills`. It needs
            `on_missing_skill="value"`.
        on_missing_skill: What to do about a worker who is not in `skills`. "error" raises an error,
            "ignore" gives the worker no vote, and "value" uses `default_skill`.

    Attributes:
        labels_: Each task's commonest class.
        probas_: Each class's share of the vote, with a row for each task.
        skills_: How often each worker agrees with `labels_`.
    """

    default_skill: float | None = None
    on_missing_skill: str = "error"

    def fit(self, data: pd.DataFrame, skills: pd.Series | None = None) -> Self:
        """Count the votes.

        Args:
            data: A frame of `task`, `worker` and `label`.
            skills: The weight of each worker's vote, indexed by worker. By default all are equal.

        Returns:
            This object, with its attributes set.
        """
        frame = _three_columns(data)
        weights = None if skills is None else self._weights(frame["worker"], skills)
        if weights is not None:
            frame = frame[frame["worker"].isin(weights.index)]
        labels = self._read(frame)
        each = 1.0 if weights is None else weights.loc[self._workers].to_numpy()[labels.worker]
        votes = np.zeros((labels.n_items, labels.n_classes))
        np.add.at(votes, (labels.item, labels.label), each)
        votes[~votes.any(1)] = 1  # Only workers of no weight saw these tasks.
        agrees = labels.label == votes.argmax(1)[labels.item]
        agreement = np.bincount(labels.worker, agrees, labels.n_workers) / labels.per_worker()
        self._keep(votes / votes.sum(1, keepdims=True), agreement)
        return self

    def fit_predict(self, data: pd.DataFrame, skills: pd.Series | None = None) -> pd.Series:
        """Count the votes, and label the tasks.

        Args:
            data: A frame of `task`, `worker` and `label`.
            skills: The weight of each worker's vote, indexed by worker.

        Returns:
            Each task's commonest class, which is `labels_`.
        """
        return self.fit(data, skills).labels_

    def fit_predict_proba(
        self, data: pd.DataFrame, skills: pd.Series | None = None
    ) -> pd.DataFrame:
        """Count the votes, and give each class's share of them.

        Args:
            data: A frame of `task`, `worker` and `label`.
            skills: The weight of each worker's vote, indexed by worker.

        Returns:
            A row for each task and a column for each class, which is `probas_`.
        """
        return self.fit(data, skills).probas_

    def _weights(self, workers: pd.Series, skills: pd.Series) -> pd.Series:
        """By worker, for those who have a vote."""
        rules = {rule: rule for rule in ("error", "ignore", "value")}
        rule = one_of(self.on_missing_skill, rules, "on_missing_skill")
        if (rule == "value") != (self.default_skill is not None):
            raise InputError('Give default_skill and on_missing_skill="value" together.')
        try:
            weights = pd.Series(skills).reindex(_distinct(workers)).astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"skills must hold one number for each worker ({error}).") from error
        if rule == "error" and weights.hasnans:
            raise InputError(
                f"skills has no value for {listed(weights.index[weights.isna()])}. Add them, or "
                'set on_missing_skill to "ignore" or "value".'
            )
        weights = weights.fillna(self.default_skill) if rule == "value" else weights.dropna()
        if not weights.between(0, np.inf, inclusive="left").all():
            raise InputError("skills must be finite, and 0 or more.")
        return weights


def _three_columns(data: Any) -> pd.DataFrame:
    if not hasattr(data, "columns"):
        got = type(data).__name__
        raise InputError(f"data must be a frame of task, worker and label, but is a {got}.")
    names = list(getattr(data, "column_names", data.columns))
    if absent := [name for name in _COLUMNS if name not in names]:
        raise InputError(
            f"The frame has no column {listed(absent)}, only {listed(names)}. Rename its columns "
            "to task, worker and label."
        )
    if twice := [name for name in _COLUMNS if names.count(name) > 1]:
        raise InputError(f"The frame has several columns named {listed(twice)}. Keep one of each.")
    return data[_COLUMNS] if isinstance(data, pd.DataFrame) else data.select(_COLUMNS).to_pandas()


def _distinct(column: Any) -> pd.Index:
    return pd.Index(pd.Series(column).dropna().drop_duplicates(), tupleize_cols=False)
