"""Tags that may not be what the form offered: pieces of one tag, typos and write-ins."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence

from bayescrowd.data.ledger import Ledger
from bayescrowd.reading.columns import Column, Mask
from bayescrowd.reading.joined_tags import parts
from bayescrowd.reading.options import with_commas
from bayescrowd.text import counted, for_terminal, listed, quoted

_RARE, _MANY_ANSWERS = 2, 100
_MOST_SHOWN = 20


def check_tags(
    label: Column, names: Sequence[str], ticked: Mask, known: Collection[str], ledger: Ledger
) -> None:
    """`ticked` says which of `names` each distinct value of `label` holds."""
    counts = label.counts() @ ticked
    new = [number for number, name in enumerate(names) if name not in known]
    together = defaultdict(list)
    for number in new:
        if counts[number] > _RARE:
            together[ticked[:, number].tobytes()].append(number)
    whole: dict[str, str] = {}
    for group in (group for group in together.values() if len(group) > 1):
        texts = label.values.filter(ticked[:, group[0]]).to_pylist()
        whole |= _joined_by_commas([names[number] for number in group], texts)
    if whole:
        _warn_of_pieces(whole, names, ledger)
    rare = [names[number] for number in new if 0 < counts[number] <= _RARE]
    if rare and len(label) >= _MANY_ANSWERS:
        ledger.note(
            f"Ticked only once or twice in {counted(len(label), 'answer')}: {listed(rare)}. Each "
            "is kept as a tag. If it is a typo or a write-in, correct it in the file."
        )


def _joined_by_commas(names: list[str], texts: list[str]) -> dict[str, str]:
    """For each of the names that stand side by side in a text, the run that it is part of."""
    one = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    run = re.compile(rf"(?:^|[,;|])\s*((?:{one})(?:\s*,\s*(?:{one}))+)\s*(?=$|[,;|])")
    runs = {match[1] for text in texts for match in run.finditer(text)}
    found = {piece: text for text in runs for piece in parts(text)}
    # Pieces of one tag never change places.
    return found if len(found) == sum(len(parts(text)) for text in runs) else {}


def _warn_of_pieces(whole: dict[str, str], names: Sequence[str], ledger: Ledger) -> None:
    first = min(whole.values())
    tags = list(dict.fromkeys(whole.get(name, name) for name in names))
    example = f": --classes {for_terminal(shlex.quote(with_commas(tags)))}"
    ledger.warn(
        f"{listed(parts(first))} are always ticked together, and are read as separate tags. If "
        f"{quoted(first)} is one tag, list all the tags with --classes, and put double quotes "
        f"around each that has a comma{example if len(tags) <= _MOST_SHOWN else '.'}"
    )
