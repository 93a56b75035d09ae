"""Zooniverse makes up new names for anonymous users in each export."""

from collections import defaultdict
from dataclasses import replace

from bayescrowd.data.answers import EACH_FILE, Answers, combined
from bayescrowd.data.choices import comparable
from bayescrowd.data.columns import joined
from bayescrowd.data.ledger import Ledger
from bayescrowd.data.options import Options
from bayescrowd.text import listed


def with_one_name_each(parts: list[Answers], options: Options, ledger: Ledger) -> list[Answers]:
    """A classification that is in two exports shows that its two names are one person."""
    every = combined(parts)
    if options.worker == EACH_FILE or every.key is None or not every.key.has_repeats():
        return parts
    if not every.worker.varies_within(every.key):
        return parts
    rows = ~every.key.is_empty() & ~every.worker.is_empty()
    answer = joined([every.key, every.item, comparable(every.label)])[rows]
    names: dict[int, set[str]] = defaultdict(set)
    for code, name in zip(answer.codes.tolist(), every.worker[rows].tolist(), strict=True):
        names[code].add(name)
    aliases: dict[str, frozenset[str]] = {}
    for same in {frozenset(own) for own in names.values() if len(own) > 1}:
        everyone = same.union(*(aliases.get(name, ()) for name in same))
        aliases |= dict.fromkeys(everyone, everyone)
    if not aliases:
        return parts
    ledger.warn(
        f"Names such as {listed(sorted(aliases[min(aliases)]), 3)} made the same classifications, "
        "so they are read as one worker, under the first. Anonymous users get new names in each "
        "export."
    )
    first = {name: min(same) for name, same in aliases.items()}
    return [replace(p, worker=p.worker.map(lambda name: first.get(name, name))) for p in parts]
