"""How much memory a fit will take, checked before it is taken."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from bayescrowd.errors import InputError
from bayescrowd.inference.chains import Sampler
from bayescrowd.inference.method import Method, Problem
from bayescrowd.inference.recorder import storage_plan
from bayescrowd.runtime.threads import available_cores
from bayescrowd.text import quoted

SETTING = "BAYESCROWD_MEMORY"
UNITS = {"M": 2**20, "G": 2**30, "T": 2**40}
RUNTIME_BYTES = 200 * 2**20  # The compiler, and the libraries that write the results.
PROCESS_BYTES = 350 * 2**20  # A further Python with JAX.
LEAST_CHECKED_BYTES = 32 * 2**20  # Below this, no advice about the fit would help.
# Copies of the answer table that are alive in one EM climb, Gibbs chain or NUTS trajectory.
TABLE_COPIES = {"em": 16, "gibbs": 10, "nuts": 50}
CGROUP_FILES = (  # limit, usage, and the name of the cache that the kernel can drop
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def check_memory(problem: Problem, method: Method) -> None:
    """Refuse a fit that would not fit, and say what would shrink its largest part."""
    parts = needed(problem, method)
    if sum(parts.values()) < LEAST_CHECKED_BYTES and SETTING not in os.environ:
        return
    total, (free, bound) = sum(parts.values()) + RUNTIME_BYTES, available()
    if total > free:
        raise InputError(
            f"This fit needs about {_size(total)} more memory, but {bound} leaves "
            f"{_size(max(free, 0))}. The largest part is {max(parts, key=parts.__getitem__)}. "
            f"To try anyway, set {SETTING}=off."
        )


def needed(problem: Problem, method: Method) -> dict[str, int]:
    """Bytes beyond those of the labels, under the name of each part and its remedy."""
    labels, substates = problem.labels, problem.model.n_substates
    by_item, table = 8 * labels.n_items * labels.n_classes, 8 * problem.table_size
    sampler = method if isinstance(method, Sampler) and problem.model.name != "auto" else None
    chains = sampler.chains if sampler else 1
    at_once = min(chains, available_cores())
    if not sampler:
        fewer = "merge rare classes"
    else:
        fewer = "use --method em or fewer --chains" if chains > 1 else "use --method em"
    per_label = 24 + (24 * labels.n_classes * substates * at_once if method.name == "nuts" else 0)
    parts = {
        "the labels: fit a sample of the items and label the rest with `predict`"
        + ", or use --method gibbs" * (method.name == "nuts"): per_label * labels.n_labels,
        f"items × classes: {fewer}, or fit a sample of the items and label the rest with "
        "`predict`": by_item * (1 + substates * (chains + 1)),
        f"workers × classes²: {fewer}, or leave out the workers with the fewest labels": table
        * (TABLE_COPIES.get(method.name, 0) * at_once + 4 * chains),
    }
    if sampler:
        # A model's own parameters are about as many as its table has cells.
        cells = labels.n_workers * labels.n_classes**2 + problem.table_size * (substates > 1)
        dtype, stride = storage_plan(chains, sampler.draws, cells)
        kept = max(sampler.draws, sampler.warmup // 2) * labels.n_workers
        kept += -(-sampler.draws // stride) * cells
        block = 8 * cells * sampler.block(problem.table_size, problem.work)
        parts["the draws: lower --draws or --chains, or use --method em"] = chains * (
            kept * dtype.itemsize + 2 * block
        )
    if problem.team is not None:
        each = PROCESS_BYTES + table * TABLE_COPIES[method.name]
        parts["the processes: lower --processes"] = len(problem.team.ranks) * each
    return parts


def available() -> tuple[float, str]:
    """The bytes that this process may still take, and the bound that says so."""
    import psutil

    held = psutil.Process().memory_info()
    if (setting := os.environ.get(SETTING, "")).strip():
        return _parsed(setting) - held.rss, f"{SETTING}={setting}"
    bounds = [(psutil.virtual_memory().available + psutil.swap_memory().free, "this machine")]
    bounds += [(room, "the container's limit") for room in cgroup_room()]
    with contextlib.suppress(ImportError):  # Windows has no such limits.
        import resource

        for kind, used, flag in (
            (resource.RLIMIT_AS, held.vms, "-v"),
            (resource.RLIMIT_DATA, getattr(held, "data", held.rss), "-d"),
        ):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                bounds.append((limit - used, f"the limit of `ulimit {flag}`"))
    return min(bounds)


def cgroup_room(root: Path = Path("/")) -> Iterator[int]:
    """The room under each limit of this process's control group and its ancestors."""
    try:
        groups = [
            line.split(":", 2) for line in (root / "proc/self/cgroup").read_text().splitlines()
        ]
    except OSError:
        return
    for _, controllers, group in groups:
        if controllers not in ("", "memory"):
            continue
        limit, usage, cache = CGROUP_FILES[controllers == "memory"]
        own = Path(group.lstrip("/"))
        for place in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / place
            with contextlib.suppress(OSError, ValueError):  # Not mounted here, or "max".
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield room + sum(int(counts.get(name, 0)) for name in _both_lists(cache))


def _both_lists(inactive: str) -> tuple[str, str]:
    return inactive, inactive.replace("inactive", "active")


def _parsed(setting: str) -> float:
    if setting == "off":
        return float("inf")
    if not (match := re.fullmatch(r"(\d+\.?\d*) ?([MGT])I?B?", setting.strip().upper())):
        raise InputError(f"{SETTING} is {quoted(setting)}. Give a size such as 8GB, or off.")
    return float(match[1]) * UNITS[match[2]]


def _size(size: float) -> str:
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / 2**20:.0f} MB"
