"""How much memory this process may still take."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from bayescrowd.errors import InputError
from bayescrowd.text import quoted

SETTING = "BAYESCROWD_MEMORY"
UNITS = {"M": 2**20, "G": 2**30, "T": 2**40}
RUNTIME_BYTES = 200 * 2**20  # The compiler, and the libraries that write the results.
LEAST_CHECKED_BYTES = 32 * 2**20  # Below this, no advice about the fit would help.


def check_memory(parts: dict[str, int]) -> None:
    """Refuse a fit that needs too much. `parts` has bytes, under each part's name and remedy."""
    if sum(parts.values()) < LEAST_CHECKED_BYTES and SETTING not in os.environ:
        return
    total, (free, bound) = sum(parts.values()) + RUNTIME_BYTES, available()
    if total > free:
        raise InputError(
            f"This fit needs about {_size(total)} more memory, but {bound} leaves "
            f"{_size(max(free, 0))}. The largest part is {max(parts, key=parts.__getitem__)}. "
            f"To try anyway, set {SETTING}=off."
        )


def available() -> tuple[float, str]:
    """The bytes that this process may still take, and the bound that says so."""
    import psutil

    held = psutil.Process().memory_info()
    if (setting := os.environ.get(SETTING, "")).strip():
        return _parsed(setting) - held.rss, f"{SETTING}={setting}"
    bounds = [(psutil.virtual_memory().available + psutil.swap_memory().free, "this machine")]
    bounds += [(limit - held.rss, "the container's limit") for limit in _cgroup_limits()]
    with contextlib.suppress(ImportError):  # Windows has no such limits.
        import resource

        for kind, used, flag in (
            (resource.RLIMIT_AS, held.vms, "-v"),
            (resource.RLIMIT_DATA, getattr(held, "data", held.rss), "-d"),
        ):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                bounds.append((limit - used, f"the limit of `ulimit {flag}`"))
    return min(bounds)


def _cgroup_limits() -> Iterator[int]:
    """Those of this process's control group and its ancestors, which psutil does not read."""
    with contextlib.suppress(OSError):
        groups = Path("/proc/self/cgroup").read_text()
        for controller, group in re.findall(r"^\d+:(memory|):/(.*)", groups, re.MULTILINE):
            name = "memory.limit_in_bytes" if controller else "memory.max"
            for place in (Path(group), *Path(group).parents):
                with contextlib.suppress(OSError, ValueError):  # Not mounted here, or "max".
                    yield int(Path("/sys/fs/cgroup", controller, place, name).read_text())


def _parsed(setting: str) -> float:
    if setting == "off":
        return float("inf")
    if not (match := re.fullmatch(r"(\d+\.?\d*) ?([MGT])I?B?", setting.strip().upper())):
        raise InputError(f"{SETTING} is {quoted(setting)}. Give a size such as 8GB, or off.")
    return float(match[1]) * UNITS[match[2]]


def _size(size: float) -> str:
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / 2**20:.0f} MB"
