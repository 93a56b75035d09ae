"""The fits of several questions, as one result."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bayescrowd.data.form import Tags, tag_questions
from bayescrowd.data.labels import Account
from bayescrowd.data.names import PROBABILITY_PREFIX
from bayescrowd.errors import BayescrowdError, InputError, recorded_warnings, warn
from bayescrowd.files import FilePath
from bayescrowd.results.fit import Fit
from bayescrowd.results.overall import OVERALL, overall_workers
from bayescrowd.text import counted, listed, quoted

Result = TypeVar("Result")
_FIGURES = re.compile(r"[\d.,]*\d|(?<!\w)'.*?'(, '.*?')*( and more)?")


@dataclass(frozen=True, eq=False, repr=False)
class QuestionFits:
    """A `Fit` for each question. Make one with `fit_questions` or `load`.

    `fits["tone"]` is the fit of one question, and iterating gives the questions' names.

    Attributes:
        failed: A mapping from each question that could not be fitted to the reason.
    """

    _fits: Mapping[str, Fit]
    failed: Mapping[str, str]
    _tags: Tags
    _account: Account
    _asked: Mapping[str, Any]  # the keywords that found the questions, for reading a new batch
    _unanimous: Sequence[str]  # the tags that were not fitted because every answer has them

    def __getitem__(self, question: str) -> Fit:
        if question in self.failed:
            raise InputError(f"{quoted(question)} was not fitted. {self.failed[question]}")
        if question not in self._fits:
            raise InputError(f"There is no question {quoted(question)}. Use {listed(self, 20)}.")
        return self._fits[question]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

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

    def tags(self) -> pd.DataFrame:
        """Each item's likely tags on each pick-all question.

        Returns:
            The table of `tags.csv`: `question`, `item`, `tags` (joined by semicolons), `n_tags` and
            `confidence`, the probability that the whole set is right if tags are independent.
        """
        if not self._tags:
            raise InputError('No question is pick-all. Read such answers with several="split".')
        return tag_sets(self.items(), self._tags, self._unanimous)

    def workers(self, prob: float = 0.9) -> pd.DataFrame:
        """Each worker's accuracy on each question, and then over all of them.

        Args:
            prob: The probability that each interval covers.

        Returns:
            The table of `Fit.workers`, with a `question` column first. The overall rows have the
            question `(all)`.
        """
        tables = {name: fit.workers(prob) for name, fit in self._fits.items()}
        return stacked(tables | {OVERALL: self._overall_workers(prob)})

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

    @property
    def converged(self) -> bool:
        """Whether every fit converged."""
        return all(fit.converged for fit in self._fits.values())

    @property
    def warnings(self) -> list[str]:
        """The warnings of all the fits. One that several questions share is given once."""
        return merged({name: fit.warnings for name, fit in self._fits.items()})

    def summary(self, prob: float = 0.9) -> dict[str, Any]:
        """What was read, which questions failed, and whether the others converged.

        Args:
            prob: The probability that each interval on the wrong labels covers.

        Returns:
            The contents of `summary.json`. Each question's own summary is under `questions`.
        """
        return {
            "converged": self.converged,
            "warnings": [*failure_warnings(self.failed), *self.warnings],
            "failed": dict(self.failed),
            "tags": {name: dict(tags) for name, tags in self._tags.items()},
            "seconds": sum(fit.seconds or 0 for fit in self._fits.values()),
            "layout": self._account.layout,
            "left_out": dict(self._account.left_out),
            "notes": list(self._account.notes),
            "questions": {name: fit.summary(prob) for name, fit in self._fits.items()},
        }

    def save(self, path: FilePath) -> None:
        """Write all the fits as one netCDF file, which `load` opens.

        Args:
            path: The file to write, such as "fit.nc".
        """
        from bayescrowd.results.storage import SavedQuestions, save_questions

        parts = self._fits, self.failed, self._tags, self._account, self._asked, self._unanimous
        save_questions(SavedQuestions(*parts), path)

    def __repr__(self) -> str:
        failed = f"; {len(self.failed):,} failed" if self.failed else ""
        return f"QuestionFits({counted(len(self), 'question')}: {listed(self)}{failed})"

    def _stacked(self, table: Callable[[Fit], pd.DataFrame]) -> pd.DataFrame:
        return stacked({name: table(fit) for name, fit in self._fits.items()})

    def _overall_workers(self, prob: float) -> pd.DataFrame:
        return overall_workers(self._fits, self._weights(), self._tag_names, prob)

    @property
    def _tag_names(self) -> set[str]:
        return tag_questions(self._tags)

    def _weights(self) -> dict[str, float]:
        """What one label counts for over all questions. An answer's tags share a weight of 1."""
        weights = dict.fromkeys(self, 1.0)
        for tags in self._tags.values():
            fitted = [name for name in tags.values() if name in weights]
            weights |= {name: 1 / len(fitted) for name in fitted}
        return weights


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table for all the questions, with the classes' probabilities last."""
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


def merged(messages: Mapping[str, Iterable[str]]) -> list[str]:
    """Each message under its question. Those alike but for figures or names are given once."""
    alike: dict[tuple[str, int], dict[str, str]] = defaultdict(dict)
    for question, own in messages.items():
        seen = Counter[str]()  # A question's second message of one form is not its first.
        for text in dict.fromkeys(own):
            form = _FIGURES.sub("", text)
            alike[form, seen[form]][question] = text
            seen[form] += 1
    lines = []
    for texts in alike.values():
        first, *others = texts
        if len(set(texts.values())) == 1:
            everyone = len(texts) == len(messages) > 1
            lines.append(texts[first] if everyone else f"{listed(texts, 20)}: {texts[first]}")
        else:
            lines.append(f"{quoted(first)}: {texts[first]} Likewise for {listed(others, 20)}.")
    return lines


def for_each(
    questions: Iterable[str], work: Callable[[str], Result]
) -> tuple[dict[str, Result], dict[str, str]]:
    """The results, and why the others failed, unless all did. Warnings are merged."""
    results, failed, messages = {}, {}, dict[str, list[str]]()
    for name in questions:
        try:
            with recorded_warnings() as messages[name]:
                results[name] = work(name)
        except BayescrowdError as error:
            failed[name] = str(error)
    if not results:
        raise InputError(" ".join(merged({name: [why] for name, why in failed.items()})[:3]))
    warn(*merged(messages))
    return results, failed


def failure_warnings(failed: Mapping[str, str]) -> list[str]:
    return [f"{quoted(name)} was not fitted. {why}" for name, why in failed.items()]
