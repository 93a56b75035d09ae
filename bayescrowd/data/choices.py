"""Labels that tools wrap in lists and objects, such as {"choices": ["cat"]}."""

from dataclasses import replace
from typing import Any

from bayescrowd.data.answers import Answers
from bayescrowd.data.columns import text_array, text_of
from bayescrowd.data.nested import parsed
from bayescrowd.errors import InputError
from bayescrowd.text import counted, listed, quoted

_WRAPPERS = ("choices", "choice", "rating", "number", "label", "value")


def unwrapped(answers: Answers) -> Answers:
    """The answers with one plain label each. An answer with several is refused, never cut down."""
    label = answers.label.compact()
    texts: list[str] = label.values.to_pylist()
    pairs = [(parsed(text), text) for text in texts]
    # Among plain classes, a name such as [0, 5] is an interval and not a list of choices.
    all_wrapped = all(value is not text or not text for value, text in pairs)
    chosen = [choices(v) if all_wrapped or not _is_numbers(v) else [text] for v, text in pairs]
    if (unknown := label.where([found is None for found in chosen])).any():
        row = unknown.argmax()
        raise InputError(
            f"The answer on item {quoted(answers.item.at(row))} is not a choice of one class: "
            f"{quoted(label.at(row))}. Name a single-choice question with --label."
        )
    if (several := label.where([len(found or []) > 1 for found in chosen])).any():
        row = several.argmax()
        raise InputError(
            f"Worker {quoted(answers.worker.at(row))} gave item {quoted(answers.item.at(row))} "
            f"several labels in one answer: {listed(chosen[label.codes[row]] or [])} "
            f"({counted(int(several.sum()), 'such answer')} in all). Each answer must be one "
            "class: correct them, or ask a yes/no question for each class and fit those one by one."
        )
    single = text_array(found[0] if found else "" for found in chosen)
    return replace(answers, label=label.renamed(single))


def choices(value: Any) -> list[str] | None:
    """The classes that a value holds, or None if it is another kind of answer."""
    if isinstance(value, list):
        found = [choices(entry) for entry in value]
        if any(entry is None for entry in found):
            return None
        return list(dict.fromkeys(text for entry in found for text in entry or []))
    if not isinstance(value, dict):
        text = str(value).lower() if isinstance(value, bool) else text_of(value)
        return [text] if text.strip() else []
    if isinstance(paths := value.get("taxonomy"), list):
        return [" > ".join(choices(path) or []) for path in paths]
    if "x" in value or "start" in value:  # a mark on an image or a span of text
        return None
    if all(isinstance(ticked, bool) for ticked in value.values()):
        return [text_of(name) for name, ticked in value.items() if ticked]
    return next((choices(value[name]) for name in _WRAPPERS if name in value), None)


def _is_numbers(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(v) in (int, float) for v in value)
