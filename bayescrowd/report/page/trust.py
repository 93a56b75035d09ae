"""Whether to trust a fit, in a word and a sentence."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from bayescrowd.findings import Affects, Finding, Severity, affecting, texts, worst


class Trust(NamedTuple):
    findings: Sequence[Finding]
    has_draws: bool
    headline: str | None = None  # in place of the worst finding's

    @property
    def level(self) -> Literal["yes", "care", "no"]:
        if self.leading and self.leading.severity is Severity.STOP:
            return "no"
        return "care" if self.leading or not self.has_draws else "yes"

    @property
    def leading(self) -> Finding | None:
        return worst(each for each in self.findings if each.severity >= Severity.CARE)

    @property
    def summary(self) -> str:
        if self.leading:
            return self.headline or self.leading.meaning
        if not self.has_draws:
            return "This is a quick fit by EM, so its intervals are rough."
        return "The fit converged, and no check found a fault in it as a whole."

    @property
    def warnings(self) -> list[Finding]:
        return [each for each in dict.fromkeys(self.findings) if each.severity > Severity.NOTE]

    @property
    def reasons(self) -> list[str]:
        return texts(self.warnings)

    def beside(self, action: str) -> tuple["Trust", list[Finding]]:
        """The trust in what is said of workers, items or the plan; and its own warnings."""
        what = Affects[action.upper()]
        own = [each for each in self.warnings if each.affects == what]
        trust = Trust(affecting(self.findings, what), self.has_draws)
        return self if trust.leading == self.leading else trust, own
