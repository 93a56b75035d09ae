"""Items that share a prompt are not independent. This gives draws the noise that they then have."""

import numpy as np

from bayescrowd.arrays import TINY, Floats
from bayescrowd.data.labels import Partition
from bayescrowd.kernel.sparse import Sparse, incidence

# Prompts that count as unpaired, so that a few on which the groups agree do not prove them equal.
CAUTION = 10


def paired(
    draws: Floats, influence: Sparse, prompts: Partition, linear: Floats, rng: np.random.Generator
) -> Floats:
    """Trades the items' own sampling noise for that of their prompts: a cluster-robust variance.

    `draws` is [draw, column]. Each item moves them by its row of `influence @ linear`.
    """
    by_prompt = incidence(prompts.codes, len(prompts.ids)) @ influence
    apart, together = (linear.T @ (each.T @ each) @ linear for each in (influence, by_prompt))
    centre, trust = draws.mean(0), len(prompts.ids) / (len(prompts.ids) + CAUTION)
    # Under a prior, the draws may vary less than the items alone would make them.
    share = apart.diagonal() / (draws.var(0) + TINY)
    values, vectors = np.linalg.eigh(together)
    noise = rng.standard_normal(draws.shape) @ (vectors * np.sqrt(values.clip(min=0))).T
    noise = (noise - noise.mean(0)) * np.sqrt(trust / share.clip(min=1))
    return centre + (draws - centre) * np.sqrt(1 - trust * share.clip(max=1)) + noise
