"""What the benchmarks share: where things are, measuring a command, and writing a table."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
CROWDS = SHARED / "data" / "crowd"
MORE_CROWDS = SHARED / "data" / "more_crowds"
RATERS = SHARED / "data" / "raters"
RESULTS = ROOT / "results"
BAYESCROWD = (sys.executable, "-m", "bayescrowd")
CREDIT = (
    "The crowd data sets were labelled by the crowd workers of their studies, and gathered by Yuan "
    "Li in github.com/yuan-li/truth-inference-at-scale (MIT licence). The anaesthesia ratings are "
    "from Dawid and Skene (1979), and the caries ratings from Espeland and Handelman (1989)."
)
MORE_CREDIT = (
    "The further sets were labelled by the workers of Rodrigues and Pereira (labelme), the CEKA "
    "collection (leaves), Collins, Bhatt and Weller (cifar10s), Snow, O'Connor, Jurafsky and Ng "
    "(snow_temp), and Li, Baba and Kashima (the quizzes, CC BY 4.0)."
)
# Linux starts a child's peak memory at its parent's size, so a small process does the starting.
LAUNCHER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[2:])
_, status, used = os.wait4(child.pid, 0)
open(sys.argv[1], "w").write(f"{used.ru_utime + used.ru_stime} {used.ru_maxrss}")
sys.exit(status != 0)
"""


class Measured(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str


def measure(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Measured:
    """Run a command to its end. It sees no JAX cache but one that `environment` sets."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    with tempfile.TemporaryDirectory() as scratch:
        usage = Path(scratch, "usage")
        began = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-S", "-c", LAUNCHER, str(usage), *map(str, command)],
            env=inherited | dict(environment or {}),
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - began
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stderr[-2000:]}")
        cpu, peak = map(float, usage.read_text().split())
    return Measured(
        seconds, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10), done.stdout
    )


def machine(*packages: str) -> str:
    """The hardware and the versions, for the foot of a table."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    versions = ", ".join(f"{name} {version(name)}" for name in ("jax", *packages))
    return (
        f"{os.cpu_count()} cores of {names[0] if names else platform.machine()}, no GPU; "
        f"Python {platform.python_version()}, {versions}."
    )


def markdown_table(table: pd.DataFrame, digits: int = 3) -> str:
    """Numbers under 100 keep `digits` significant digits; larger ones are whole."""

    def cell(value: object) -> str:
        if not isinstance(value, float):
            return f"{value:,}" if type(value) is int else str(value)
        if pd.isna(value):
            return ""
        return f"{value:,.0f}" if abs(value) >= 100 and digits <= 3 else f"{value:#.{digits}g}"

    rows = [list(table.columns), ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)
