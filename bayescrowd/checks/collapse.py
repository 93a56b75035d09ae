"""Has the fit lost what the workers tell apart?

A worker who always gives one answer is perfect if that answer is always right, and a fixed prior
that favours the diagonal prefers that explanation. Under any prior, so are two who give the same
random answers. The fit then calls everyone else a guesser.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats
from bayescrowd.checks.reference import Reference, reference_for
from bayescrowd.data.sample import Sample
from bayescrowd.findings import Finding, Severity, Topic
from bayescrowd.results.fit import Fit
from bayescrowd.text import counted, quoted

# What a fit that has collapsed keeps, at most, of the items outside its main class, or of a class.
MOST_KEPT, MOST_KEPT_OF_ONE = 0.5, 0.2
LEAST_LOST_SHARE, LEAST_LOST_ITEMS = 0.03, 8
MANY_LABELS = 0.25  # as a share of all the labels
LEAST_Z, LEAST_CORRELATION, MOST_INFORMEDNESS = 3.0, 0.1, 0.15
DISTRUST = "Do not trust its labels or its workers' accuracies."
COLLAPSE = Finding(
    "collapse", Topic.MISFIT, "The fit has collapsed. Mend it as its warning says.", Severity.STOP
)


def collapse(fit: Fit) -> Iterator[Finding]:
    reference = reference_for(fit)
    if message := _lost_classes(fit, reference) or _ignored_agreement(fit, reference.sample):
        yield COLLAPSE(message)


def _lost_classes(fit: Fit, reference: Reference) -> str | None:
    """Against the reference. Each chain is tried too: one that has collapsed spoils all."""
    sample, found = reference.sample, reference.probabilities.mean(0)
    whole = fit.estimate.item_probabilities[sample.codes].mean(0)
    if (
        fit.labels.n_labels - np.count_nonzero(fit.labels.label == whole.argmax())
        < LEAST_LOST_ITEMS
    ):
        return None  # So few other labels hold no class to lose.
    chains = list(fit.estimate.draws["class_prior"].mean(1)) if fit.has_draws else []
    # The reference takes shared errors for members of a class, and an item effect does not.
    most = MOST_KEPT_OF_ONE if fit.model.has_item_effect else MOST_KEPT
    tried = ((one, _distorted_class(one, found, sample.n_items, most)) for one in (whole, *chains))
    fitted, shown = next((pair for pair in tried if pair[1] is not None), (whole, None))
    if shown is None:
        return None
    # In pure noise there are no classes to lose, whatever the reference's prior makes of it.
    in_main = np.bincount(sample.worker, sample.label == fitted.argmax(), sample.n_workers)
    constant = reference.guessers & (in_main > 0.9 * sample.per_worker())
    has_cause = reference.rules.any() or constant[sample.worker].mean() > MANY_LABELS
    # The reference takes the workers to be alike. Priors for single workers can know better.
    is_informed = fit.model.worker_priors or fit.method.brings_knowledge
    if not has_cause and (is_informed or _agreement(sample, ~reference.guessers)[1] <= LEAST_Z):
        return None
    cause = "Workers who nearly always give one answer can cause this, or weak ones on few items"
    if has_cause and (n_guessers := int(reference.guessers.sum())):
        cause = f"It is misled by {counted(n_guessers, 'worker')} whose answers ignore the item"
    return (
        f"The fit has collapsed: {'it' if fitted is whole else 'one of its chains'} puts "
        f"{fitted[shown]:.0%} of the items in the class {quoted(fit.labels.classes[shown])}, where "
        f"the labels suggest {found[shown]:.0%}. {DISTRUST} {cause}. {_cure(fit)}"
    )


def _ignored_agreement(fit: Fit, sample: Sample) -> str | None:
    """With no reference, which can be misled too: guessers do not agree with each other."""
    p = fit.estimate.item_probabilities[sample.codes]
    shares = p.mean(0)
    gain = np.bincount(sample.worker, (p - shares)[sample.item, sample.label], sample.n_workers)
    enough = MOST_INFORMEDNESS * np.maximum(1 - shares @ shares, 0.1) * sample.per_worker()
    ignored = np.abs(gain) < enough
    correlation, z = _agreement(sample, ignored)
    if (
        ignored[sample.worker].mean() < MANY_LABELS
        or correlation < LEAST_CORRELATION
        or z < 2 * LEAST_Z
    ):
        return None
    return (
        "The fit has collapsed: it makes no use of many workers, although they agree with each "
        f"other far beyond chance (z = {z:.0f}). {DISTRUST} Workers who give one answer, rows "
        "given twice, or accounts that copy each other can cause this; `bayescrowd check` looks "
        f"for copies. {_cure(fit)}"
    )


def _cure(fit: Fit) -> str:
    if fit.model.has_gap:
        return "Remove the labels that cause it, and fit again."
    if fit.learned_prior is not None:
        return "Remove the labels that cause it and fit again, or try --model auto."
    return "Fit the default model, with no prior given, which gives guessers no weight."


def _distorted_class(fitted: Floats, found: Floats, n_items: int, most_kept: float) -> int | None:
    """The class that has swallowed the others in the `fitted` shares, or one that has vanished."""
    top, least = int(fitted.argmax()), max(LEAST_LOST_SHARE, LEAST_LOST_ITEMS / n_items)
    if 1 - fitted[top] < most_kept * (1 - found[top]) and fitted[top] - found[top] > least:
        return top
    lost = (fitted < MOST_KEPT_OF_ONE * found) & (found - fitted > least)
    return int(lost.argmax()) if lost.any() else None


def _agreement(sample: Sample, workers: NDArray[np.bool_]) -> tuple[float, float]:
    """How these workers' labels on one item correlate, beyond their habits; and a z-score."""
    given = np.eye(sample.n_classes)[sample.label]
    habits = np.zeros((sample.n_workers, sample.n_classes))
    np.add.at(habits, sample.worker, given / sample.per_worker()[sample.worker, None])
    residual = (given - habits[sample.worker]).T * workers[sample.worker]
    sizes = np.sqrt((residual**2).sum(0))
    squares = sample.item_sums(sizes**2)
    together = (sample.item_sums(residual) ** 2).sum(0) - squares
    most = (sample.item_sums(sizes) ** 2 - squares).sum()
    total = float(together.sum())
    return total / float(most + 1e-9), total / float(np.linalg.norm(together) + 1e-9)
