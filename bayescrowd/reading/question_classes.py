"""Which of the lists of classes that the user gave belongs to which question."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import text_of
from bayescrowd.reading.options import Options, as_list
from bayescrowd.reading.question_names import named, no_question
from bayescrowd.reading.spellings import key_function
from bayescrowd.text import listed

Classes = tuple[str, ...]


@dataclass
class ClassLists:
    by_question: dict[str, Classes] = field(default_factory=dict)
    unnamed: list[Classes] = field(default_factory=list)
    _used: set[Classes] = field(default_factory=set)

    @staticmethod
    def of(classes: Any) -> "ClassLists":
        """From one list, a mapping by question, or several of either."""
        if classes is None:
            return ClassLists()
        if not isinstance(classes, str | Mapping) and isinstance(classes, Iterable):
            classes = list(classes)
        are_lists = isinstance(classes, list) and classes and all(map(_is_collection, classes))
        found = ClassLists()
        for entry in classes if are_lists else [classes]:
            if isinstance(entry, Mapping):
                found.by_question |= {text_of(name): as_list(own) for name, own in entry.items()}
            else:
                found.unnamed.append(as_list(entry))
        return found

    def every_class(self) -> Classes:
        return tuple(name for own in (*self.by_question.values(), *self.unnamed) for name in own)

    def bind(self, questions: Collection[str]) -> None:
        """Spell the names as the questions are spelled. A lone question takes a lone list."""
        self.by_question = by_question(self.by_question, questions, "--classes")
        if len(questions) == len(self.unnamed) == 1 and not self.by_question:
            self.by_question = dict.fromkeys(questions, self.unnamed.pop())

    def covering(self, labels: Collection[str], options: Options, ledger: Ledger) -> Classes | None:
        """The shortest of the unnamed lists that holds all these labels."""
        key = key_function(options)
        lacking = {}
        for own in self.unnamed:
            keys = set(map(key, own))
            lacking[own] = sorted(label for label in labels if key(label) not in keys)
        if labels and (fitting := [own for own in lacking if not lacking[own]]):
            self._used.update(fitting)
            return min(fitting, key=len)
        for own, others in lacking.items():
            if 2 * len(others) < len(labels):
                ledger.warn(
                    f"--classes {listed(own, 20)} is not applied, since it lacks {listed(others)}."
                )
        return None

    def unused(self) -> list[Classes]:
        return [own for own in self.unnamed if own not in self._used]

    def check_all_used(self) -> None:
        if unused := self.unused():
            raise InputError(
                f"--classes {listed(unused[0], 20)} does not hold all the labels of any question. "
                "Add those that it lacks, or name its question as --classes QUESTION=a,b,c."
            )


def by_question(given: Mapping[Any, Any], questions: Collection[str], flag: str) -> dict[str, Any]:
    """The mapping under the questions' own names, all of which must exist."""
    found = {}
    for name, value in given.items():
        if (question := named(questions, text_of(name))) is None:
            raise no_question(text_of(name), questions, f"{flag} one of")
        found[question] = value
    return found


def _is_collection(entry: Any) -> bool:
    return isinstance(entry, Iterable) and not isinstance(entry, str | bytes)
