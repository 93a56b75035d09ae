"""The labels of several questions."""

from collections.abc import Mapping
from dataclasses import dataclass

from bayescrowd.data.labels import Account, Labels
from bayescrowd.findings import Finding, Topic
from bayescrowd.text import counted

Tags = Mapping[str, Mapping[str, str]]  # by pick-all question: each tag, and its question's name
FAILED = Finding("question-failed", Topic.INPUT, "A question could not be used.", varies=True)


@dataclass(frozen=True, eq=False, repr=False)
class Form:
    """Make one with `read_questions`. Each tag of a pick-all question has classes 0 and 1."""

    labels: dict[str, Labels]  # by question, in the order given or found
    tags: dict[str, dict[str, str]]  # by pick-all question: each tag, and its key in `labels`
    failed: dict[str, str]  # the questions that could not be read, and why
    account: Account  # of the whole reading, in which a pick-all answer counts once

    def asked(self) -> dict[str, Labels]:
        """The questions as workers saw them: a pick-all one stands once, by its first tag."""
        column = {key: name for name, keys in self.tags.items() for key in keys.values()}
        found: dict[str, Labels] = {}
        for key, labels in self.labels.items():
            found.setdefault(column.get(key, key), labels)
        return found

    def __repr__(self) -> str:
        n_tags = sum(map(len, self.tags.values()))
        return (
            f"Form({counted(len(self.asked()), 'question')}, {counted(n_tags, 'tag')}, "
            f"{len(self.failed):,} failed)"
        )


def tag_questions(tags: Tags) -> set[str]:
    """The names of the questions that are tags."""
    return {name for own in tags.values() for name in own.values()}
