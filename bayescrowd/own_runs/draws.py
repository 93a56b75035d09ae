"""From a user's draws to an `Estimate`, with the verdict that our own samplers get."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np

from bayescrowd.arrays import Arrays
from bayescrowd.catalogue import MODELS
from bayescrowd.data.labels import Labels
from bayescrowd.errors import InputError
from bayescrowd.findings import Finding, Severity, Topic
from bayescrowd.inference.convergence import Remedies, measured, with_verdict
from bayescrowd.inference.mcmc import LEAST_DRAWS
from bayescrowd.inference.method import Problem
from bayescrowd.inference.orientation import flipped_chains
from bayescrowd.inference.recorder import storage_plan
from bayescrowd.inference.starts import answer_counts
from bayescrowd.models import sites
from bayescrowd.models.dawid_skene import DawidSkene
from bayescrowd.models.estimate import ITEM_PRIOR, UNTHINNED, Estimate, Sampling
from bayescrowd.models.generative import GenerativeModel
from bayescrowd.own_runs.reading import DRAWS_AT_ONCE, OwnRun
from bayescrowd.results import pointwise
from bayescrowd.results.tree import AXES
from bayescrowd.text import listed

MOST_WORK, FEWEST_SCORED = 2_000_000_000, 50
MOST_CHI_SQUARED = 3.0  # for each degree of freedom
NO_CHAINS = Finding(
    "no-chains", Topic.RUN, "Nothing shows that your own draws have converged.", Severity.STOP
)
OTHER_ORDER = Finding("other-draws", Topic.RUN, "Your own draws do not describe these labels.")
NUMPYRO_REMEDIES = Remedies(
    flipped="Start them near the prior's centre, with NUTS(model, init_strategy=init_to_median)",
    slow="Raise num_samples and num_warmup",
    divergent="Raise target_accept_prob towards 1",
    heavy_tails="Give a firmer prior",
)


def model_of(draws: Arrays) -> GenerativeModel:
    """The model that the draws' names show. Without substates, the confusion matrices say all."""
    for kind in MODELS.values():
        model = kind()
        named = model.dims.keys() <= draws.keys()
        if isinstance(model, GenerativeModel) and model.n_substates > 1 and named:
            return model
    return DawidSkene()


