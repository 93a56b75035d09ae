"""What the package has to say against a result. Internal code returns these, and public calls warn.

Each kind is declared beside the code that finds it, as a `Finding` with no message. Calling that
gives the finding for one fit.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from enum import IntEnum, IntFlag, StrEnum, auto
from typing import Any, Self

from bayescrowd.text import listed, quoted

in_command: ContextVar[bool] = ContextVar("in_command", default=False)


class Severity(IntEnum):
    NOTE = 0  # It is not a warning.
    MINOR = 1  # The fit as a whole stands.
    CARE = 2
    STOP = 3


class Affects(IntFlag):
    WORKERS = auto()
    ITEMS = auto()  # their labels and their shares
    PLAN = auto()
    ALL = WORKERS | ITEMS | PLAN


class Topic(StrEnum):
    """Of two findings that are equally severe, that of the earlier topic leads."""

    UNIDENTIFIED = "What the labels cannot tell"
    MISFIT = "Misfit"
    RUN = "Inference"
    DESIGN = "Overlap and gold"
    HISTORY = "History"
    INPUT = "Input"
    ACTION = "Decisions, plans and predictions"


@dataclass(frozen=True)
class Finding:
    code: str
    topic: Topic
    meaning: str  # one sentence that holds for every finding of this code
    severity: Severity = Severity.CARE
    affects: Affects = Affects.ALL
    varies: bool = False  # Two messages of this code need not say the same thing.
    message: str = ""  # the figures and the remedy, which names options by their flags
    subjects: tuple[str, ...] = ()  # the workers, classes or groups that the message names
    question: str | None = None

    def __call__(
        self, message: str, subjects: Iterable[str] = (), severity: Severity | None = None
    ) -> Self:
        severity = self.severity if severity is None else severity
        return replace(self, message=message, subjects=tuple(subjects), severity=severity)

    def __str__(self) -> str:
        return spelled(self.message)

    def among(self, findings: Iterable["Finding"]) -> bool:
        return any(each.code == self.code for each in findings)

    @property
    def is_misfit(self) -> bool:
        return self.topic is Topic.MISFIT and self.severity >= Severity.CARE

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        """The inverse of `vars`."""
        types = {"topic": Topic, "severity": Severity, "affects": Affects, "subjects": tuple}
        return cls(**{**saved, **{name: kind(saved[name]) for name, kind in types.items()}})


def texts(findings: Iterable[Finding]) -> list[str]:
    return [str(each) for each in findings]


def affecting(findings: Iterable[Finding], what: Affects) -> list[Finding]:
    return [each for each in findings if each.affects & what]


def worst(findings: Iterable[Finding]) -> Finding | None:
    return min(
        findings, key=lambda each: (-each.severity, list(Topic).index(each.topic)), default=None
    )


def merged(by_question: Mapping[Any, Iterable[Finding]]) -> list[Finding]:
    """Each finding under its question. Those of one code about the same subjects are given once."""
    alike: dict[object, dict[str, Finding]] = defaultdict(dict)
    for question, own in by_question.items():
        for each in own:
            key = each.code, each.severity, each.subjects
            is_apart = each.varies or question in alike[key]
            alike[(key, each.message) if is_apart else key][question] = each
    lines = []
    for group in filter(None, alike.values()):
        (name, first), *others = group.items()
        message = first.message
        if any(each.message != message for _, each in others):
            message = f"{quoted(name)}: {message} Likewise for {listed(dict(others), 20)}."
        elif name is not None and not len(group) == len(by_question) > 1:
            message = f"{listed(group, 20)}: {message}"
        lines.append(replace(first, message=message, question=name))
    return lines


_QUOTED = r"(?<!\w)'.*?'(?!\w)"  # a user's own text, which stays as it is
_CHOICE = r"(?:(?<=model)|(?<=method)|(?<=layout)|(?<=repeats)|(?<=several)) ([\w=-]+)"
_VALUE = r"(?: (?=\w+,\w|each-file|[_A-Z]\w)|=)(\S*[^\s.,;])"
_FLAG = re.compile(rf"{_QUOTED}|`?--([a-z]+(?:-[a-z]+)*)(?:{_CHOICE}|{_VALUE}| (\d+|{_QUOTED}))?`?")
_SWITCHES = ("random_gold", "exact_labels")


def spelled(message: str) -> str:
    """In a command a remedy names a flag, and in Python the keyword of the same name."""

    def keyword(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        name, word = found[1].replace("-", "_"), found[2] or found[3]
        value = "True" if name in _SWITCHES else f'"{word}"' if word else found[4] or ""
        return f"`{name}={value}`"

    return message if in_command.get() else _FLAG.sub(keyword, message)
