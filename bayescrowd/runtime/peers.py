"""Handing values between the processes of one run. Process 0 leads.

Every process must make the same calls in the same order.
"""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh
from numpy.typing import NDArray

from bayescrowd.runtime import archive
from bayescrowd.runtime.sharding import AXIS, SPLIT, WHOLE, split

MESSAGE_BYTES = 2**22


class Peers:
    """By default, one process alone."""

    def __init__(self, *, joined: bool = False) -> None:
        self.rank: int = jax.process_index() if joined else 0
        self.count: int = jax.process_count() if joined else 1
        self.leads = self.rank == 0
        self._mesh = None
        if self.count > 1:
            firsts = [jax.local_devices(rank)[0] for rank in range(self.count)]
            self._mesh = Mesh(np.array(firsts), (AXIS,))

    def follow(self, choice: bool) -> bool:
        """The leader's choice."""
        return bool(self._number_from(0, choice))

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

    def _number_from(self, source: int, number: int) -> int:
        return int(self._sum(np.array([number if self.rank == source else 0], np.int64))[0])

    def _sum(self, own: NDArray[np.int64]) -> NDArray[np.int64]:
        return own if self._mesh is None else np.asarray(_total(self._mesh, split(self._mesh, own)))

    def _send(self, source: int, target: int, value: Any) -> Any:
        """As a sum in which the others add zeros: a one-way `ppermute` can hang on Gloo."""
        data = np.frombuffer(archive.to_bytes(value) if self.rank == source else b"", np.uint8)
        size, received = self._number_from(source, len(data)), io.BytesIO()
        for start in range(0, size, MESSAGE_BYTES):
            message, piece = np.zeros(MESSAGE_BYTES, np.uint8), data[start : start + MESSAGE_BYTES]
            message[: len(piece)] = piece
            message = self._sum(message.view(np.int64)).view(np.uint8)
            if self.rank == target:
                received.write(message[: size - start].data)
        return archive.from_stream(received) if self.rank == target else None


@partial(jax.jit, static_argnums=0)
def _total(mesh: Mesh, numbers: Array) -> Array:
    add = partial(lax.psum, axis_name=AXIS)
    return jax.shard_map(add, mesh=mesh, in_specs=SPLIT, out_specs=WHOLE)(numbers)
