"""Saving a run's state as it goes, so that it can go on after a kill.

A checkpoint is one zip file: a fingerprint of the run, and each process's state. It is replaced
whole or not at all.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import jax

from bayescrowd._version import __version__
from bayescrowd.errors import InputError, warn
from bayescrowd.files import as_path, clear_abandoned, explaining_damage, staged
from bayescrowd.runtime import archive
from bayescrowd.runtime.peers import Peers

FORMAT = 6  # Raise it when a driver's snapshot changes.
FIRST_SECONDS = 1.0  # A run that ends sooner writes nothing.
LEAST_SECONDS, TIME_SHARE = 2.0, 0.03  # Between saves, and the most of a run that they take.

Fingerprint = dict[str, Any]  # JSON values, under names that an error can show


class Checkpoint:
    """Only the leading process has a `path`. With none, nothing is saved."""

    def __init__(
        self, path: Path | None, resume: bool, fingerprint: Callable[[], Fingerprint], peers: Peers
    ) -> None:
        self._path, self._resume, self._peers = path and as_path(path), resume, peers
        self._take_fingerprint = fingerprint
        self._due, self._warned = 0.0, False

    def begin(self) -> Any:
        """Start the clock, and give this process's saved state, or None."""
        path, state = self._path, None
        if self._peers.follow(self._resume and path is not None and path.exists()):
            state = self._peers.scatter(self._read)
        self._due = time.monotonic() + FIRST_SECONDS
        return state

    def offer(self, snapshot: Callable[[], Any]) -> None:
        """Save `snapshot()` if it is time to."""
        began = time.monotonic()
        if not self._peers.follow(self._path is not None and began >= self._due):
            return
        states = self._peers.gather(snapshot())
        if self._path is not None:
            self._write(self._path, states)
        for _ in states:  # The others send theirs even if the leader could not write.
            pass
        ended = time.monotonic()
        self._due = ended + max(LEAST_SECONDS, (ended - began) / TIME_SHARE)

    @cached_property
    def _fingerprint(self) -> Fingerprint:
        return self._take_fingerprint() | {"the checkpoint's format": FORMAT}

    def _write(self, path: Path, states: Iterator[Any]) -> None:
        try:
            with (
                staged(path.parent) as scratch,
                (scratch / path.name).open("wb") as stream,
            ):
                with ZipFile(stream, "w") as file:
                    archive.put(file, "fingerprint", self._fingerprint)
                    for rank, state in enumerate(states):
                        archive.put(file, f"process-{rank}", state)
                stream.flush()
                os.fsync(stream.fileno())
        except InputError as error:
            if not self._warned:
                self._warned = True
                warn(
                    f"Cannot write the checkpoint {path}. {error} The fit goes on, but if it is "
                    "stopped, its progress from here will be lost."
                )

    def _read(self, rank: int) -> Any:
        assert self._path is not None
        with (
            explaining_damage(self._path, "checkpoint", "Move or delete it to start afresh."),
            ZipFile(self._path) as file,
        ):
            self._check(archive.get(file, "fingerprint"))
            return archive.get(file, f"process-{rank}")

    def _check(self, saved: Fingerprint) -> None:
        differences = [
            name if isinstance(now, list) else f"{name} (then {saved.get(name)}, now {now})"
            for name, now in self._fingerprint.items()
            if saved.get(name) != now and name in saved
        ]
        if saved != self._fingerprint:
            raise InputError(
                f"The checkpoint {self._path} is from a run that differed in: "
                f"{', '.join(differences) or 'its format'}. Repeat that run's labels and settings "
                "to resume it. To start afresh, drop --resume or delete the checkpoint."
            )


def versions() -> Fingerprint:
    return {"bayescrowd's version": __version__, "JAX's version": jax.__version__}


def discard(path: Path) -> None:
    """Remove a checkpoint whose run has ended well."""
    clear_abandoned(path.parent)
    with contextlib.suppress(OSError):
        path.unlink()
