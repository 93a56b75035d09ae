"""How the time and memory of reading grow with the rows, beside pandas on the same files.

    python benchmarks/reading.py [--rows 1000000 10000000] [--out results/reading.json]

Each reading runs in a fresh process. Time is CPU time and memory is the growth of the peak
resident size, both without the imports. The peer reads the file with pandas as text and codes the
three columns with `factorize`; it neither cleans nor sorts.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from bayescrowd.reading.api import read_labels

LABELS_PER_ITEM, WORKERS, CLASSES = 5, 10_000, ["cat", "dog", "fox", "owl"]


def write_files(rows: int, folder: Path) -> list[Path]:
    """Simulated labels in random order, which is the hardest order to code and sort."""
    random = np.random.default_rng(0)
    table = pa.table(
        {
            "item": _ids("item", random.permutation(rows) // LABELS_PER_ITEM),
            "worker": _ids("w", random.integers(WORKERS, size=rows)),
            "label": pa.array(CLASSES).take(random.integers(len(CLASSES), size=rows)),
        }
    )
    paths = [folder / "labels.csv", folder / "labels.parquet"]
    pyarrow.csv.write_csv(table, paths[0], pyarrow.csv.WriteOptions(quoting_style="none"))
    pyarrow.parquet.write_table(table, paths[1])
    return paths


def _ids(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pa.compute.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def read_with_pandas(path: str) -> int:
    if path.endswith(".csv"):
        frame = pd.read_csv(path, dtype="str", keep_default_na=False)
    else:
        frame = pd.read_parquet(path)
    return min(len(pd.factorize(frame[name])[0]) for name in frame)


def peak_megabytes() -> float:
    # Not getrusage, whose peak a child inherits from its parent.
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def measure_here(reader: str, path: str) -> dict[str, float]:
    before, start = peak_megabytes(), time.process_time()
    rows = read_labels(path).n_labels if reader == "bayescrowd" else read_with_pandas(path)
    return {
        "rows": rows,
        "cpu_seconds": round(time.process_time() - start, 2),
        "added_mb": round(peak_megabytes() - before),
        "peak_mb": round(peak_megabytes()),
    }


def measure(reader: str, path: Path) -> dict[str, float]:
    command = [sys.executable, __file__, "--one", reader, str(path)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def ratios(top: dict[str, float], bottom: dict[str, float]) -> dict[str, float]:
    return {name: round(top[name] / bottom[name], 2) for name in ("cpu_seconds", "added_mb")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs=2, default=[1_000_000, 10_000_000])
    parser.add_argument("--out", type=Path, default=Path("results/reading.json"))
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        print(json.dumps(measure_here(*arguments.one)))
        return
    runs: dict[str, list[dict]] = {"csv": [], "parquet": []}
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            for path in write_files(rows, Path(folder)):
                ours, peer = measure("bayescrowd", path), measure("pandas", path)
                run = {"bayescrowd": ours, "pandas": peer, "against_pandas": ratios(ours, peer)}
                runs[path.suffix[1:]].append(run)
    result = {
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "versions": {name: version(name) for name in ("pandas", "pyarrow", "numpy")},
        "runs": runs,
        "growth": {
            kind: ratios(large["bayescrowd"], small["bayescrowd"])
            for kind, (small, large) in runs.items()
        },
    }
    arguments.out.parent.mkdir(exist_ok=True)
    arguments.out.write_text(json.dumps(result, indent=2) + "\n")
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
