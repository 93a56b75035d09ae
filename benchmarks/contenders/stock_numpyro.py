"""Dawid-Skene as a NumPyro user would write it, with ArviZ's summary. Usage: LABELS.csv"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from numpyro.infer import MCMC, NUTS, init_to_mean
from numpyro.ops.indexing import Vindex


def model(item, worker, label, n_items, n_workers, alpha, beta):
    class_prior = numpyro.sample("class_prior", dist.Dirichlet(alpha))
    rows = dist.Dirichlet(beta).expand((n_workers, len(alpha))).to_event(2)
    confusion = numpyro.sample("confusion", rows)
    evidence = jax.ops.segment_sum(jnp.log(confusion)[worker, :, label], item, n_items)
    with numpyro.plate("items", n_items) as index:
        z = numpyro.sample("z", dist.Categorical(class_prior), infer={"enumerate": "parallel"})
        numpyro.factor("labels", Vindex(evidence)[index, z])


def sample(item, worker, label, alpha, beta, seed=0):
    """Four chains of 500 + 1,000 draws, as [chain, draw, ...]."""
    numpyro.enable_x64()
    kernel = NUTS(model, init_strategy=init_to_mean)
    mcmc = MCMC(
        kernel,
        num_warmup=500,
        num_samples=1000,
        num_chains=4,
        chain_method="sequential",
        progress_bar=False,
    )
    sizes = int(item.max()) + 1, int(worker.max()) + 1
    mcmc.run(jax.random.key(seed), item, worker, label, *sizes, alpha, beta)
    return jax.device_get(mcmc.get_samples(group_by_chain=True))


if __name__ == "__main__":
    import arviz as az
    import xarray as xr

    table = pd.read_csv(sys.argv[1])
    item, worker, label = (pd.factorize(table[name], sort=True)[0] for name in table)
    size = label.max() + 1
    draws = sample(
        item, worker, label, np.ones(size), np.where(np.eye(size), 1.8, 0.7 / (size - 1))
    )
    dims = {"class_prior": ["class"], "confusion": ["worker", "true", "given"]}
    print(az.summary(xr.Dataset({k: (["chain", "draw", *dims[k]], v) for k, v in draws.items()})))