def estimate_from(run: OwnRun, model: GenerativeModel, labels: Labels) -> Estimate:
    with jax.enable_x64(True):
        draws = _complete(run.draws, model, labels)
    chains, length = draws["accuracy"].shape[:2]
    cells = sum(array[0, 0].size for name, array in draws.items() if name not in UNTHINNED)
    dtype, stride = storage_plan(chains, length, cells)
    kept = {
        name: array[:, :: 1 if name in UNTHINNED else stride].astype(dtype)
        for name, array in draws.items()
    }
    confusion = draws["confusion"].mean(1, np.float64)
    answers = np.tensordot(confusion, labels.per_worker(), (1, 0))
    answers *= draws["class_prior"].mean(1)[..., None]
    anchored = Problem(labels, model, model.bind(labels), 0).anchored
    flipped = flipped_chains(answers, anchored=anchored) if model.can_flip else None
    sampling = Sampling(chains, length, run.thin, flipped)
    estimate = Estimate(np.zeros(0), kept, confusion.mean(0), stride, run.statistics)

    items, alike = pointwise.distinct(labels, estimate)
    work = labels.n_labels * labels.n_classes * model.n_substates * len(items) // labels.n_items
    scored = estimate.parameter_draws(max(MOST_WORK // work, FEWEST_SCORED))
    probabilities = pointwise.state_probabilities(model, scored, labels, items).sum(2)[alike]
    estimate = replace(estimate, item_probabilities=probabilities, sampling=sampling)
    estimate = with_verdict(measured(estimate, model), NUMPYRO_REMEDIES)
    if run.model is None and _contradicts(estimate, labels):  # Otherwise the labels were compared.
        order = OTHER_ORDER(
            "These draws do not describe these labels, so the figures may belong to other workers. "
            f"The axes of confusion must follow the workers {listed(labels.worker_ids)} and the "
            f"classes {listed(labels.classes)}, in that order. If they do, your model or its prior "
            "is at odds with the labels."
        )
        estimate = replace(estimate, findings=(order, *estimate.findings))
    if run.is_mcmc or chains > 1:
        return estimate
    assert estimate.convergence is not None
    found = replace(estimate.convergence, verdict="Not judged: the draws are not from chains.")
    unjudged = NO_CHAINS(
        "These draws are not from several chains, so nothing shows that they have converged. If "
        "they are from SVI, their intervals are usually too narrow. If they are from MCMC, give "
        "from_numpyro the MCMC object, or its get_samples(group_by_chain=True)."
    )
    findings = unjudged, *estimate.findings
    return replace(estimate, converged=False, convergence=found, findings=findings)


def _contradicts(estimate: Estimate, labels: Labels) -> bool:
    """A posterior's confusion matrices are close to the counts that they themselves imply."""
    counts = answer_counts(labels, estimate.item_probabilities)
    expected = counts.sum(2, keepdims=True) * estimate.confusion_mean
    chi_squared = ((counts - expected) ** 2 / (expected + 1)).sum()
    return bool(chi_squared > MOST_CHI_SQUARED * counts[..., 1:].size)


def _complete(draws: Arrays, model: GenerativeModel, labels: Labels) -> Arrays:
    """As [chain, draw, ...], checked, and with all that every fit reports."""
    shapes = jax.eval_shape(
        lambda: sites.origin(partial(model.sample_parameters, model.bind(labels)))
    )
    if missing := shapes.keys() - draws.keys():
        raise InputError(
            f"The draws have no {' or '.join(sorted(missing))}, which the {model.name} model "
            f"needs. They have: {', '.join(draws) or 'nothing'}. Rename yours, or give model=."
        )
    wanted = {name: each.shape for name, each in shapes.items()}
    if ITEM_PRIOR in draws:
        wanted[ITEM_PRIOR] = labels.n_items, labels.n_classes
    widest = max(shapes, key=lambda name: shapes[name].ndim)
    if draws[widest].ndim == shapes[widest].ndim + 1:
        draws = {name: array[None] for name, array in draws.items()}
    sample = draws[widest].shape[: -shapes[widest].ndim][:2]
    for name, array in draws.items():
        _check(name, array, sample, wanted.get(name, array.shape[2:]))

    own = {name: draws[name].reshape(-1, *wanted[name]).astype(float) for name in shapes}
    summary = jax.device_get(jax.lax.map(model.summarise, own, batch_size=DRAWS_AT_ONCE))
    ours = {name: array.reshape(*sample, *array.shape[1:]) for name, array in summary.items()}
    for name in {"class_prior", "confusion", ITEM_PRIOR} & (everything := draws | ours).keys():
        if everything[name].min() < 0 or not np.allclose(everything[name].sum(-1), 1, atol=1e-3):
            raise InputError(
                f"The draws of {name} are not probabilities that sum to 1 along the last axis. "
                "Give the constrained values, with the given label as the last axis of confusion."
            )
    return {_storable(name): array for name, array in everything.items()}


def _check(name: str, array: np.ndarray, sample: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if len(sample) < 2 or sample[1] < LEAST_DRAWS:
        raise InputError(
            f"from_numpyro needs {LEAST_DRAWS} draws or more, as [draw, ...] or [chain, draw, ...]."
            " After SVI, give guide.sample_posterior a sample_shape such as (1000,)."
        )
    if array.shape != sample + shape:
        raise InputError(
            f"The draws of {name} have shape {array.shape} as [chain, draw, ...], but these labels "
            f"need {sample + shape}. Give the labels and the model that the run was made with."
        )
    if not np.isfinite(array).all():
        raise InputError(f"Some draws of {name} are not finite, so the run failed. Run it again.")


def _storable(name: str) -> str:
    """netCDF takes a slash for a group, and a variable may not share its name with an axis."""
    return f"{name}_" if name in AXES else name.replace("/", ".")
