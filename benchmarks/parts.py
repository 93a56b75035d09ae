"""The hand-written parts, each against the library call that it replaces. Writes results/parts.md.

Usage: python benchmarks/parts.py

Each row checks first that the two give the same answer. Run it on a quiet machine.
"""

import io
import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import xarray as xr
from harness import RESULTS, machine, markdown_table

import bayescrowd as bc
from bayescrowd import textbook
from bayescrowd.data.labels import of_items
from bayescrowd.inference.mixing import TAILS, measure_mixing
from bayescrowd.inference.starts import vote_shares
from bayescrowd.kernel import tiled
from bayescrowd.kernel.sparse import SparseLabels
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.tiles import lay_out
from bayescrowd.kernel.variates import log_gamma
from bayescrowd.results.arviz_bridge import arviz
from bayescrowd.writing import write_csv

REPEATS, ITERATIONS = 5, 40
PAGE = """# Hand-written parts

Made by `python benchmarks/parts.py` on {machine}

A part stays only while it is several times faster than the library call that would replace it.
Times are the best of {repeats}, after compilation. The last row is the exception: checks and plans
fit many small crowds whose shapes all differ, so there the compilation of each new shape counts.

{table}
"""


def best_time(work):
    times = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        jax.block_until_ready(work())
        times.append(time.perf_counter() - began)
    return min(times)


def tiles():
    crowd = bc.simulate(items=200_000, workers=1000, classes=4, per_item=5)
    shares, confusion = crowd.parameters["class_prior"], crowd.parameters["confusion"]
    labels, laid_out = crowd.labels, jax.device_put(lay_out(crowd.labels)[0])
    codes = jax.device_put((labels.item, labels.worker, labels.label))

    @jax.jit
    def ours(laid_out, shares, confusion):
        tables = Tables(shares[:, None], confusion[:, :, None])
        return tiled.expected_counts(tables, laid_out)[0].answer[:, :, 0]

    @jax.jit
    def theirs(codes, shares, confusion):
        (item, worker, label), size = codes, labels.n_classes
        cell, rows = worker * size + label, jnp.log(confusion).transpose(0, 2, 1).reshape(-1, size)
        evidence = jax.ops.segment_sum(rows[cell], item, labels.n_items, indices_are_sorted=True)
        q = jax.nn.softmax(jnp.log(shares) + evidence)
        counts = jax.ops.segment_sum(q[item], cell, len(rows))
        return counts.reshape(-1, size, size).transpose(0, 2, 1)

    both = lambda: ours(laid_out, shares, confusion), lambda: theirs(codes, shares, confusion)
    np.testing.assert_allclose(both[0](), both[1](), atol=1e-8)
    return "Tiles", "`segment_sum`", "An E-step on a million labels", *both


def gamma():
    shapes = jnp.asarray(np.random.default_rng(0).choice([0.2, 1.5, 30], 160_000))
    ours, theirs = jax.jit(log_gamma), jax.jit(jax.random.loggamma)
    both = lambda: ours(jnp.uint64(0), shapes), lambda: theirs(jax.random.key(0), shapes)
    np.testing.assert_allclose(*(np.exp(draw()).mean() for draw in both), rtol=0.01)
    return "Gamma sampler", "`jax.random.loggamma`", "160,000 draws", *both


def mixing():
    draws, az = np.random.default_rng(0).normal(size=(4, 1000, 1000)), arviz()
    data = xr.Dataset({"x": (("chain", "draw", "quantity"), draws)})

    def theirs():
        figures = az.rhat(data), az.ess(data), az.ess(data, method="tail", prob=TAILS)
        return [figure["x"].to_numpy() for figure in figures]

    np.testing.assert_allclose(measure_mixing(draws), theirs(), rtol=0.02)
    return "R-hat and ESS", "ArviZ", "1,000 quantities", lambda: measure_mixing(draws), theirs


def csv():
    table = pd.DataFrame(np.random.default_rng(0).dirichlet(np.ones(4), 200_000)).add_prefix("p_")
    table.insert(0, "item", table.index.astype("str") + "a")

    def written(write):
        write(stream := io.BytesIO())
        return stream.getvalue()

    both = (
        lambda: written(lambda stream: write_csv(table, stream)),
        lambda: written(lambda stream: table.to_csv(stream, index=False, float_format="%.8g")),
    )
    pd.testing.assert_frame_equal(*(pd.read_csv(io.BytesIO(write())) for write in both))
    return "CSV writer", "pandas", "200,000 rows of items", *both


def sparse():
    whole = bc.simulate(items=1000, workers=100, classes=4, per_item=8).labels
    sizes = iter(range(999, 0, -1))

    def in_numpy(labels):
        crowd, q = SparseLabels(labels), vote_shares(labels)
        for _ in range(ITERATIONS):
            counts = crowd.counts(q) + 1
            totals = crowd.per_worker(counts - 1) + labels.n_classes
            q = crowd.e_step(q.sum(0) + 1, counts / totals[crowd.cell_worker])
        return q

    def loop(labels, q):
        def step(_, q):
            return textbook.e_step(labels, *textbook.m_step(labels, q, 2, 2))

        return jax.lax.fori_loop(0, ITERATIONS, step, q)

    def in_jax(labels):
        return np.asarray(jax.jit(partial(loop, labels))(vote_shares(labels)))

    np.testing.assert_allclose(in_numpy(whole), in_jax(whole), atol=1e-8)
    both = (lambda fit=fit: fit(of_items(whole, slice(next(sizes)))) for fit in (in_numpy, in_jax))
    work = f"{ITERATIONS} EM iterations on 8,000 labels of a new shape"
    return "NumPy kernel", "The textbook, compiled", work, *both


def main():
    rows = []
    with jax.enable_x64(True):
        for part in (tiles, gamma, mixing, csv, sparse):
            name, peer, work, *both = part()
            ours, theirs = (1e3 * best_time(run) for run in both)
            times = {"ours, ms": ours, "theirs, ms": theirs, "ratio": theirs / ours}
            rows.append({"part": name, "against": peer, "work": work} | times)
    table = markdown_table(pd.DataFrame(rows))
    page = PAGE.format(machine=machine("arviz", "pandas"), repeats=REPEATS, table=table)
    (RESULTS / "parts.md").write_text(page)
    print(table)


if __name__ == "__main__":
    main()
