"""What a form's report has above its questions: the trust in them all, and each worker overall."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from bayescrowd.decisions.deciding import Decisions
from bayescrowd.decisions.overall import overall_verdicts
from bayescrowd.report.page import workers
from bayescrowd.report.page.contents import Contents
from bayescrowd.report.page.lists import View
from bayescrowd.report.page.trust import Trust
from bayescrowd.results.questions import QuestionFits
from bayescrowd.text import counted, listed

MOST_NAMED = 4


def view(fits: QuestionFits, contents: Mapping[str, Contents], prob: float) -> View:
    decisions = {name: each.decisions for name, each in contents.items()}
    table = overall_verdicts(fits, decisions, prob)
    found = {name: each.workers() for name, each in decisions.items()}
    failing = {worker for own in found.values() for worker in _blocked(own)}
    table["faults"] = table["worker"].map(_faults(found)).fillna("")
    return {
        "failed": fits.failed,
        "trust": _trust(fits, {name: each.trust() for name, each in contents.items()}),
        "workers": workers.view(table, list(contents.values()), _levels(decisions, table)),
        "n_failing_somewhere": len(failing - set(_blocked(table))),
    }


def _blocked(verdicts: pd.DataFrame) -> pd.Series:
    return verdicts["worker"][verdicts["verdict"] == "block"]


def _levels(decisions: Mapping[str, Decisions], table: pd.DataFrame) -> dict[str, float | None]:
    """None for a measure whose level differs between the questions."""
    levels = defaultdict(set)
    for each in decisions.values():
        for bar, level in each.bars.levels.items():
            levels[bar if bar in table else f"corrected_{bar}"].add(level)
    return {
        name: min(own) if len(own) == 1 else None for name, own in levels.items() if name in table
    }


def _trust(fits: QuestionFits, by_question: Mapping[str, Trust]) -> Trust:
    """The headline names the questions that have the worst finding."""
    found = {name: each.findings for name, each in by_question.items()}
    whole = Trust(fits.with_own(found), all(each.has_draws for each in by_question.values()))
    if not (leading := whole.leading) or leading.question is None:
        return whole
    n_doubted = sum(bool(each.leading) for each in by_question.values()) + len(fits.failed)
    alike = (name for name, own in found.items() if leading.among(own))
    return whole._replace(
        headline=f"There are doubts about {n_doubted:,} of "
        f"{counted(len(fits) + len(fits.failed), 'question')}. "
        f"On {listed(alike, 3)}: {leading.meaning}"
    )


def _faults(verdicts: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    """For each worker, their faults and the questions on which each shows."""
    faults: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for question, table in verdicts.items():
        for row, habits in zip(table.itertuples(), workers.habits(table), strict=True):
            for fault in ["below the bar"] * (row.verdict == "block") + habits:
                faults[row.worker][fault].append(question)
    return {
        worker: " ".join(
            f"{fault.capitalize()} on {listed(own[fault], MOST_NAMED)}." for fault in sorted(own)
        )
        for worker, own in faults.items()
    }
