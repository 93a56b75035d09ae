"""From labels as typed to classes: which spellings are one class, and which mean no answer."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayescrowd.data.columns import SPACES, Column, text_array, text_index
from bayescrowd.data.labels import NO_GOLD, Labels, in_order
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.limits import FREE_TEXT_REMEDY, check_classes
from bayescrowd.data.options import Options, split_commas
from bayescrowd.data.ordering import natural_order
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted

Key = str | Decimal

# What R, pandas, spreadsheets and statistics packages write for a gap.
GAP_MARKS = frozenset(["na", "n/a", "nan", "null", "#n/a", "<na>", ".", "\\n"])
# Class names that say which of two is the negative one, where their order would say otherwise.
NEGATIVE_NAMES = {"normal", "healthy", "sound", "negative", "no", "none", "absent", "false", "ok"}
NEGATIVE_PREFIXES = ("not ", "not_", "not-", "non", "no ", "no_", "no-")
NEGATIVE_SUFFIXES = ("-", "-ve", "(-)")  # "HIV-" sorts after "HIV+".
_MAYBE_MISSING = GAP_MARKS | {"none", "nil", "missing", "-", "--", "–", "—", "?", "skip", "skipped"}
_ABSTENTION = re.compile(
    r"(un|not)(sure|certain)|(i)?(dont|donot|cant|cannot)(know|tell|say|decide|judge)|idk|abstain(ed)?"
)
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


def key_function(options: Options) -> Callable[[str], Key]:
    return str if options.exact_labels else folded


def looks_missing(text: str) -> bool:
    key = folded(text)
    return isinstance(key, str) and (key in _MAYBE_MISSING or bool(_SPREADSHEET_ERROR.match(key)))


def means_no_tag(text: str) -> bool:
    """Whether a pick-all answer such as `None` may say that no tag applies."""
    return folded(text) in _MAYBE_MISSING - {"missing", "?", "skip", "skipped"}


def marked_missing(values: Sequence[str], options: Options) -> list[bool]:
    """Which of the distinct `values` the user has declared to mean no answer."""
    if not options.missing:
        return [False] * len(values)
    key = key_function(options)
    keys = [key(value) for value in values]
    marks: set[Key] = set()
    for text in options.missing:
        parts = split_commas(text)
        is_list = key(text) not in keys and not isinstance(folded(text), Decimal)
        if is_list and all(key(part) in keys or looks_missing(part) for part in parts):
            marks.update(map(key, parts))
        marks.add(key(text))
    return [found in marks for found in keys]


def to_classes(label: Column, options: Options, ledger: Ledger) -> tuple[Column, list[str]]:
    """The column coded by class, and the classes in order. Every value of `label` must occur."""
    key = key_function(options)
    spellings: list[str] = label.values.to_pylist()
    count = dict(zip(spellings, label.counts().tolist(), strict=True))
    groups: dict[Key, list[str]] = defaultdict(list)
    for spelling in sorted(spellings, key=lambda text: (-count[text], len(text), text.swapcase())):
        groups[key(spelling)].append(spelling)
    if options.classes is None:
        names = [group[0] for group in groups.values()]
        if not options.exact_labels:
            names = [unicodedata.normalize("NFC", name) for name in names]
        check_classes(len(names), names)
        classes = _in_natural_order(names)
        _warn_of_odd_classes(classes, len(label), options, ledger)
    else:
        classes = _declared(options, groups, count)
    position = {key(name): number for number, name in enumerate(classes)}
    merged = [
        f"{listed(others, 3)} as {quoted(name)}"
        for name in classes
        if (others := [spelling for spelling in groups.get(key(name), []) if spelling != name])
    ]
    if merged:
        more = "; ..." if len(merged) > 5 else ""
        ledger.warn(
            "Labels that differ only in case, spaces, Unicode form or number spelling are one "
            f"class: read {'; '.join(merged[:5])}{more}. "
            "Use --exact-labels to keep them apart."
        )
    codes = np.array([position[key(spelling)] for spelling in spellings], np.int16)
    return Column(codes[label.codes], text_array(classes)), classes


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
    return sum(map(_is_negative, classes)) != 1 and list(classes) == _in_natural_order([*classes])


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


def _is_negative(name: str) -> bool:
    name = name.casefold().translate(_TYPOGRAPHY)
    return (
        name in NEGATIVE_NAMES
        or name.startswith(NEGATIVE_PREFIXES)
        or name.endswith(NEGATIVE_SUFFIXES)
    )


def _declared(options: Options, groups: dict[Key, list[str]], count: dict[str, int]) -> list[str]:
    classes, key = [name.strip(SPACES) for name in options.classes or ()], key_function(options)
    check_classes(len(classes), classes)
    keys = {key(name) for name in classes}
    if len(keys) < len(classes) or "" in classes or not classes:
        raise InputError(
            f"--classes must name each class once, with none empty, but has {listed(classes, 20)}. "
            "Use --exact-labels if spellings such as Cat and cat are different classes."
        )
    if unknown := [group for found, group in groups.items() if found not in keys]:
        total = sum(count[spelling] for group in unknown for spelling in group)
        # Without the answers that tick only such a tag, the others would seem too common.
        other = "" if options.several == "split" else ", or leave it out with --missing"
        raise InputError(
            f"--classes lacks {listed(group[0] for group in unknown)}, found in "
            f"{counted(total, 'label')}. Add each to --classes{other}."
        )
    return classes


def _in_natural_order(names: list[str]) -> list[str]:
    """Numbers by value, and then the rest as a dictionary would have them."""
    names = sorted(names)
    names = [names[n] for n in natural_order(text_array(name.casefold() for name in names))]
    numbers = [name for name in names if isinstance(folded(name), Decimal)]
    return sorted(numbers, key=folded) + [name for name in names if name not in numbers]


def _is_abstention(name: str) -> bool:
    return bool(_ABSTENTION.fullmatch(re.sub("[-_']", "", str(folded(name)))))


def _warn_of_odd_classes(
    classes: list[str], n_labels: int, options: Options, ledger: Ledger
) -> None:
    odd = [name for name in classes if looks_missing(name) or _is_abstention(name)]
    if options.several == "split" and (none := list(filter(means_no_tag, odd))):
        ledger.note(
            f"Kept {listed(none)} as a tag of its own. An answer that ticks nothing else gives 0 "
            "on every other tag."
        )
        odd = [name for name in odd if name not in none]
    if odd and options.several == "split":
        ledger.warn(
            f"Kept {listed(odd)} as a tag of its own, which is right if it means that no other "
            f"applies. If it means that the worker did not judge the item, use --missing "
            f"{quoted(odd[0])}."
        )
    elif odd:
        ledger.warn(
            f"Kept {listed(odd)} as {'a class' if len(odd) == 1 else 'classes'}. If that means "
            f"no answer, use --missing {quoted(odd[0])}; if not, --classes silences this."
        )
    are_ratings = options.ordered and all(isinstance(folded(name), Decimal) for name in classes)
    if len(classes) > 20 and len(classes) * 2 > n_labels and not are_ratings:
        ledger.warn(
            f"{n_labels:,} labels hold {len(classes):,} different classes, such as "
            f"{listed(classes, 3)}. {FREE_TEXT_REMEDY}"
        )
    alike = defaultdict(list)
    for name in classes:
        if re.search(r"[^\W\d_]", name):
            alike[re.sub(r"[\s.,;:_'\"]|(?<=\w)-(?=\w)", "", name.casefold())].append(name)
    for group in [group for group in alike.values() if len(set(map(folded, group))) > 1][:3]:
        ledger.warn(
            f"{listed(group)} differ only in punctuation, and are kept as separate classes. "
            "If they are one class, correct the spelling."
        )
