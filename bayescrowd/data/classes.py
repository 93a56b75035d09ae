"""Classes: which spellings are one class, which is positive, and how to change them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.data.labels import NO_GOLD, Labels, in_order, text_index
from bayescrowd.errors import InputError
from bayescrowd.text import listed

Key = str | Decimal

# What R, pandas, spreadsheets and statistics packages write for a gap.
GAP_MARKS = frozenset(["na", "n/a", "nan", "null", "#n/a", "<na>", ".", "\\n"])
# Class names that say which of two is the negative one, where their order would say otherwise.
NEGATIVE_NAMES = {"normal", "healthy", "sound", "negative", "no", "none", "absent", "false", "ok"}
NEGATIVE_PREFIXES = ("not ", "not_", "not-", "non", "no ", "no_", "no-")
NEGATIVE_SUFFIXES = ("-", "-ve", "(-)")  # "HIV-" sorts after "HIV+".
_MAYBE_MISSING = GAP_MARKS | {"none", "nil", "missing", "-", "--", "–", "—", "?", "skip", "skipped"}
_SPREADSHEET_ERROR = re.compile(r"#(ref!|value!|div/0!|name\?|num!|null!)")
_NUMBER = re.compile(r"[+-]?(\d{1,40}(\.\d{0,40}|,\d\d?)?|\.\d{1,40})(e[+-]?\d{1,3})?", re.ASCII)
_INVISIBLE = re.compile("[\0\xad\u200b\u200e\u200f\u2060\ufe0e\ufe0f\ufeff]")
_SPACING = re.compile(r"(?<!\d) | (?!\d)")
_TYPOGRAPHY = str.maketrans("−‐–‘’“”", "---''\"\"")


@lru_cache(maxsize=4096)
def folded(text: str) -> Key:
    """What two spellings of one class have in common."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    text = _SPACING.sub("", " ".join(_INVISIBLE.sub("", text).split())).translate(_TYPOGRAPHY)
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text


def looks_missing(text: str) -> bool:
    key = folded(text)
    return isinstance(key, str) and (key in _MAYBE_MISSING or bool(_SPREADSHEET_ERROR.match(key)))


def means_no_tag(text: str) -> bool:
    """Whether a pick-all answer such as `None` may say that no tag applies."""
    return folded(text) in _MAYBE_MISSING - {"missing", "?", "skip", "skipped"}


def match_classes(values: Iterable[str], classes: Sequence[str]) -> NDArray[np.int32]:
    """Each value's class, by exact or else folded spelling, or -1 where there is not just one."""
    exact = {name: number for number, name in enumerate(classes)}
    loose: dict[Key, int] = {}
    for name, number in exact.items():
        loose[folded(name)] = -1 if folded(name) in loose else number
    return np.array([exact.get(v, loose.get(folded(v), -1)) for v in values], np.int32)


def positive_class(classes: pd.Index) -> int:
    """Which of two classes is positive: the second, unless its name alone says that it is not."""
    first, second = map(_is_negative, classes)
    return 0 if second and not first else 1


def positive_is_a_guess(classes: pd.Index) -> bool:
    """Whether only the alphabet says which of two classes is positive."""
    if all(isinstance(folded(name), Decimal) for name in classes):
        return False
    return sum(map(_is_negative, classes)) != 1 and list(classes) == in_class_order([*classes])


def with_classes(labels: Labels, classes: Sequence[str]) -> Labels:
    """The same labels under the given classes, such as those of an earlier fit."""
    classes = list(classes)
    code = match_classes(labels.classes, classes)
    used = np.zeros(labels.n_classes, bool)
    used[labels.label] = used[labels.gold[labels.gold != NO_GOLD]] = True
    if (unknown := used & (code < 0)).any():
        raise InputError(
            f"The labels {listed(labels.classes[unknown])} are not among the classes "
            f"{listed(classes, 20)}. Correct them, leave them out with --missing, or add them "
            "to the classes of the fit with --classes."
        )
    shape = (labels.n_items, labels.n_workers, len(classes))
    item, worker, label = in_order(labels.item, labels.worker, code[labels.label], shape)
    gold = np.where(labels.gold == NO_GOLD, NO_GOLD, code[labels.gold]).astype(np.int32)
    return replace(
        renamed_classes(labels, classes, code), item=item, worker=worker, label=label, gold=gold
    )


def renamed_classes(labels: Labels, classes: Sequence[str], code: NDArray[np.int32]) -> Labels:
    """The labels with these classes, and with the probabilities of each old class at its `code`.

    A new class has probability 0. The labels' and gold's own codes are left to the caller.
    """
    index, given = text_index(classes), labels.probabilities
    if len(index) == labels.n_classes and (code == np.arange(len(code))).all():
        return replace(labels, classes=index)
    if given is not None:
        if (lost := (code < 0) & (given.values > 0).any((0, 1))).any():
            raise InputError(
                f"--probabilities has the classes {listed(labels.classes[lost])}, which are not "
                f"among {listed(classes, 20)}. Add them to the classes of the fit with --classes."
            )
        values = np.zeros((*given.values.shape[:2], len(index)))
        for old in np.flatnonzero(code >= 0):
            values[..., code[old]] += given.values[..., old]
        values[np.isnan(given.values[..., 0])] = np.nan
        given = replace(given, values=values)
    return replace(labels, classes=index, probabilities=given, evidence=None)


def merged_classes(labels: Labels, classes: Sequence[str], code: NDArray[np.int32]) -> Labels:
    """With each old class in the new one at its `code`, which must not fall."""
    gold = np.where(labels.gold == NO_GOLD, NO_GOLD, code[labels.gold])
    return renamed_classes(replace(labels, label=code[labels.label], gold=gold), classes, code)


def _is_negative(name: str) -> bool:
    name = name.casefold().translate(_TYPOGRAPHY)
    return (
        name in NEGATIVE_NAMES
        or name.startswith(NEGATIVE_PREFIXES)
        or name.endswith(NEGATIVE_SUFFIXES)
    )


def in_class_order(names: list[str]) -> list[str]:
    """Numbers by value, and then the rest as a dictionary would have them."""

    def key(name: str) -> str:
        return re.sub("[0-9]+", lambda run: chr(min(len(run[0]), 31)) + run[0], name.casefold())

    names = sorted(sorted(names), key=key)
    numbers = [name for name in names if isinstance(folded(name), Decimal)]
    return sorted(numbers, key=folded) + [name for name in names if name not in numbers]
