"""Fits the prior on the gap between a crowd and the truth, to the open crowds that have gold.

    python benchmarks/gap_prior.py

It writes bayescrowd/truth/prior.json, from all of them. results/gap_priors.json gets a table for
each source, fitted without it, by which benchmarks/exam.py scores that source's sets.

The loss adds two scores for what a fit claims: the log loss of small batches of items, which sets
the prior's spread, and the miss in the expected errors, which keeps a few wild crowds from setting
its centre.
"""

import json
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import open_crowds
from harness import RESULTS
from jax.flatten_util import ravel_pytree
from scipy.optimize import minimize
from scipy.special import ndtri

import bayescrowd as bc
from bayescrowd.population.crowd import Crowd
from bayescrowd.truth.design import EFFECTS, Design
from bayescrowd.truth.hearing import hear
from bayescrowd.truth.prior import N_SIZES, TABLE, GapPrior, strata, trace_likelihood, traits
from bayescrowd.truth.shared_errors import SharedErrors, independence_test

DRAWS, BATCHES, BATCH = 192, 24, 16
ERRORS_WEIGHT, SET_WEIGHT, WELL_GRADED = 10.0, 4.0, 200
# A normal prior on the table, since the sources are few. It was set with all of them in view.
# No open crowd has a few large groups, so their scale stays here.
CENTRE = GapPrior(
    slopes=np.array([[0.9, 1.0, 1.0, 0.8], [0, -1.5, 0, 0], [0, -1.0, 0, 3.0]]),
    spreads=np.log([0.07, 0.4, 0.4, 0.35]),
    scales=np.array([np.log([0.2, 0.6, 0.4, 0.7, 0.4]), [0.0] * 5, [1, 0.4, 1, 1, 1]]),
    sharpness=np.array(0.35),
    trace=np.array([-2.5, 0.0]),
)
SPREAD = GapPrior(
    slopes=np.array([[0.3, 0.3, 0.3, 0.5], [0, 1, 0, 0], [0, 1, 0, 1]]),
    spreads=np.full(4, 0.3),
    scales=np.array([[0.5] * 5, [0.35] * 5, [0.0] * 5]),
    sharpness=np.array(0.03),
    trace=np.zeros(2),
)
NORMALS = ndtri(strata(DRAWS // 2, N_SIZES + len(CENTRE.spreads)))
SIZES = np.tile(NORMALS[:, :N_SIZES], (2, 1))
SLOPES = np.kron([[1], [-1]], NORMALS[:, N_SIZES:])


class Graded(NamedTuple):
    """Batches of a set's items that have gold, one after another."""

    traits: np.ndarray
    base: np.ndarray  # [item, class]
    features: np.ndarray  # [item, class, feature after the first]
    effects: np.ndarray  # [effect, item, class, draw]: at a scale of 1
    chosen: np.ndarray  # [item]: the first layer's label
    true: np.ndarray


class Set(NamedTuple):
    source: str
    weight: float
    graded: Graded
    test: SharedErrors


def prepared(folder: Path) -> Set:
    frame, truth = open_crowds.read(folder)
    fit = bc.fit(frame, "dawid-skene", bc.Gibbs(chains=2, warmup=150, draws=150, thin=2))
    labels, q, rng = fit.labels, fit.estimate.item_probabilities, np.random.default_rng(0)
    _, voices, seen, _ = hear(Crowd(labels), q, fit.learned_prior)
    truth = truth[truth.index.isin(labels.item_ids) & truth.isin(labels.classes)]
    truth = truth.iloc[
        np.concatenate([np.resize(rng.permutation(len(truth)), BATCH) for _ in range(BATCHES)])
    ]
    items = labels.item_ids.get_indexer(truth.index)
    distinct, place = np.unique(items, return_inverse=True)
    design = Design(voices, 0)
    rows = design.rows(seen, distinct)[:, design.n_slopes :]
    noise = np.kron([1, -1], rng.normal(size=(len(design.effects), DRAWS // 2)))
    effects = [rows @ (noise * (design.effects == n)[:, None]) for n in range(len(EFFECTS))]
    graded = Graded(
        traits(voices)[0],
        seen.base[items],
        seen.features[items, :, 0, 1:],
        np.reshape(effects, (len(EFFECTS), len(distinct), -1, DRAWS))[:, place],
        q[items].argmax(1),
        labels.classes.get_indexer(truth),
    )
    weight = np.sqrt(min(1, len(distinct) / WELL_GRADED))
    test = independence_test(labels, q, 0)
    return Set(open_crowds.source(folder.name), weight, jax.device_put(graded), test)


@jax.jit
@jax.value_and_grad
def loss(prior: GapPrior, graded: Graded) -> jax.Array:
    factors, scales = prior.sizes(SIZES, graded.base.shape[1], jnp.exp)
    logits = (
        graded.features
        @ (factors * (graded.traits @ prior.slopes) + jnp.exp(prior.spreads) * SLOPES).T
    )
    logits += sum(effect * scale for effect, scale in zip(graded.effects, scales.T, strict=True))
    logs, each = jax.nn.log_softmax(graded.base[..., None] + logits, 1), np.arange(BATCHES * BATCH)
    p, by_batch = jnp.exp(logs), logs[each, graded.true].reshape(BATCHES, BATCH, DRAWS).sum(1)
    log_loss = -jax.nn.logsumexp(by_batch, 1).mean()

    real, expected = (graded.chosen != graded.true).mean(), 1 - p[each, graded.chosen].mean()
    miss = jnp.hypot(jnp.log((real + 0.01) / (expected + 0.01)), 1)
    return log_loss + ERRORS_WEIGHT * miss


def fitted(sets: list[Set]) -> GapPrior:
    (centre, unravel), spread = ravel_pytree(CENTRE), ravel_pytree(SPREAD)[0]
    sizes = Counter(each.source for each in sets)
    weights = [SET_WEIGHT * each.weight / np.sqrt(sizes[each.source]) for each in sets]

    def objective(position: np.ndarray) -> tuple[float, np.ndarray]:
        prior = unravel(centre + spread * position)
        values, slopes = zip(
            *jax.device_get([loss(prior, each.graded) for each in sets]), strict=True
        )
        flat = [np.concatenate(each, axis=None) for each in slopes]
        return np.dot(weights, values) + position @ position / 2, np.dot(weights, flat) * np.array(
            spread
        ) + position

    found = minimize(objective, np.zeros(len(centre)), jac=True, method="L-BFGS-B", tol=1e-5)
    trace = minimize(lambda x: -sum(trace_likelihood(each.test, x) for each in sets), CENTRE.trace)
    return unravel(centre + spread * found.x)._replace(trace=trace.x)


def as_table(prior: GapPrior) -> dict:
    return {
        name: np.round(np.array(each, float), 3).tolist() for name, each in prior._asdict().items()
    }


def write(file: Path, entries: dict) -> None:
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items())
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    warnings.simplefilter("ignore")
    sets = list(map(prepared, open_crowds.folders((*open_crowds.EXAMINED, "judges"))))
    about = "Fitted by benchmarks/gap_prior.py to open crowds, whose credit is in results/exam.md."
    write(TABLE, {"about": about} | as_table(fitted(sets)))
    sources = sorted({each.source for each in sets})
    without = {name: fitted([each for each in sets if each.source != name]) for name in sources}
    write(RESULTS / "gap_priors.json", {name: as_table(each) for name, each in without.items()})


if __name__ == "__main__":
    main()
