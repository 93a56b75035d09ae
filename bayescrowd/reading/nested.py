"""Lists and objects inside cells, as exports hold them."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from bayescrowd.errors import InputError
from bayescrowd.reading.columns import Column
from bayescrowd.reading.limits import MAX_JSON_DEPTH
from bayescrowd.reading.names import plain
from bayescrowd.text import quoted

_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_NUMPY_STRINGS = re.compile(rf"\[{_STRING}(?:\s+{_STRING})++\]")
_LONGEST_LITERAL = 100_000


def too_deep() -> InputError:
    return InputError(
        f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep, which is the limit. "
        "Labels need about ten: check that this is the right file."
    )


def check_depth(value: Any, text: str | None = None) -> None:
    """`text` is the value's JSON, which rules out most values without a walk through them."""
    if text is not None and text.count("[") + text.count("{") <= MAX_JSON_DEPTH:
        return
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        level = [node for node in level if isinstance(node, list | dict)]
        if not level:
            return
        level = [x for node in level for x in (node.values() if isinstance(node, dict) else node)]
    raise too_deep()


def parsed(text: str) -> Any:
    """The list or object that `text` spells in JSON or as pandas writes it, or else `text`."""
    if not text.startswith(("[", "{")):
        return text
    try:
        value = json.loads(text, strict=False)
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        value = _literal(text)
    check_depth(value, text)
    return value


def lists(column: Column, name: str) -> Iterator[list[Any]]:
    """Each cell of a column that has to hold lists. An empty cell is an empty list."""
    for row, text in enumerate(column.tolist(), 1):
        value = parsed(text) if text else []
        if not isinstance(value, list):
            raise InputError(
                f"In record {row:,}, {quoted(name)} should be a JSON list but is {quoted(text)}. "
                "It may have been cut short or edited: export it again."
            )
        yield value


def objects(value: Any, name: str) -> list[dict[str, Any]]:
    """`value` as a list of JSON objects."""
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise InputError(
            f"{quoted(name)} should be a list of JSON objects but is {quoted(value)}. "
            "Export it again, or name another layout with --layout."
        )
    return value


def first_value(column: Column) -> Any:
    """A cell that shows what kind of thing the column holds."""
    texts = (value.as_py() for value in column.values)
    return parsed(next((text for text in texts if text not in ("", "[]", "{}")), ""))


def at_path(value: Any, path: str) -> Any:
    """What lies under a dotted path of keys, or None."""
    for key in [path] if isinstance(value, dict) and path in value else path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def search(value: Any, path: str) -> Any:
    """The same, with the path spelled loosely and starting at any depth."""
    if not isinstance(value, dict):
        return None
    loose = (inner for key, inner in value.items() if plain(str(key)) == plain(path))
    found = (at_path(value, path), *loose, *(search(inner, path) for inner in value.values()))
    return next((own for own in found if own is not None), None)


def _literal(text: str) -> Any:
    if len(text) > _LONGEST_LITERAL:
        return text
    source = text
    if _NUMPY_STRINGS.fullmatch(text):  # no commas, so Python would join the strings into one
        source = f"[{','.join(re.findall(_STRING, text))}]"
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(source)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text
    return value if isinstance(value, list | dict) else text
