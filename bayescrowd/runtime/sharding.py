"""The kernel on several devices: each counts over its own tiles, and `psum` adds the counts.

A mesh of None stands for one device, where each function here is the plain one.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.flatten_util import ravel_pytree
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.typing import NDArray

from bayescrowd.kernel import tiled as kernel
from bayescrowd.kernel.tiled import Tables
from bayescrowd.kernel.tiles import Tiles, deal, undeal
from bayescrowd.kernel.variates import open_uniforms, subkey

AXIS = "items"
SPLIT, WHOLE = PartitionSpec(AXIS), PartitionSpec()
LEAST_LABELS_PER_DEVICE = 250_000  # With fewer, adding up the counts costs more than it saves.

Tree = TypeVar("Tree")


def local_mesh(n_labels: int) -> Mesh | None:
    """As many of this process's devices as the labels can keep busy."""
    return mesh_over(jax.local_devices()[: n_labels // LEAST_LABELS_PER_DEVICE])


def mesh_over(devices: Sequence[Any]) -> Mesh | None:
    return Mesh(np.array(devices), (AXIS,)) if len(devices) > 1 else None


def mesh_of(tiles: Tiles) -> Mesh | None:
    """The mesh that `place` put the tiles on."""
    return getattr(jnp.asarray(tiles.weight).sharding, "mesh", None)


def place(mesh: Mesh | None, tiles: Tiles) -> Tiles:
    """Deal this process's tiles to its devices."""
    if mesh is None:
        return jax.device_put(tiles)
    hands = len(mesh.local_devices)
    dealt = zip(*(deal(tiles, hands, hand) for hand in range(hands)), strict=True)
    joined = (np.concatenate([np.atleast_1d(part) for part in parts]) for parts in dealt)
    return Tiles(*(split(mesh, array) for array in joined))


def by_tile(mesh: Mesh | None, array: Array) -> NDArray[Any]:
    """Values for this process's tiles, in the order that they had before `place`."""
    return np.asarray(array) if mesh is None else undeal(_own_pieces(array))


def split(mesh: Mesh | None, own: NDArray[Any]) -> Array:
    """An array divided along its first axis, from this process's part of it."""
    if mesh is None:
        return jax.device_put(own)
    return jax.make_array_from_process_local_data(NamedSharding(mesh, SPLIT), own)


def own_part(array: Array) -> NDArray[Any]:
    """The inverse of `split`."""
    pieces = _own_pieces(array)
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def replicate(mesh: Mesh | None, tree: Tree) -> Tree:
    """Put the same arrays on every device."""
    if mesh is None:
        return jax.device_put(tree)
    everywhere = NamedSharding(mesh, WHOLE)
    return jax.tree.map(
        lambda leaf: jax.make_array_from_process_local_data(everywhere, np.asarray(leaf)), tree
    )


def expected_counts(
    mesh: Mesh | None, tables: Tables, tiles: Tiles, log_prior: Array
) -> tuple[Tables, Array]:
    """The E-step's counts, and the log likelihood plus `log_prior`.

    The prior goes through the sum too, so that hosts whose arithmetic differs in the last bit
    still see one objective, and stop together.
    """

    def count(tiles: Tiles, tables: Tables, share: Array) -> tuple[Tables, Array]:
        counts, log_likelihood = kernel.expected_counts(tables, tiles)
        return _summed(mesh, (counts, log_likelihood + share))

    share = log_prior if mesh is None else log_prior / mesh.size
    return _on_shards(mesh, count, (WHOLE, WHOLE), WHOLE)(tiles, tables, share)


def sampled_counts(
    mesh: Mesh | None, tables: Tables, tiles: Tiles, key: Array, state_sums: Array
) -> tuple[Tables, Array]:
    def count(tiles: Tiles, tables: Tables, key: Array, sums: Array) -> tuple[Tables, Array]:
        if mesh is not None:
            key = subkey(key, lax.axis_index(AXIS))
        uniforms = open_uniforms(key, jnp.shape(tiles.weight))
        counts, sums = kernel.sampled_counts(tables, tiles, uniforms, sums)
        return _summed(mesh, counts), sums

    sharded = _on_shards(mesh, count, (WHOLE, WHOLE, SPLIT), (WHOLE, SPLIT))
    return sharded(tiles, tables, key, state_sums)


def state_probabilities(mesh: Mesh | None, tables: Tables, tiles: Tiles) -> Array:
    def score(tiles: Tiles, tables: Tables) -> Array:
        return kernel.item_posterior(tables, tiles)[0]

    return _on_shards(mesh, score, (WHOLE,), SPLIT)(tiles, tables)


def _on_shards(
    mesh: Mesh | None, function: Callable[..., Any], others: tuple[Any, ...], results: Any
) -> Callable[..., Any]:
    """`function(tiles, ...)` on each device. `others` and `results` say what else is split."""
    if mesh is None:
        return function

    def on_one(tiles: Tiles, *arguments: Any) -> Any:
        return function(tiles._replace(used=jnp.reshape(tiles.used, ())), *arguments)

    # The kernel knows nothing of meshes, so its loops do not declare what varies across one.
    return jax.shard_map(
        on_one, mesh=mesh, in_specs=(SPLIT, *others), out_specs=results, check_vma=False
    )


def _summed(mesh: Mesh | None, tree: Tree) -> Tree:
    if mesh is None:
        return tree
    flat, unravel = ravel_pytree(tree)  # One message instead of three.
    return unravel(lax.psum(flat, AXIS))


def _own_pieces(array: Array) -> list[NDArray[Any]]:
    shards = sorted(array.addressable_shards, key=lambda shard: shard.index[0].start or 0)
    return [np.asarray(shard.data) for shard in shards]
