"""Users' text, made safe to show. Ids and class names can hold anything."""

import math
import re
from collections.abc import Iterable
from itertools import islice

# C0 and C1 controls, line separators, the codes that reverse the direction of the text after them,
# and lone surrogates, which no stream can encode.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def for_terminal(text: str) -> str:
    r"""`text` on one line, with each control code spelled out, such as `\x1b`.

    Rich's markup is not escaped: print the result plainly, or wrap it in `rich.text.Text`.
    """
    return _CONTROL.sub(lambda code: ascii(code[0])[1:-1], text)


def for_plot(text: str) -> str:
    """`text` as a matplotlib label, where a pair of dollar signs would start a formula."""
    return for_terminal(text).replace("$", r"\$")


def quoted(value: object, width: int = 60) -> str:
    """A user's value inside a message: in quotes, on one line, and cut to `width`."""
    text = str(value)
    return f"'{for_terminal(text if len(text) <= width else text[: width - 3] + '...')}'"


def listed(values: Iterable[object], most: int = 8) -> str:
    """The first few of a user's values inside a message."""
    head = list(islice(values, most + 1))
    return ", ".join(map(quoted, head[:most])) + (" and more" if len(head) > most else "")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(share: float, digits: int = 0) -> str:
    """Rounding never turns a doubt into a certainty."""
    text, step = f"{share:.{digits}%}", 10.0 ** -(digits + 2)
    if float(text[:-1]) == 0 < share:
        return f"<{step:.{digits}%}"
    if float(text[:-1]) == 100 and share < 1:
        return f">{1 - step:.{digits}%}"
    return text


def money(amount: float) -> str:
    """To the cent, or to three figures for an amount as small as a language model's price."""
    if amount >= 1 or math.isclose(amount, round(amount, 2)):
        return f"{amount:,.2f}"
    return f"{amount:.{2 - math.floor(math.log10(amount))}f}".rstrip("0")
