"""Chains and restarts on all cores: one compiled function, called from a thread pool."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

import jax

Task = TypeVar("Task")
Result = TypeVar("Result")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[object]:
    """For small matrices. On a busy machine, its threads made a regression eight times slower."""
    import scipy.linalg  # noqa: F401  Only a library that is loaded can be limited.
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def in_parallel(
    function: Callable[[Task], Result], tasks: Sequence[Task], *, threads: bool = True
) -> list[Result]:
    """Without `threads`, the tasks run in turn: several devices must meet in a fixed order."""

    def run(task: Task) -> Result:
        with jax.enable_x64(True):  # The setting belongs to a thread.
            return jax.block_until_ready(function(task))

    if len(tasks) == 1 or not threads:
        return [run(task) for task in tasks]
    pool = ThreadPoolExecutor(available_cores())
    try:
        return list(pool.map(run, tasks))
    finally:
        pool.shutdown(cancel_futures=True)
