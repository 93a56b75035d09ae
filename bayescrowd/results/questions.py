"""The fits of several questions, as one result."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bayescrowd.data.form import FAILED, Tags, tag_questions
from bayescrowd.errors import BayescrowdError, InputError
from bayescrowd.files import FilePath
from bayescrowd.findings import Finding, merged, texts
from bayescrowd.reading.names import PROBABILITY_PREFIX
from bayescrowd.results.fit import Fit
from bayescrowd.results.overall import OVERALL, overall_workers
from bayescrowd.results.record import FormRecord
from bayescrowd.text import counted, listed, quoted

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False, repr=False)
class QuestionFits(FormRecord):
    """A `Fit` for each question. Make one with `fit_questions` or `load`.

    `fits["tone"]` is the fit of one question, and iterating gives the questions' names.

    `by_question`, `pick_all`, `account`, `asked`, `unanimous`, `own_findings`, `findings`,
    `with_own`, `pieces`, `overall_workers` and `weights` are internal.

    Attributes:
        failed: A mapping from each question that could not be fitted to the reason.
    """

    by_question: Mapping[str, Fit]

    def __getitem__(self, question: str) -> Fit:
        if question in self.failed:
            raise InputError(f"{quoted(question)} was not fitted. {self.failed[question]}")
        if question not in self.by_question:
            raise InputError(f"There is no question {quoted(question)}. Use {listed(self, 20)}.")
        return self.by_question[question]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_question)

    def __len__(self) -> int:
        return len(self.by_question)

    def items(self, prob: float = 0.9) -> pd.DataFrame:
        """Each item's likeliest class on each question.

        Args:
            prob: The probability that each interval on a score covers.

        Returns:
            The table of `Fit.items`, with a `question` column first. A `p_<class>` column is empty
            for the questions that do not have that class.
        """
        return self._stacked(lambda fit: fit.items(prob))

    def answers(self) -> pd.DataFrame:
        """Every label that was given, with the probability that it is not the true class.

        Returns:
            The table of `Fit.answers`, with a `question` column first.
        """
        return self._stacked(Fit.answers)

    def tags(self, items: pd.DataFrame | None = None) -> pd.DataFrame:
        """Each item's likely tags on each pick-all question.

        Args:
            items: The table that `predict` gave for a new batch. The default is the fitted items.

        Returns:
            The table of `tags.csv`: `question`, `item`, `tags` (joined by semicolons), `n_tags` and
            `confidence`, the probability that the whole set is right if tags are independent.
        """
        if not self.pick_all:
            raise InputError('No question is pick-all. Read such answers with several="split".')
        if items is not None:
            return tag_sets(items, self.pick_all)
        return tag_sets(self.items(), self.pick_all, self.unanimous)

    def workers(self, prob: float = 0.9) -> pd.DataFrame:
        """Each worker's accuracy on each question, and then over all of them.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `Fit.workers`, with a `question` column first. The overall rows have the
            question `(all)`.
        """
        tables = {name: fit.workers(prob) for name, fit in self.by_question.items()}
        return stacked(tables | {OVERALL: self.overall_workers(prob)})

    def confusion(self, prob: float = 0.9) -> pd.DataFrame:
        """Each worker's confusion matrix on each question.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `Fit.confusion`, with a `question` column first.
        """
        return self._stacked(lambda fit: fit.confusion(prob))

    def classes(self, prob: float = 0.9) -> pd.DataFrame:
        """Each class's share of the items on each question.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `Fit.classes`, with a `question` column first.
        """
        return self._stacked(lambda fit: fit.classes(prob))

    def groups(self, prob: float = 0.9) -> pd.DataFrame:
        """Each class's share within each group of items, on each question.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `Fit.groups`, with a `question` column first.
        """
        return self._stacked(lambda fit: fit.groups(prob))

    def contrasts(self, prob: float = 0.9) -> pd.DataFrame:
        """The differences between the groups' shares, on each question.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `Fit.contrasts`, with a `question` column first.
        """
        return self._stacked(lambda fit: fit.contrasts(prob))

    def kinds(self, prob: float = 0.9) -> pd.DataFrame:
        """The mean accuracy of each kind of worker, on each question.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `Fit.kinds`, with a `question` column first.
        """
        return self._stacked(lambda fit: fit.kinds(prob))

    def kind_contrasts(self, prob: float = 0.9) -> pd.DataFrame:
        """Each worker's accuracy against that of each other kind, on each question.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `Fit.kind_contrasts`, with a `question` column first.
        """
        return self._stacked(lambda fit: fit.kind_contrasts(prob))

    def classifiers(self) -> pd.DataFrame:
        """How far each question that was given probabilities trusts each classifier.

        Returns:
            The table of `Fit.classifiers`, with a `question` column first.
        """
        given = {name: fit for name, fit in self.by_question.items() if fit.labels.probabilities}
        return stacked(
            {name: fit.classifiers() for name, fit in (given or self.by_question).items()}
        )

    @property
    def converged(self) -> bool:
        """Whether every fit converged."""
        return all(fit.converged for fit in self.by_question.values())

    @property
    def warnings(self) -> list[str]:
        """The warnings of the form and its fits. One that questions share is given once."""
        return texts(self.findings)

    @property
    def findings(self) -> list[Finding]:
        return self.with_own({name: fit.findings for name, fit in self.by_question.items()})

    def with_own(self, found: Mapping[str, Iterable[Finding]]) -> list[Finding]:
        """The questions' findings after the form's, whose account has those about reading them."""
        unread = {
            name: [each for each in own if each not in self[name].labels.account.findings]
            for name, own in found.items()
        }
        failures = not_fitted(self.failed)
        return [*self.account.findings, *self.own_findings, *failures, *merged(unread)]

    def summary(self, prob: float = 0.9) -> dict[str, Any]:
        """What was read, which questions failed, and whether the others converged.

        Args:
            prob: The probability that each interval on the wrong labels covers.

        Returns:
            The contents of `summary.json`. Each question's own summary is under `questions`.
        """
        return {
            "converged": self.converged,
            "warnings": self.warnings,
            "codes": [each.code for each in self.findings],
            "failed": dict(self.failed),
            "tags": {name: dict(tags) for name, tags in self.pick_all.items()},
            "seconds": sum(fit.seconds or 0 for fit in self.by_question.values()),
            "layout": self.account.layout,
            "left_out": dict(self.account.left_out),
            "notes": list(self.account.notes),
            "questions": {name: fit.summary(prob) for name, fit in self.by_question.items()},
        }

    def save(self, path: FilePath) -> None:
        """Write all the fits as one netCDF file, which `load` opens.

        Args:
            path: The file to write, such as "fit.nc".
        """
        from bayescrowd.results.storage import save

        save(self, path)

    def pieces(self, prob: float) -> dict[str, Iterable[pd.DataFrame]]:
        own = {name: fit.pieces(prob) for name, fit in self.by_question.items()}
        workers = {name: pd.concat(tables["workers"]) for name, tables in own.items()}
        items, workers[OVERALL] = self.items(prob), self.overall_workers(prob)
        # These two have columns that only some questions have.
        found = stacked_pieces(own) | {"items": [items], "workers": [stacked(workers)]}
        return found | ({"tags": [self.tags()]} if self.pick_all else {})

    def __repr__(self) -> str:
        failed = f"; {len(self.failed):,} failed" if self.failed else ""
        return f"QuestionFits({counted(len(self), 'question')}: {listed(self)}{failed})"

    def _stacked(self, table: Callable[[Fit], pd.DataFrame]) -> pd.DataFrame:
        return stacked({name: table(fit) for name, fit in self.by_question.items()})

    def overall_workers(self, prob: float) -> pd.DataFrame:
        return overall_workers(self.by_question, self.weights(), tag_questions(self.pick_all), prob)

    def weights(self) -> dict[str, float]:
        """What one label counts for over all questions. An answer's tags share a weight of 1."""
        weights = dict.fromkeys(self, 1.0)
        for tags in self.pick_all.values():
            fitted = [name for name in tags.values() if name in weights]
            weights |= {name: 1 / len(fitted) for name in fitted}
        return weights


