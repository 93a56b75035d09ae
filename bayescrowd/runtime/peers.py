"""Handing values between the processes of one run. Process 0 leads.

Every process must make the same calls in the same order.
"""

import io
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import broadcast_one_to_all

from bayescrowd.runtime import archive

MESSAGE_BYTES = 2**22


class Peers:
    """By default, one process alone."""

    def __init__(self, *, joined: bool = False) -> None:
        self.rank: int = jax.process_index() if joined else 0
        self.count: int = jax.process_count() if joined else 1
        self.leads = self.rank == 0

    def follow(self, choice: int) -> int:
        """The leader's choice."""
        return choice if self.count == 1 else int(broadcast_one_to_all(np.int64(choice)))

    def scatter(self, share: Callable[[int], Any]) -> Any:
        """This process's share. Only the leader calls `share`, and it holds one at a time."""
        received = None
        for rank in range(1, self.count):
            value = self._send(0, rank, share(rank) if self.leads else None)
            received = value if rank == self.rank else received
        return share(0) if self.leads else received

    def gather(self, value: Any) -> Iterator[Any]:
        """On the leader, each process's value in turn. Every process must exhaust the iterator."""
        yield value
        for rank in range(1, self.count):
            yield self._send(rank, 0, value)

    def _send(self, source: int, target: int, value: Any) -> Any:
        """By broadcasts, since a one-way `ppermute` can hang on Gloo."""
        is_source, received = self.rank == source, io.BytesIO()
        data = np.frombuffer(archive.to_bytes(value) if is_source else b"", np.uint8)
        size = int(broadcast_one_to_all(np.int64(len(data)), is_source))
        for start in range(0, size, MESSAGE_BYTES):
            piece = data[start : start + MESSAGE_BYTES]
            message = np.pad(piece, (0, MESSAGE_BYTES - len(piece))).view(np.int64)
            message = broadcast_one_to_all(message, is_source).view(np.uint8)
            if self.rank == target:
                received.write(message[: size - start].data)
        return archive.from_stream(received) if self.rank == target else None
