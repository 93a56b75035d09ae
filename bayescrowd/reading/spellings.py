"""From labels as typed to classes: which spellings are one class, and which mean no answer."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal

import numpy as np

from bayescrowd.data.classes import Key, folded, in_class_order, looks_missing, means_no_tag
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.limits import FREE_TEXT_REMEDY, check_classes
from bayescrowd.errors import InputError
from bayescrowd.reading.columns import SPACES, Column, text_array
from bayescrowd.reading.options import Options, split_commas
from bayescrowd.text import counted, listed, quoted

_ABSTENTION = re.compile(
    r"(un|not)(sure|certain)|(i)?(dont|donot|cant|cannot)(know|tell|say|decide|judge)|idk|abstain(ed)?"
    # What a harness writes when a model gives no usable answer.
    r"|\W*(invalid|error|fail(ed|ure)?|un(parse?able|parsed|known)|refus(al|ed)|timeout|noanswer"
    r"|(pars(e|ing)|api|format)(error|fail(ed|ure)?)|invalid(output|response|answer|format))\W*"
)


def key_function(options: Options) -> Callable[[str], Key]:
    return str if options.exact_labels else folded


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
        classes = in_class_order(names)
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


def _is_abstention(name: str) -> bool:
    return bool(_ABSTENTION.fullmatch(re.sub("[-_']", "", str(folded(name)))))


def _warn_of_odd_classes(
    classes: list[str], n_labels: int, options: Options, ledger: Ledger
) -> None:
    odd = [name for name in classes if looks_missing(name) or _is_abstention(name)]
    if any(str(folded(name)).startswith(("pass", "success")) for name in classes):
        odd = [name for name in odd if not str(folded(name)).startswith("fail")]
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
