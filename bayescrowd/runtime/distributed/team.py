"""Starting the processes that share a fit, and watching over them.

They are children that run `child.py`, so the caller's own JAX is left as it is, and a crash inside
the distributed runtime still ends in a plain message. A child stops when its standard input closes,
which happens however its parent ends. Nothing here imports JAX.
"""

import contextlib
import json
import os
import queue
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from typing import IO, Any, Self
from zipfile import ZipFile

from bayescrowd.errors import BayescrowdError, InputError, warn
from bayescrowd.runtime import archive
from bayescrowd.runtime.distributed.addresses import LOOPBACK, Host

SOLVER = "bayescrowd.shard:solve"  # The entry point that each process calls on its share.
MOST_LOCAL_PROCESSES = 256
GRACE_SECONDS = 0.5  # For the first failure's own account to arrive before its consequences'.
REMEDY = "Run the command again with --resume to go on from the last checkpoint."


class Team:
    """`size` processes: all here on loopback or, with `host`, this host's one among them.

    They start and join on entry, while the caller reads the labels. None outlives the block.
    """

    def __init__(self, size: int, host: Host | None = None) -> None:
        if os.name != "posix":
            raise InputError("Several processes need Linux or macOS. Drop --processes.")
        if host is None and size > MOST_LOCAL_PROCESSES:
            raise InputError(
                f"{size:,} processes are too many for one machine: the limit is "
                f"{MOST_LOCAL_PROCESSES}. Use one for each core, at most."
            )
        self.size, self._host = size, host
        self.ranks = range(size) if host is None else range(host.rank, host.rank + 1)
        self._children: dict[int, subprocess.Popen[bytes]] = {}
        self._events: queue.SimpleQueue[tuple[int, str, Any]] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        self._files = contextlib.ExitStack()
        try:
            self._work, self._result = self._scratch_file(), self._scratch_file()
            self._logs = {rank: self._scratch_file() for rank in self.ranks}
            coordinator = self._host.coordinator if self._host else f"{LOOPBACK}:{_free_port()}"
            for rank in self.ranks:
                self._start(rank, coordinator)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children.values():
            child.kill()
        for child in self._children.values():
            child.wait()
            with contextlib.suppress(OSError):
                assert child.stdin is not None
                child.stdin.close()
        with contextlib.suppress(OSError):
            self._files.close()

    def solve(self, orders: Any, shares: Iterable[Any], report: Callable[[int], None]) -> list[Any]:
        """Hand each process its share, through process 0, and give each one's result."""
        with archive.explaining_temporary_files():
            with ZipFile(self._work, "w") as file:
                archive.put(file, "orders", orders)
                for rank, share in enumerate(shares):
                    archive.put(file, f"process-{rank}", share)
            self._work.flush()
        with contextlib.suppress(BrokenPipeError):  # `wait` says why it has gone.
            assert self._children[0].stdin is not None
            self._children[0].stdin.write(b"go\n")
        self.wait(report)
        with ZipFile(self._result) as file:
            return [archive.get(file, f"process-{rank}") for rank in range(self.size)]

    def wait(self, report: Callable[[int], None] = lambda steps: None) -> None:
        """Until this host's processes have all ended well, or one has not."""
        running = len(self._children)
        while running:
            rank, kind, value = self._events.get()
            if kind == "progress":
                report(value)
            elif kind == "warning":
                warn(value)
            elif (kind, value) == ("exit", 0):
                running -= 1
            else:
                raise self._failure((rank, kind, value))

    def _start(self, rank: int, coordinator: str) -> None:
        terminal = os.dup(2)  # The runtime's own messages go to the log instead.
        settings = {
            "solver": SOLVER,
            "coordinator": coordinator,
            "bind": self._host.bind if self._host else LOOPBACK,
            "size": self.size,
            "rank": rank,
            "work": self._work.fileno(),
            "result": self._result.fileno(),
            "terminal": terminal,
            "reports_orphaning": rank == self.ranks[0],
        }
        command = [sys.executable, "-P", "-m", f"{__package__}.child", json.dumps(settings)]
        try:
            child = self._children[rank] = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._logs[rank],
                pass_fds=[terminal, self._work.fileno(), self._result.fileno()],
                env=self._environment(),
            )
        except OSError as error:
            raise BayescrowdError(
                f"Cannot start process {rank}: {error.strerror or error}. Lower --processes."
            ) from error
        finally:
            os.close(terminal)
        threading.Thread(target=self._listen, args=(rank, child, child.stdout), daemon=True).start()

    def _environment(self) -> dict[str, str]:
        # gRPC would send even loopback traffic through a proxy.
        kept = {name: value for name, value in os.environ.items() if "_proxy" not in name.lower()}
        kept["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        kept["JAX_ENABLE_PREEMPTION_SERVICE"] = "false"  # It would swallow SIGTERM.
        # One process can drive all of a host's GPUs, whose transport would not keep to loopback.
        return kept if self._host else kept | {"JAX_PLATFORMS": "cpu"}

    def _listen(self, rank: int, child: subprocess.Popen[bytes], messages: IO[bytes]) -> None:
        with messages:
            for line in messages:
                with contextlib.suppress(ValueError, TypeError):  # Such as a start-up banner.
                    kind, value = json.loads(line)
                    self._events.put((rank, kind, value))
        self._events.put((rank, "exit", child.wait()))

    def _failure(self, first: tuple[int, str, Any]) -> Exception:
        """The cause, from among the failures that it set off."""
        time.sleep(GRACE_SECONDS)
        events = [first, *(self._events.get() for _ in range(self._events.qsize()))]
        for _, kind, value in events:
            if kind in ("refused", "failed"):
                return (InputError if kind == "refused" else BayescrowdError)(value)
        lost = {rank: value for rank, kind, value in events if kind == "lost"}
        for rank, kind, value in events:
            # The runtime aborts a process that has lost its peers.
            if kind == "exit" and value not in (0, -signal.SIGABRT) and rank not in lost:
                return BayescrowdError(
                    f"Process {rank} of {self.size} {self._exit_cause(rank, value)}, so the fit "
                    f"has stopped. {REMEDY}"
                )
        rank = first[0]
        return BayescrowdError(
            f"Process {rank} of {self.size} lost contact with the others, or never reached them, "
            f"so the fit has stopped ({lost.get(rank) or self._last_message(rank)}). Look at "
            f"the other processes' messages, and check the addresses. {REMEDY}"
        )

    def _exit_cause(self, rank: int, status: int) -> str:
        if status == -signal.SIGKILL:
            return "was killed (by someone, or by the system for want of memory)"
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"failed ({self._last_message(rank)})"

    def _last_message(self, rank: int) -> str:
        self._logs[rank].seek(0)
        text = self._logs[rank].read().decode(errors="replace")
        lines = text.strip().splitlines() or ["no message"]
        fatal = [line.partition("] ")[2] for line in lines if line.startswith("F") and "] " in line]
        return (fatal or lines)[-1].split(". ")[0][:300]

    def _scratch_file(self) -> IO[bytes]:
        """It has no name, so not even a kill leaves it behind."""
        with archive.explaining_temporary_files():
            return self._files.enter_context(tempfile.TemporaryFile())


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]
