"""Priors for single workers, from a table of Beta or Dirichlet counts."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np

from bayescrowd.arrays import Floats
from bayescrowd.data.classes import (
    GAP_MARKS,
    folded,
    match_classes,
    positive_class,
    positive_is_a_guess,
)
from bayescrowd.data.labels import Labels
from bayescrowd.data.ledger import Ledger
from bayescrowd.errors import InputError
from bayescrowd.reading.containers.sources import read_each
from bayescrowd.reading.names import with_role
from bayescrowd.reading.options import Options
from bayescrowd.reading.table import Table
from bayescrowd.text import listed, quoted

DIRICHLET = ("true", "given", "count")
BETA = ("sensitivity_a", "sensitivity_b", "specificity_a", "specificity_b")

Entry = tuple[str, int, int, str]  # worker, true class, given class, and the count as written


def read_worker_priors(
    source: Any, labels: Labels, shared: Floats, ledger: Ledger
) -> dict[str, Floats]:
    """Each named worker's [true, given] counts. A row that is not given keeps that of `shared`."""
    try:
        tables = read_each(source, lambda table: list(_entries(table, labels)), Options(), ledger)
        matrices = _matrices([entry for entries in tables for entry in entries], labels)
    except InputError as error:
        raise InputError(f"Worker priors: {error}") from None
    return {worker: np.where(np.isnan(own), shared, own) for worker, own in matrices.items()}


def _entries(table: Table, labels: Labels) -> Iterator[Entry]:
    worker = next(iter(with_role(table.names, "worker")), table.find("test"))
    names = next((names for names in (DIRICHLET, BETA) if table.has(*names)), None)
    if worker is None or names is None:
        raise InputError(
            f"The columns must be worker,{','.join(BETA)} for Beta priors, or "
            f"worker,{','.join(DIRICHLET)} for Dirichlet priors, but are {table.listing()}."
        )
    positions = [worker, *(table.require(name, name) for name in names)]
    table.load(*positions)
    rows = (row for row in zip(*(table[p].tolist() for p in positions), strict=True) if any(row))
    if names is DIRICHLET:
        for name, true, given, count in rows:
            yield name, _class(true, labels), _class(given, labels), count
        return
    if labels.n_classes != 2:
        raise InputError(
            f"Sensitivity and specificity need two classes, and the labels have "
            f"{labels.n_classes}. Use the columns worker,{','.join(DIRICHLET)}."
        )
    yes = positive_class(labels.classes)
    if positive_is_a_guess(labels.classes):
        negative, positive = map(quoted, labels.classes)
        table.ledger.warn(
            f"The worker priors take {positive} as the positive class, only because it sorts last. "
            f"If {negative} is positive, the fit is wrong: give --classes with {positive} first."
        )
    cells = (yes, yes), (yes, 1 - yes), (1 - yes, 1 - yes), (1 - yes, yes)
    for name, *counts in rows:
        if _are_shares(counts[:2]) or _are_shares(counts[2:]):
            table.ledger.warn(
                f"A Beta prior for {quoted(name)} has unequal a and b, both under 1. They are "
                "counts of right and wrong answers, and not a mean and a spread: for a mean of 0.8 "
                "that is worth 20 subjects, give 16 and 4."
            )
        yield from ((name, *cell, count) for cell, count in zip(cells, counts, strict=True))


def _are_shares(pair: list[str]) -> bool:
    numbers = set(map(folded, pair))
    return len(numbers) == 2 and all(isinstance(each, Decimal) and 0 < each < 1 for each in numbers)


def _class(name: str, labels: Labels) -> int:
    (code,) = match_classes([name], list(labels.classes))
    if code < 0:
        raise InputError(f"{quoted(name)} is not a class. Use one of {listed(labels.classes, 20)}.")
    return int(code)


def _matrices(entries: list[Entry], labels: Labels) -> dict[str, Floats]:
    """NaN where nothing is given."""
    classes, matrices = labels.classes, dict[str, Floats]()
    for worker, true, given, text in entries:
        if not text or text.casefold() in GAP_MARKS:
            continue
        if worker not in labels.worker_ids:
            raise InputError(
                f"{quoted(worker)} gave no labels. Remove that worker or check the spelling; the "
                f"workers are {listed(labels.worker_ids)}."
            )
        matrix = matrices.setdefault(worker, np.full((len(classes),) * 2, np.nan))
        if not np.isnan(matrix[true, given]):
            raise InputError(
                f"{quoted(worker)} has two priors for the class {quoted(classes[true])}. Keep one."
            )
        matrix[true, given] = _count(text, worker)
    if not matrices:
        raise InputError("It holds no counts. Fill it in, or leave it out.")
    for worker, matrix in matrices.items():
        blank = np.isnan(matrix)
        for true, given in np.argwhere(blank & ~blank.all(1, keepdims=True)).tolist():
            raise InputError(
                f"{quoted(worker)} has no count for the answer {quoted(classes[given])} when the "
                f"class is {quoted(classes[true])}. Give all the counts for a class, or none."
            )
    return matrices


def _count(text: str, worker: str) -> float:
    number = folded(text)  # It reads a decimal comma too.
    if isinstance(number, Decimal) and 0 < float(number) < np.inf:
        return float(number)
    raise InputError(
        f"A count must be a number above 0, such as 4.44, but {quoted(worker)} has {quoted(text)}. "
        "Use 1 for a flat prior."
    )
