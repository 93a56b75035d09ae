"""Several tags typed as one text, such as `pii;refund`, and how they differ from `Yes, often`."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal

from bayescrowd.data.classes import Key, folded
from bayescrowd.data.ledger import Ledger
from bayescrowd.reading.columns import SPACES
from bayescrowd.text import listed

SEVERAL_REMEDY = (
    "Use --several split if workers pick all that apply, or --several skip to leave such answers "
    "out."
)
# Separators do not count inside brackets, an HTML entity, or a number such as 1,000.
_WHOLE = r"[(\[][^()\[\]]{0,200}[)\]]|&#?\w{1,8};|(?<![\d,])\d{1,2}(?:,\d00)+(?!\d)"
_SURE, _ANY = ";|", ";|,"
_TIGHT = re.compile(r"\w[;|]\w")


def parts(text: str, separators: str = _ANY) -> list[str]:
    """The pieces of a text between its separators, without the empty ones."""
    cuts = [m.start() for m in re.finditer(f"{_WHOLE}|([{separators}])", text) if m[1]]
    pieces = (text[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(text)], strict=True))
    return [piece for piece in (piece.strip(SPACES) for piece in pieces) if piece]


def joined_texts(texts: Collection[str], declared: Collection[str] = ()) -> list[str]:
    """Those of a question's distinct answers that clearly join several classes."""
    own = set(map(folded, declared))
    split = {
        text: keys
        for text in texts
        if any(mark in text for mark in _ANY) and not isinstance(folded(text), Decimal)
        if folded(text) not in own and len(keys := list(map(folded, parts(text)))) > 1
    }
    if not split:
        return []
    alone = own | {folded(text.strip(_ANY)) for text in texts if text not in split}
    uses = Counter(key for keys in split.values() for key in set(keys))
    # "Yes" always comes first and "often" last, but a tag can stand anywhere.
    moving = {keys[0] for keys in split.values()}
    moving &= {key for keys in split.values() for key in keys[1:]}

    def is_joined(text: str, keys: list[Key]) -> bool:
        if set(keys) <= alone:
            return True
        if declared:
            return False
        if len(parts(text, _SURE)) > 1 and (_TIGHT.search(text) or not alone.isdisjoint(keys)):
            return True
        recurs = [key in alone or uses[key] > 1 for key in keys]
        if ", " not in text and re.search(r"[^\W\d],[^\W\d]", text, re.ASCII):
            return not alone.isdisjoint(keys) or not moving.isdisjoint(keys)
        return all(recurs) and not moving.isdisjoint(keys)

    return [text for text, keys in split.items() if is_joined(text, keys)]


def split_texts(texts: Sequence[str], declared: Collection[str] = ()) -> list[list[str]]:
    """The tags in each of a pick-all question's distinct answers."""
    pieces = [parts(text, _SURE) for text in texts]
    alone = {folded(piece) for own in pieces for piece in own}
    # In "Yes, often;Never" the comma belongs to a tag, since another separator is in use.
    whole = set(map(folded, declared)) | {
        folded(piece)
        for own in pieces
        if len(own) > 1
        for piece in own
        if "," in piece and not set(map(folded, parts(piece))) <= alone
    }
    longest = max((len(parts(str(key))) for key in whole), default=1)
    return [
        [text] if folded(text) in whole else [t for p in own for t in _tags(p, whole, longest)]
        for text, own in zip(texts, pieces, strict=True)
    ]


def warn_of_joined(classes: Sequence[str], ledger: Ledger) -> None:
    keys = set(map(folded, classes))
    hashed = [name for name in classes if "#" in name and set(map(folded, name.split("#"))) <= keys]
    if found := joined_texts(classes) or hashed:
        ledger.warn(
            f"Kept {listed(found, 3)} as a class of its own, though it looks like several labels "
            f"in one answer. {SEVERAL_REMEDY} If it is one class, --classes silences this."
        )


def _tags(piece: str, whole: set[Key], longest: int) -> list[str]:
    """The parts between commas, with those put back together that spell a known tag."""
    if folded(piece) in whole:
        return [piece]
    rest, tags = parts(piece), []
    while rest:
        sizes = range(min(longest, len(rest)), 1, -1)
        size = next((n for n in sizes if folded(", ".join(rest[:n])) in whole), 1)
        tags.append(", ".join(rest[:size]))
        del rest[:size]
    return tags
