"""Time EM iterations on each file in turn, beside crowd-kit's. Prints JSON. Usage: LABELS.csv...

An iteration's time is the difference between a long and a short fit, so set-up cancels. Both
libraries run the same numbers of iterations, in alternation, and each time is the best of several.
"""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene

import bayescrowd as bc
from bayescrowd.kernel.tiles import lay_out

SHORT, ROUNDS, OUR_REPEATS = 2, 2, 4
LONG, LONG_ON_MILLIONS = 52, 22


def ours(labels, iterations):
    return bc.fit(
        labels, "dawid-skene", method=bc.EM(restarts=1, tol=0, max_iter=iterations)
    ).seconds


def theirs(frame, iterations):
    began = time.perf_counter()
    DawidSkene(n_iter=iterations, tol=-np.inf).fit(frame)
    return time.perf_counter() - began


def bytes_per_iteration(labels):
    """The least that an iteration must move: the tiles once, and four passes over the table."""
    tiles, _ = lay_out(labels, collapse=True)
    used = int(tiles.used)
    cells = tiles.head[:used].nbytes + tiles.tail[: tiles.tail_start[used]].nbytes
    return cells + tiles.weight[:used].nbytes + 4 * 8 * labels.n_workers * labels.n_classes**2


def contest(path):
    labels, frame = bc.read_labels(path), pd.read_csv(path).rename(columns={"item": "task"})
    long = LONG if labels.n_labels < 500_000 else LONG_ON_MILLIONS
    first = ours(labels, SHORT)
    rounds = [
        [min(ours(labels, n) for _ in range(OUR_REPEATS)) for n in (SHORT, long)]
        + [theirs(frame, n) for n in (SHORT, long)]
        for _ in range(ROUNDS)
    ]
    our_short, our_long, their_short, their_long = np.min(rounds, axis=0)
    return {
        "labels": labels.n_labels,
        "compile_s": first - our_short,
        "ours_ms": 1e3 * (our_long - our_short) / (long - SHORT),
        "crowdkit_ms": 1e3 * (their_long - their_short) / (long - SHORT),
        "bytes": int(bytes_per_iteration(labels)),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps([contest(path) for path in sys.argv[1:]]))
