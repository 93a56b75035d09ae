"""A process's part in a joint fit: joining JAX's distributed runtime, and solving its shard.

This changes global JAX settings, so only `child.py` calls it, in a process of its own.
"""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import jax

from bayescrowd.errors import BayescrowdError, InputError
from bayescrowd.runtime import archive
from bayescrowd.runtime.checkpoint import Checkpoint, versions
from bayescrowd.runtime.distributed.addresses import with_port
from bayescrowd.runtime.peers import Peers
from bayescrowd.runtime.progress import Monitor

JOIN_SECONDS, SILENCE_SECONDS = 300, 30  # How long to wait for a process to come, or to answer.
POLL_SECONDS = 1.0
KNOWN_JAX = "0.12"  # The latest release in which the private parts are known to work.


def join(coordinator: str, bind: str, size: int, rank: int) -> None:
    """Join the others, listening on `bind` and nowhere else."""
    try:
        _join(coordinator, bind, size, rank)
    except Exception as error:
        # JAX wraps whatever a backend's factory raises in a RuntimeError.
        cause = error.__context__ if isinstance(error, RuntimeError) else error
        if not isinstance(cause, ImportError | AttributeError | TypeError):
            raise
        detail = str(cause).partition("\n")[0]
        raise BayescrowdError(
            f"--processes needs a private part of JAX that has changed in JAX {jax.__version__} "
            f"({detail}). Drop --processes, upgrade bayescrowd, or "
            f"install JAX {KNOWN_JAX}."
        ) from error


def _join(coordinator: str, bind: str, size: int, rank: int) -> None:
    # JAX has no public way to tell Gloo where to listen; left alone, it follows the host name.
    from jax._src.distributed import global_state
    from jax._src.lib import _jax
    from jax._src.xla_bridge import make_cpu_client
    from jax.extend.backend import register_backend_factory

    def cpu_backend() -> Any:
        client: Any = global_state.client
        return make_cpu_client(_jax.make_gloo_tcp_collectives(client, hostname=bind))

    register_backend_factory("cpu", cpu_backend, priority=0, fail_quietly=False)
    jax.config.update("jax_enable_x64", True)
    # A run has hung with one process's program from the cache and the other's newly compiled.
    jax.config.update("jax_enable_compilation_cache", False)
    jax.distributed.initialize(
        coordinator,
        size,
        rank,
        cluster_detection_method="deactivate",
        coordinator_bind_address=with_port(bind, coordinator.rpartition(":")[2]),
        initialization_timeout=JOIN_SECONDS,
        heartbeat_timeout_seconds=SILENCE_SECONDS,
    )
    counts = [len(jax.local_devices(other)) for other in range(size)]
    if len(set(counts)) > 1:
        raise InputError(
            f"The processes have different numbers of devices: {counts}. Give each the same number."
        )


def serve(
    solve: Callable[[Any, list[Any], Monitor], Any],
    work: IO[bytes],
    result: IO[bytes],
    work_is_ready: threading.Event,
    report: Callable[[int], None],
) -> None:
    """Take a shard from process 0, solve it with the others, and send the result back."""
    peers = Peers(joined=True)
    if (leading := peers.scatter(lambda rank: versions())) != versions():
        raise InputError(
            f"Process {peers.rank} has {versions()}, but process 0 has {leading}. "
            "Install the same versions on every host."
        )
    # Reading the labels can take longer than a collective operation will wait.
    while not peers.follow(peers.leads and work_is_ready.wait(POLL_SECONDS)):
        pass

    def read(name: str) -> Any:
        with ZipFile(work) as file:
            return archive.get(file, name)

    share = peers.scatter(lambda rank: read(f"process-{rank}"))
    orders: Any = read("orders") if peers.leads else {"checkpoint": None, "resume": False}
    checkpoint = Checkpoint(
        orders["checkpoint"] and Path(orders["checkpoint"]),
        orders["resume"],
        lambda: orders["fingerprint"] | {"devices": jax.device_count()},
        peers,
    )
    monitor = Monitor(report if peers.leads else lambda steps: None, checkpoint, peers)
    devices = sorted(jax.devices(), key=lambda device: device.process_index)
    results = peers.gather(solve(share, devices, monitor))
    if peers.leads:
        with archive.explaining_temporary_files(), result, ZipFile(result, "w") as file:
            for rank, each in enumerate(results):
                archive.put(file, f"process-{rank}", each)
    for _ in results:
        pass
    jax.distributed.shutdown()