def stacked(tables: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
    """One table for all the questions, with the classes' probabilities last."""
    if None in tables:
        return tables[None]
    whole = pd.concat(tables.values(), ignore_index=True)
    if "question" in whole:  # a column of the user's own
        whole = whole.rename(columns={"question": "question_own"})
    sizes = [len(table) for table in tables.values()]
    whole = pd.concat(
        [pd.DataFrame({"question": pd.Index(list(tables)).repeat(sizes)}), whole], axis=1
    )
    if "confidence" not in whole:
        return whole
    return whole[sorted(whole, key=lambda name: name.startswith(PROBABILITY_PREFIX))]


def stacked_pieces(
    by_question: Mapping[Any, Mapping[str, Iterable[pd.DataFrame]]],
) -> dict[str, Iterable[pd.DataFrame]]:
    """Each table that any question has, a piece at a time."""

    def pieces(table: str) -> Iterator[pd.DataFrame]:
        for name, own in by_question.items():
            yield from (stacked({name: piece}) for piece in own.get(table, ()))

    return {table: pieces(table) for table in chain(*by_question.values())}


def tag_sets(items: pd.DataFrame, tags: Tags, certain: Sequence[str] = ()) -> pd.DataFrame:
    """From a stacked table of items. A tag that is neither there nor `certain` is left out."""
    tables = {}
    for question, names in tags.items():
        own = items[items["question"].isin(list(names.values()))]
        if own.empty:
            continue
        tag_of = {name: tag for tag, name in names.items()}
        chance = own.pivot(index="item", columns="question", values=f"{PROBABILITY_PREFIX}1")
        chance = chance.loc[own["item"].unique(), own["question"].unique()].fillna(0)
        chance = chance.assign(**{name: 1.0 for name in certain if name in tag_of})
        likely, all_tags = chance.to_numpy() > 0.5, chance.columns.map(tag_of).to_numpy()
        columns = {
            "item": chance.index,
            "tags": [";".join(all_tags[row]) for row in likely],
            "n_tags": likely.sum(1),
            "confidence": np.where(likely, chance, 1 - chance).prod(1),
        }
        tables[question] = pd.DataFrame(columns)
    return (
        stacked(tables) if tables else items.iloc[:0, :2].assign(tags="", n_tags=0, confidence=0.0)
    )


def for_each(
    questions: Iterable[str], work: Callable[[str], Result]
) -> tuple[dict[str, Result], dict[str, str]]:
    """The results, and why the others failed, unless all did."""
    results, failed = {}, {}
    for name in questions:
        try:
            results[name] = work(name)
        except BayescrowdError as error:
            failed[name] = str(error)
    if not results:
        reasons = merged({name: [FAILED(why)] for name, why in failed.items()})
        raise InputError(" ".join(each.message for each in reasons[:3]))
    return results, failed


def not_fitted(failed: Mapping[str, str]) -> list[Finding]:
    return [FAILED(f"{quoted(name)} was not fitted. {why}") for name, why in failed.items()]
