"""What a model's prior expects of a crowd, before it has seen the answers."""

from collections.abc import Iterator
from functools import partial

import jax
import numpy as np
import pandas as pd

from bayescrowd.catalogue import choose_generative
from bayescrowd.checks.agreement import NO_PAIRS, REPLICATES, Agreement, replicate_agreement
from bayescrowd.data.limits import check_size
from bayescrowd.errors import InputError
from bayescrowd.kernel.tables import Tables
from bayescrowd.models.base import Model
from bayescrowd.models.sites import prior_draw
from bayescrowd.options import probability, whole_number
from bayescrowd.reading.api import read_labels
from bayescrowd.reading.inputs import LabelSource

MOST_CELLS, LEAST_DRAWS = 20_000_000, 10


def prior_predictive(
    labels: LabelSource, model: Model | str = "dawid-skene", *, prob: float = 0.9, seed: int = 0
) -> pd.DataFrame:
    """Compare the agreement in the labels with that in crowds drawn from the model's prior.

    An observed value far outside its interval shows that the prior does not describe these workers.
    The prior is always a fixed one, since one learned from these labels could hardly fail.

    Args:
        labels: `Labels`, or anything that `read_labels` reads.
        model: A model or its name.
        prob: The probability that each interval covers.
        seed: The random seed.

    Returns:
        A table with the rows and columns of `Check.agreement`.
    """
    probability(prob, "prob")
    return prior_agreement(labels, model, seed).statistics(prob)


def prior_agreement(labels: LabelSource, model: Model | str, seed: int) -> Agreement:
    chosen = choose_generative(model, "it has no prior to check")
    whole_number(seed, "seed", least=0)
    labels, rng = read_labels(labels, ordered=chosen.outcome.ordered), np.random.default_rng(seed)
    chosen = chosen.for_labels(labels)
    check_size(labels)
    program = partial(chosen.sample_parameters, chosen.bind(labels))
    size = labels.n_workers * labels.n_classes**2 * chosen.n_substates
    n_draws = int(np.clip(MOST_CELLS // size, LEAST_DRAWS, REPLICATES))

    def draws() -> Iterator[Tables]:
        for _ in range(n_draws):
            with jax.enable_x64(True):
                tables = jax.device_get(chosen.tables(prior_draw(program, rng)))
            yield tables

    agreement = replicate_agreement(labels, draws(), n_draws, rng)
    if agreement is None:
        raise InputError(f"{NO_PAIRS} Give labels in which workers overlap.")
    return agreement
