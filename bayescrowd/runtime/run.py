"""How a fit is carried out, as opposed to what is fitted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bayescrowd.runtime.checkpoint import Checkpoint, Fingerprint
from bayescrowd.runtime.distributed.team import Team
from bayescrowd.runtime.peers import Peers
from bayescrowd.runtime.progress import Monitor, progress_bar


@dataclass(frozen=True)
class Run:
    progress: bool = False
    checkpoint: Path | None = None  # where a long run keeps its state
    resume: bool = False  # go on from the checkpoint, if there is one
    team: Team | None = None  # the processes that share the items

    @contextmanager
    def monitor(
        self, description: str, steps: int | None, fingerprint: Callable[[], Fingerprint]
    ) -> Iterator[Monitor]:
        """For work in this process alone. `steps` is None when the end is not known."""
        peers = Peers()
        with progress_bar(description, steps, self.progress) as report:
            checkpoint = Checkpoint(self.checkpoint, self.resume, fingerprint, peers)
            yield Monitor(report, checkpoint, peers)
