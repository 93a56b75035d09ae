"""The running record of what reading left out, changed or decided."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace

from bayescrowd.data.labels import Account
from bayescrowd.errors import warn

log = logging.getLogger("bayescrowd")
counts = log.getChild("counts")


@dataclass
class Ledger:
    left_out: Counter[str] = field(default_factory=Counter)
    notes: dict[str, bool] = field(default_factory=dict)  # text, and whether it is a warning

    def leave_out(self, reason: str, count: int = 1) -> None:
        if count:
            self.left_out[reason] += int(count)

    def note(self, text: str) -> None:
        """Record how the input was understood."""
        self.notes.setdefault(text, False)

    def warn(self, text: str) -> None:
        """Record a change or a doubt, which Python callers also get as a warning."""
        self.notes[text] = True

    def absorb(self, other: "Ledger") -> None:
        self.left_out.update(other.left_out)
        self.notes.update(other.notes)

    def added_to(self, account: Account) -> Account:
        left_out = Counter(account.left_out) + self.left_out
        notes = tuple(dict.fromkeys([*account.notes, *self.notes]))
        doubts = tuple(note for note in notes if note in account.doubts or self.notes.get(note))
        return replace(account, left_out=dict(sorted(left_out.items())), notes=notes, doubts=doubts)

    def emit(self, heading: str | None = None) -> None:
        """The commands print the log."""
        account = self.added_to(Account())
        if heading:
            counts.info(heading)
        for reason, count in account.left_out.items():
            counts.info(f"Left out {count:,}: {reason}.")
        log_notes(*account.plain_notes)
        warn(*account.findings)


def log_notes(*texts: str) -> None:
    for text in texts:
        log.info(f"Note: {text}")
