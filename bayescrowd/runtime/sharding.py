"""The kernel on several devices: each counts over its own tiles, and `psum` adds the counts.

A mesh of None stands for one device, where each function here is the plain one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.flatten_util import ravel_pytree
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.typing import NDArray

from bayescrowd.kernel import tiled, wide
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.tiles import Tiles, join_tiles, split_tiles
from bayescrowd.kernel.variates import open_uniforms, subkey

AXIS = "items"
SPLIT, WHOLE = PartitionSpec(AXIS), PartitionSpec()
LEAST_LABELS_PER_DEVICE = 250_000  # With fewer, adding up the counts costs more than it saves.

Tree = TypeVar("Tree")


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ShardedLabels:
    """Tiles on their devices. A step that calls the kernel through this need not know where."""

    tiles: Tiles
    mesh: Mesh | None = field(metadata={"static": True})
    is_wide: bool = field(metadata={"static": True})  # All tiles are taken at once.

    @classmethod
    def on(cls, devices: Sequence[Any], tiles: Tiles) -> Self:
        """Divide this process's tiles among those of the devices that are its own."""
        is_wide = wants_wide_steps()
        if len(devices) < 2:
            return cls(jax.device_put(tiles), None, is_wide)
        mesh = Mesh(np.array(devices), (AXIS,))
        count = len(mesh.local_devices)
        shards = [split_tiles(tiles, count, shard) for shard in range(count)]

        def place(*parts: Any) -> Array:
            own = np.concatenate([np.atleast_1d(part) for part in parts])
            return _place(own, NamedSharding(mesh, SPLIT))

        return cls(jax.tree.map(place, *shards), mesh, is_wide)

    @property
    def _kernel(self) -> Any:
        return wide if self.is_wide else tiled

    def expected_counts(self, tables: Tables, log_prior: Array) -> tuple[Tables, Array]:
        """The E-step's counts, and the log likelihood plus `log_prior`.

        The prior goes through the sum too, so that hosts whose arithmetic differs in the last bit
        still see one objective, and stop together.
        """

        def count(tiles: Tiles, tables: Tables, share: Array) -> tuple[Tables, Array]:
            counts, log_likelihood = self._kernel.expected_counts(tables, tiles)
            return self._summed((counts, log_likelihood + share))

        share = log_prior if self.mesh is None else log_prior / self.mesh.size
        return self._on_shards(count, (WHOLE, WHOLE), WHOLE)(self.tiles, tables, share)

    def sampled_counts(self, tables: Tables, key: Array, sums: Array) -> tuple[Tables, Array]:
        """The counts for a draw of every item's state, and `sums` plus its probabilities."""

        def count(tiles: Tiles, tables: Tables, key: Array, sums: Array) -> tuple[Tables, Array]:
            if self.mesh is not None:
                key = subkey(key, lax.axis_index(AXIS))
            uniforms = open_uniforms(key, jnp.shape(tiles.weight))
            counts, sums = self._kernel.sampled_counts(tables, tiles, uniforms, sums)
            return self._summed(counts), sums

        sharded = self._on_shards(count, (WHOLE, WHOLE, SPLIT), (WHOLE, SPLIT))
        return sharded(self.tiles, tables, key, sums)

    def state_probabilities(self, tables: Tables) -> Array:
        def score(tiles: Tiles, tables: Tables) -> Array:
            return self._kernel.item_posterior(tables, tiles)[0]

        return self._on_shards(score, (WHOLE,), SPLIT)(self.tiles, tables)

    def zeros(self, n_states: int) -> Array:
        """As [tile, lane, state], divided among the devices as the tiles are."""
        weight = jnp.asarray(self.tiles.weight)
        return _place(np.zeros((*_own_part(weight).shape, n_states)), weight.sharding)

    def by_tile(self, array: Array) -> NDArray[Any]:
        """Values for this process's tiles, in the order that they had before they were divided."""
        return join_tiles(_own_pieces(array))

    def replicate(self, tree: Tree) -> Tree:
        """Put the same arrays on every device."""
        everywhere = None if self.mesh is None else NamedSharding(self.mesh, WHOLE)
        return jax.tree.map(lambda leaf: _place(leaf, everywhere), tree)

    def _on_shards(
        self, function: Callable[..., Any], others: tuple[Any, ...], results: Any
    ) -> Callable[..., Any]:
        """`function(tiles, ...)` on each device. `others` and `results` say what else is split."""
        if self.mesh is None:
            return function

        def on_one(tiles: Tiles, *arguments: Any) -> Any:
            return function(tiles._replace(used=jnp.reshape(tiles.used, ())), *arguments)

        # The kernel knows nothing of meshes, so its loops do not declare what varies across one.
        return jax.shard_map(
            on_one, mesh=self.mesh, in_specs=(SPLIT, *others), out_specs=results, check_vma=False
        )

    def _summed(self, tree: Tree) -> Tree:
        if self.mesh is None:
            return tree
        flat, unravel = ravel_pytree(tree)  # One message instead of three.
        return unravel(lax.psum(flat, AXIS))


def wants_wide_steps() -> bool:
    return jax.default_backend() != "cpu"


def useful_devices(n_labels: int) -> list[Any]:
    """As many of this process's devices as the labels can keep busy."""
    return jax.local_devices()[: max(1, n_labels // LEAST_LABELS_PER_DEVICE)]


def to_host(tree: Any) -> list[Any]:
    """This process's part of each leaf, for a checkpoint."""
    return [_own_part(leaf) if isinstance(leaf, Array) else leaf for leaf in jax.tree.leaves(tree)]


def from_host(leaves: list[Any], like: Tree) -> Tree:
    """The inverse of `to_host`: each leaf goes where its counterpart in `like` is."""

    def place(leaf: Any, other: Any) -> Any:
        return _place(leaf, other.sharding) if isinstance(other, Array) else leaf

    return jax.tree.map(place, jax.tree.unflatten(jax.tree.structure(like), leaves), like)


def _place(own: Any, sharding: Any) -> Array:
    """An array on a mesh, from this process's part of it; or else on the one device."""
    if isinstance(sharding, NamedSharding):
        return jax.make_array_from_process_local_data(sharding, np.asarray(own))
    return jax.device_put(own)


def _own_part(array: Any) -> NDArray[Any]:
    pieces = _own_pieces(array)
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def _own_pieces(array: Array) -> list[NDArray[Any]]:
    if array.is_fully_replicated:
        return [np.asarray(array)]
    shards = sorted(array.addressable_shards, key=lambda shard: shard.index[0].start or 0)
    return [np.asarray(shard.data) for shard in shards]
