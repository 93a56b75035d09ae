"""Run one sampler on one file. Prints JSON.

Usage: gibbs|nuts|stan|numpyro LABELS.csv SCRATCH rater|default

Each runs four chains of 500 warm-up and 1,000 kept draws, under the named prior, from a start near
the diagonal. Sampling time includes the warm-up, and leaves out compilation and diagnostics.
"""

import json
import logging
import os
import resource
import shutil
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import jax
import numpy as np

import bayescrowd as bc
from bayescrowd.inference import chains
from bayescrowd.inference.method import Problem
from bayescrowd.models import priors
from bayescrowd.runtime.run import Run

PRIORS = {
    "rater": (3.0, 4.8, 3.2),
    "default": (priors.DEFAULT_CLASS, priors.DEFAULT_DIAGONAL, priors.DEFAULT_ERROR_TOTAL),
}
CLASS, DIAGONAL, ERROR_TOTAL = PRIORS[sys.argv[4]]


def prior(labels):
    size = labels.n_classes
    return np.full(size, CLASS), np.where(np.eye(size), DIAGONAL, ERROR_TOTAL / (size - 1))


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def clocks():
    """Wall time, and the CPU time of this process and its finished children."""
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def compile_clock():
    """A list that gathers the seconds that JAX spends lowering and compiling."""
    seconds = []
    stages = ("jaxpr_to_mlir_module_duration", "backend_compile_duration")
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, duration, **_: seconds.append(duration * event.endswith(stages))
    )
    return seconds


def diagnostics_clock():
    """An array that gathers the `clocks` of the driver's diagnostics."""
    spent, measured = np.zeros(2), chains.measured

    def timed(*arguments):
        began, estimate = clocks(), measured(*arguments)
        spent[:] += clocks() - began
        return estimate

    chains.measured = timed
    return spent


def run_ours(method, labels, scratch):
    model = bc.DawidSkene(
        prior_class=CLASS, prior_diagonal=DIAGONAL, prior_off_diagonal=prior(labels)[1][0, 1]
    )
    sampler = {"gibbs": bc.Gibbs, "nuts": bc.NUTS}[method]
    compiling = compile_clock()
    bc.fit(labels, model, sampler(chains=1, draws=4))
    problem = Problem(labels, model.structure(), model.bind(labels), 0)
    with jax.enable_x64(True):
        diagnosing, began = diagnostics_clock(), clocks()
        draws = sampler().run(problem, Run()).draws
    return sum(compiling), clocks() - began - diagnosing, peak_mb(), draws


def run_numpyro(method, labels, scratch):
    from stock_numpyro import sample

    compiling, began = compile_clock(), clocks()
    draws = sample(labels.item, labels.worker, labels.label, *prior(labels))
    return sum(compiling), clocks() - began - sum(compiling), peak_mb(), draws


def run_stan(method, labels, scratch):
    import psutil
    from cmdstanpy import CmdStanModel

    logging.getLogger("cmdstanpy").disabled = True
    program, record = scratch / "dawid_skene.stan", scratch / "stan_compile_seconds"
    if not record.exists():
        shutil.copy(Path(__file__).with_name(program.name), program)
    began = clocks()
    model = CmdStanModel(stan_file=program)
    if not record.exists():
        record.write_text(str((clocks() - began)[1]))
    alpha, beta = prior(labels)
    data = {"N": labels.n_labels, "I": labels.n_items, "M": labels.n_workers, "K": labels.n_classes}
    data |= {name: getattr(labels, name) + 1 for name in ("item", "worker", "label")}
    rows = np.tile(beta / beta.sum(1, keepdims=True), (labels.n_workers, 1, 1))

    with ThreadPoolExecutor(1) as pool:
        began, peak = clocks(), 0
        job = pool.submit(
            model.sample,
            data | {"alpha": alpha, "beta": beta},
            inits={"class_prior": alpha / alpha.sum(), "confusion": rows},
            chains=4,
            iter_warmup=500,
            iter_sampling=1000,
            seed=0,
            show_progress=False,
        )
        while not wait([job], timeout=0.2).done:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(chain.memory_info().rss for chain in psutil.Process().children())
                )
        seconds = clocks() - began
    draws = {name: job.result().stan_variable(name) for name in ("class_prior", "confusion")}
    draws = {name: array.reshape(4, 1000, *array.shape[1:]) for name, array in draws.items()}
    return float(record.read_text()), seconds, peak / 2**20, draws


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, labels = sys.argv[1], bc.read_labels(sys.argv[2])
    runner = {"stan": run_stan, "numpyro": run_numpyro}.get(name, run_ours)
    compile_s, sampling_s, peak, draws = runner(name, labels, Path(sys.argv[3]))

    from bayescrowd.inference.mixing import measure_mixing

    flat = [draws[site].reshape(4, 1000, -1) for site in ("class_prior", "confusion")]
    mixing = measure_mixing(np.concatenate(flat, axis=2))
    figures = {
        "compile_s": compile_s,
        "sampling_s": sampling_s[0],
        "cpu_s": sampling_s[1],
        "peak_mb": peak,
    }
    figures |= {"min_ess": mixing.ess_bulk.min(), "max_rhat": mixing.rhat.max()}
    print(json.dumps({key: float(value) for key, value in figures.items()}))
