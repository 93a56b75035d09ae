"""What can be learned from NumPyro's MCMC object: its draws, its model and its prior."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from numpyro import handlers
from numpyro.infer import MCMC

from bayescrowd.arrays import Arrays
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.kernel.differentiable import label_list
from bayescrowd.models import sites
from bayescrowd.models.answers import Answers
from bayescrowd.models.estimate import ITEM_PRIOR, LOG_PRIOR
from bayescrowd.models.generative import GenerativeModel
from bayescrowd.own_runs.prior import program_prior

# NumPyro's names for what a sampler can record, and ArviZ's.
STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "num_steps": "n_steps",
    "accept_prob": "acceptance_rate",
}
DRAWS_AT_ONCE, DRAWS_COMPARED = 16, 3


class OwnRun(NamedTuple):
    draws: Arrays  # [chain, draw, ...], or [draw, ...] if a mapping had them so
    statistics: Arrays
    is_mcmc: bool = False
    thin: int = 1
    model: GenerativeModel | None = None  # known only if the run called `numpyro_model`
    own_priors: list[str] | None = None


def read_run(run: Any, labels: Labels) -> OwnRun:
    if isinstance(run, Mapping):
        return OwnRun(_continuous(run), {})
    if not isinstance(run, MCMC):
        raise InputError(
            f"from_numpyro needs NumPyro's MCMC object or a mapping of draws, but got a "
            f"{type(run).__name__}. After SVI, give it the result of guide.sample_posterior."
        )
    if run.last_state is None:
        raise InputError("This MCMC has no draws yet. Call its run method first.")
    draws, extra = _continuous(run.get_samples(True)), run.get_extra_fields(True)
    statistics = {STATISTICS[name]: np.asarray(extra[name]) for name in STATISTICS.keys() & extra}
    found = OwnRun(draws, statistics, True, run.thinning)
    if getattr(run.sampler, "model", None) is None:
        return found
    # NumPyro has no public way to the arguments of a run. ArviZ reads these two as well.
    program = handlers.seed(partial(run.sampler.model, *run._args, **run._kwargs), 0)
    return _with_model(found, program, labels)


def _continuous(draws: Mapping[Any, Any]) -> Arrays:
    """All but the discrete sites, such as `state` and `labels`, and a guide's own."""
    arrays = {name: np.asarray(values) for name, values in draws.items()}
    return {
        str(name): array
        for name, array in arrays.items()
        if array.dtype.kind == "f" and not str(name).startswith("_")
    }


def _with_model(run: OwnRun, program: Any, labels: Labels) -> OwnRun:
    def trace(draw: Mapping[str, Any]) -> dict[str, Any]:
        return handlers.trace(handlers.substitute(program, draw)).get_trace()

    flat = {name: array.reshape(-1, *array.shape[2:]) for name, array in run.draws.items()}
    first = trace({name: array[0] for name, array in flat.items()})
    observed = [site for site in first.values() if isinstance(site.get("fn"), Answers)]
    if [site["name"] for site in observed] != ["labels"]:  # as under `handlers.scope`
        return run
    _need_same_labels(observed[0]["fn"].observed, labels)
    model = observed[0]["infer"]["model"]
    sample = next(iter(run.draws.values())).shape[:2]
    fixed = {
        name: np.broadcast_to(first[name]["value"], sample + np.shape(first[name]["value"]))
        for name in (first.keys() & {"class_prior", "confusion", *model.dims}) - flat.keys()
    }  # as under `handlers.condition`
    flat |= {name: array.reshape(-1, *array.shape[2:]) for name, array in fixed.items()}
    # All else that the model scores, such as another data set, is prior to these labels.
    priors = [
        name for name, site in first.items() if site["type"] == "sample" and site is not observed[0]
    ]

    def densities(draw: Mapping[str, Any]) -> dict[str, Any]:
        seen = trace(draw)
        return {name: seen[name]["fn"].log_prob(seen[name]["value"]).sum() for name in priors}

    by_site = jax.device_get(jax.lax.map(densities, flat, batch_size=DRAWS_AT_ONCE))
    total = np.sum(list(by_site.values()), 0).reshape(sample)
    own = sorted(_own_priors(model, labels, flat, by_site) | fixed.keys())
    draws, statistics = run.draws | fixed, run.statistics | {LOG_PRIOR: total}
    return run._replace(draws=draws, statistics=statistics, model=model, own_priors=own)


def _own_priors(model: GenerativeModel, labels: Labels, flat: Arrays, by_site: Arrays) -> set[str]:
    """The sites that the user added, fixed, or gave another density."""
    program = partial(model.sample_parameters, program_prior(model, labels))
    own = {ITEM_PRIOR} & flat.keys()
    for index in np.linspace(0, len(flat["confusion"]) - 1, DRAWS_COMPARED).astype(int):
        stock = sites.log_priors(program, {name: array[index] for name, array in flat.items()})
        own |= stock.keys() ^ by_site.keys()
        for name in stock.keys() & by_site.keys():
            if not np.isclose(stock[name], by_site[name][index], rtol=1e-4, atol=1e-3):
                own.add(name)
    return own


def _need_same_labels(observed: Any, labels: Labels) -> None:
    pairs: Any = zip(observed, label_list(labels), strict=True)
    if not all(np.array_equal(*pair) for pair in pairs):
        raise InputError(
            "This run was made on other labels, or with other gold. Give from_numpyro the same "
            "labels that numpyro_model had."
        )
