"""The flags of `fit` for large runs: checkpoints, processes and hosts."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from platformdirs import user_state_path

from bayescrowd.cli.flags import flag, switch
from bayescrowd.cli.printing import note
from bayescrowd.errors import InputError
from bayescrowd.options import whole_number
from bayescrowd.runtime.distributed.addresses import Host

if TYPE_CHECKING:
    from bayescrowd.runtime.distributed.team import Team

SUFFIX = ".bayescrowd-checkpoint"
MOST_NAME_BYTES = 255


@dataclass(frozen=True)
class Scale:
    resume: Annotated[bool, switch("--resume", "Continue a stopped run from its checkpoint.")] = (
        False
    )
    processes: Annotated[int, flag("N", "Share the items among N processes.")] = 1
    coordinator: Annotated[
        str | None, flag("HOST:PORT", "Several hosts: the address of the host that runs process 0.")
    ] = None
    process_id: Annotated[
        int | None, flag("I", "Several hosts: this host's number, from 0 to N - 1.")
    ] = None
    bind: Annotated[
        str | None,
        flag("ADDRESS", "Several hosts: where this host listens. Use a trusted network."),
    ] = None

    def __post_init__(self) -> None:
        whole_number(self.processes, "--processes", least=1)
        if (self.coordinator, self.process_id, self.bind) == (None, None, None):
            return
        if self.coordinator is None or self.process_id is None:
            raise InputError(
                "To join several hosts, give each --coordinator HOST:PORT, --processes N and its "
                "own --process-id. For several processes on this machine, give --processes alone."
            )
        if self.processes == 1:
            raise InputError("--coordinator needs --processes N, the number of hosts: 2 or more.")

    def team(self) -> "Team | None":
        if self.processes == 1:
            return None
        from bayescrowd.runtime.distributed.team import Team

        if self.coordinator is None or self.process_id is None:
            return Team(self.processes)
        host = Host.checked(self.coordinator, self.process_id, self.processes, self.bind)
        return Team(self.processes, host)

    def note_start(self, checkpoint: Path) -> None:
        """Say whether the run goes on or begins again, where that could be in doubt."""
        found = checkpoint.exists()
        if self.resume and found:
            note(f"Resuming from {checkpoint}.")
        elif self.resume:
            note(f"There is no checkpoint at {checkpoint}. Starting afresh.")
        elif found:
            note(f"Starting afresh, in place of {checkpoint}. --resume would go on from it.")


def checkpoint_for(out: Path) -> Path:
    """Beside the output folder, which a stopped run must leave as it was."""
    folder = out.resolve()
    has_room = 0 < len(os.fsencode(folder.name)) <= MOST_NAME_BYTES - len(SUFFIX)
    if has_room and (os.access(folder.parent, os.W_OK) or not folder.parent.exists()):
        return folder.with_name(folder.name + SUFFIX)
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    return user_state_path("bayescrowd") / f"{name}{SUFFIX}"
